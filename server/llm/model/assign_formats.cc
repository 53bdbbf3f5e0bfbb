#include "server/llm/model/assign_formats.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

// Where checkpoints and engines keep the layers. Lists use any of these.
std::vector<absl::string_view> Roots(const Model& model) {
  std::vector<absl::string_view> roots(model.layer_paths.begin(),
                                       model.layer_paths.end());
  if (model.is_multimodal)
    roots.insert(roots.end(), {"language_model.model.layers.",
                               "model.language_model.layers."});
  return roots;
}

using Paths = std::vector<std::string>;

std::optional<int> FirstIn(const ModuleList& list, const Paths& paths) {
  std::optional<int> first;
  for (const std::string& path : paths) {
    const std::optional<int> rank = list.First(path);
    if (rank && (!first || rank < first)) first = rank;
  }
  return first;
}

struct Assigner {
  // Every name that a list might know these modules of one layer by.
  Paths PathsOf(std::span<const std::string> modules, int64_t layer) const {
    Paths paths;
    if (quantization.ignored.empty() && quantization.targets.empty())
      return paths;
    for (const absl::string_view root : roots) {
      for (const std::string& module : modules) {
        paths.push_back(absl::StrCat(root, layer, ".", module));
      }
    }
    return paths;
  }

  Paths PathsOf(const Matrix& matrix, int64_t layer) const {
    if (matrix.role == Role::kHead)
      return {"lm_head", "language_model.lm_head", "head"};
    const std::span<const std::string> modules = matrix.modules;
    // A list of whole names is asked about the experts, and not about one.
    if (IsRouted(matrix.role) && quantization.targets.is_whole())
      return PathsOf(modules.first(1), layer);
    Paths paths = PathsOf(modules, layer);
    std::ranges::move(PathsOf(matrix.pieces, layer), std::back_inserter(paths));
    return paths;
  }

  // A fused weight's pieces are looked up once more, each alone.
  int64_t WorkOf(const Matrix& matrix, int64_t layer) const {
    int64_t work = 1;
    for (const std::string& path : PathsOf(matrix, layer))
      work +=
          quantization.ignored.WorkOf(path) + quantization.targets.WorkOf(path);
    return quantization.targets.is_whole() ? 2 * work : work;
  }

  Scheme SchemeOf(const Matrix& matrix, const Paths& paths) const {
    if (matrix.precision == Precision::kFloat32)
      return {Unquantized(StoredType::kFp32)};
    if (matrix.precision == Precision::k16Bit ||
        (matrix.precision == Precision::kHead && !covers_head) ||
        FirstIn(quantization.ignored, paths))
      return {plain};
    if (IsRouted(matrix.role) && quantization.expert_format)
      return {*quantization.expert_format};
    const std::optional<int> target = FirstIn(quantization.targets, paths);
    Scheme scheme = target ? quantization.schemes[*target]
                           : Scheme{quantization.format.value_or(plain)};
    const bool applies = matrix.precision != Precision::kFp8Only ||
                         scheme.format.weight == StoredType::kFp8;
    return applies ? scheme : Scheme{plain};
  }

  Scheme SchemeOf(const Matrix& matrix, int64_t layer) const {
    Scheme scheme = SchemeOf(matrix, PathsOf(matrix, layer));
    if (!quantization.targets.is_whole() || matrix.pieces.empty())
      return scheme;
    const std::span<const std::string> pieces = matrix.pieces;
    const Scheme first = SchemeOf(matrix, PathsOf(pieces.first(1), layer));
    for (size_t i = 1; i < pieces.size(); ++i) {
      const Scheme other =
          SchemeOf(matrix, PathsOf(pieces.subspan(i, 1), layer));
      if (other == first) continue;
      scheme.flaw =
          absl::StrCat("fuses ", pieces[0], " and ", pieces[i], ", but layer ",
                       layer, " does not store them alike");
    }
    return scheme;
  }

  const Quantization& quantization;
  std::vector<absl::string_view> roots;
  Format plain;
  bool covers_head;
};

}  // namespace

absl::Status AssignFormats(const Quantization& quantization, Model& model,
                           WorkBudget& budget) {
  const Assigner assigner = {quantization, Roots(model),
                             Unquantized(model.dtype),
                             quantization.covers_head && !model.tied};
  const int64_t layer_count = model.layer_count + model.mtp_layer_count;
  // All of it is paid for first, so that too costly a list never runs.
  for (const Matrix& matrix : model.matrices) {
    for (int64_t layer = 0; layer < layer_count; ++layer) {
      if (!matrix.layers[layer]) continue;
      TILEPLAN_RETURN_IF_ERROR(
          budget.Spend(assigner.WorkOf(matrix, layer),
                       "matching the quantisation's lists of modules"));
    }
  }
  std::vector<Matrix> assigned;
  for (const Matrix& matrix : model.matrices) {
    const auto first = std::ssize(assigned);
    for (int64_t layer = 0; layer < layer_count; ++layer) {
      if (!matrix.layers[layer]) continue;
      TILEPLAN_RETURN_IF_ERROR(budget.CheckWanted());
      const auto [format, flaw] = assigner.SchemeOf(matrix, layer);
      if (model.checkpoint.flaw.empty()) model.checkpoint.flaw = flaw;
      auto variant = std::ranges::find(assigned.begin() + first, assigned.end(),
                                       format, &Matrix::format);
      if (variant == assigned.end()) {
        variant = assigned.insert(variant, matrix);
        variant->format = format;
        variant->layers.reset();
      }
      variant->layers.set(layer);
    }
  }
  model.matrices = std::move(assigned);
  return absl::OkStatus();
}

}  // namespace tileplan::llm
