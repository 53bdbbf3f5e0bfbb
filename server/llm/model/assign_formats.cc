#include "server/llm/model/assign_formats.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

// Where checkpoints and engines keep the layers. Lists use any of these.
std::vector<absl::string_view> Roots(const Model& model, bool nested) {
  if (nested) {
    return {"model.layers.", "language_model.model.layers.",
            "model.language_model.layers."};
  }
  return {model.layer_paths.begin(), model.layer_paths.end()};
}

struct Assigner {
  // Every name that a list might know the matrix by, in one layer.
  std::vector<std::string> PathsOf(const Matrix& matrix, int64_t layer) const {
    std::vector<std::string> paths;
    if (quantization.ignored.empty() && quantization.groups.empty())
      return paths;
    for (const absl::string_view root : roots) {
      for (const std::string& module : matrix.modules) {
        paths.push_back(absl::StrCat(root, layer, ".", module));
      }
    }
    return paths;
  }

  int64_t WorkOf(const Matrix& matrix, int64_t layer) const {
    int64_t work = 1;
    for (const std::string& path : PathsOf(matrix, layer)) {
      work += quantization.ignored.WorkOf(path);
      for (const Quantization::Group& group : quantization.groups)
        work += group.targets.WorkOf(path);
    }
    return work;
  }

  Format FormatOf(const Matrix& matrix, int64_t layer) const {
    if (matrix.precision == Precision::kFloat32) {
      return Unquantized(StoredType::kFp32);
    }
    const std::vector<std::string> paths = PathsOf(matrix, layer);
    const auto is_in = [&](const ModuleList& list) {
      return std::ranges::any_of(
          paths, [&](const std::string& path) { return list.Contains(path); });
    };
    if (matrix.precision == Precision::k16Bit || is_in(quantization.ignored))
      return plain;
    if (IsRouted(matrix.role) && quantization.expert_format) {
      return *quantization.expert_format;
    }
    const auto group = std::ranges::find_if(quantization.groups, is_in,
                                            &Quantization::Group::targets);
    const Format format = group == quantization.groups.end()
                              ? quantization.format.value_or(plain)
                              : group->format;
    const bool applies = matrix.precision == Precision::kQuantized ||
                         format.weight == StoredType::kFp8;
    return applies ? format : plain;
  }

  const Quantization& quantization;
  std::vector<absl::string_view> roots;
  Format plain;
};

}  // namespace

absl::Status AssignFormats(const Quantization& quantization, bool nested,
                           Model& model, WorkBudget& budget) {
  const Assigner assigner = {quantization, Roots(model, nested),
                             Unquantized(model.dtype)};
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
      const Format format = assigner.FormatOf(matrix, layer);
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
