#include "server/llm/model/read_model.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/model/assign_formats.h"
#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

// A multimodal file keeps the language model in `text`. Otherwise they are one.
struct Levels {
  // For a key that may be at either level. The outer one wins.
  const ConfigReader& With(absl::string_view key) const {
    return outer.Has(key) ? outer : text;
  }

  ConfigReader outer;
  ConfigReader text;
};

absl::StatusOr<Family> FindFamily(const Levels& levels) {
  const std::optional<std::string> outer = levels.outer.Text("model_type");
  std::optional<std::string> type = levels.text.Text("model_type");
  const ConfigReader* at_fault = &levels.text;
  if (!type && outer) type = outer == "mistral3" ? "mistral" : *outer + "_text";
  // These change the layers of a language model that may keep an older type.
  for (const char* wrapper : {"kimi_k3", "minimax_m3", "step3p7"}) {
    if (!outer || !outer->starts_with(wrapper)) continue;
    if (std::ranges::count(kFamilies, type.value_or(""), &Family::type) > 0) {
      type = outer;
      at_fault = &levels.outer;
    }
  }
  const auto family =
      std::ranges::find(kFamilies, type.value_or(""), &Family::type);
  if (family != std::end(kFamilies)) return *family;
  const auto append_type = [](std::string* out, const Family& known) {
    absl::StrAppend(out, known.type);
  };
  at_fault->Refuse(
      "model_type",
      absl::StrCat("is ", type ? Quoted(*type) : "missing",
                   ", so tileplan does not know this model's layers. List its "
                   "GEMMs for `tileplan select` or SelectKernels. The known "
                   "types are ",
                   absl::StrJoin(kFamilies, ", ", append_type)));
  return at_fault->status();
}

void ReadDtype(const Levels& levels, Model& model) {
  const auto key_of = [](const ConfigReader& level) {
    return level.FirstOf({"dtype", "torch_dtype"});
  };
  const ConfigReader& level = levels.With(key_of(levels.outer));
  const std::optional<std::string> name = level.Text(key_of(level));
  const absl::StatusOr<DataType> type = ParseDataType(name.value_or(""));
  if (type.ok() && (*type == DataType::kBf16 || *type == DataType::kF16)) {
    model.dtype =
        *type == DataType::kF16 ? StoredType::kFp16 : StoredType::kBf16;
  } else if (!name || name == "auto") {
    model.assumptions.emplace_back(
        "The config names no dtype, so activations are taken to be bf16.");
  } else if (type.ok() && *type == DataType::kF32) {
    model.assumptions.emplace_back(
        "Engines serve a float32 model in 16 bits, so it is planned in bf16.");
  } else {
    level.Refuse(key_of(level),
                 absl::StrCat("is ", Quoted(*name),
                              "; it must be bfloat16, float16 or float32"));
  }
}

void ReadActivation(const ConfigReader& config, Model& model) {
  if (model.activation != Activation::kSilu) return;  // The family's own.
  const std::string name = config.Text("hidden_act").value_or("silu");
  if (name == "silu" || name == "swish") return;
  model.activation = name.starts_with("gelu") ? Activation::kGelu
                     : name == "relu2"        ? Activation::kRelu2
                                              : Activation::kOther;
}

// Leaves room for any padding, and for scales of 32 bits on every element.
absl::Status CheckTotalSize(const Model& model) {
  constexpr double kMaxElements = 0x1p52;
  constexpr double kMostPadding = 2048;
  const double layers = Real(model.layer_count + model.mtp_layer_count);
  double elements = 0;
  for (const Matrix& matrix : model.matrices) {
    const int64_t copies =
        IsRouted(matrix.role)
            ? model.routing.expert_count + model.routing.fusable_count
            : 1;
    elements += (Real(matrix.n.On(1)) + kMostPadding) *
                (Real(matrix.k.On(1)) + kMostPadding) * Real(copies) * layers;
  }
  for (const Parameters& parameters : model.parameters) {
    elements += Real(parameters.size.On(1)) * layers;
  }
  for (const Mixer& mixer : model.mixers) {
    const auto [cached, index_bytes, state_bytes] = CacheOf(mixer, 1, {});
    elements += Real(cached + index_bytes + state_bytes) * layers;
  }
  if (elements <= kMaxElements) return absl::OkStatus();
  return FieldError(
      Reason::kOverflow, "config_json",
      absl::StrFormat("has sizes that multiply to about %.0e elements, far "
                      "more than any model; check its widths and counts",
                      elements));
}

absl::StatusOr<Quantization> ReadFilesBeside(const ModelSource& source,
                                             StoredType dtype,
                                             WorkBudget& budget) {
  if (source.quantize_config_json.empty()) {
    const ConfigReader file("hf_quant_config_json",
                            source.hf_quant_config_json);
    return ReadQuantization(file.Section("quantization").value_or(file), dtype,
                            budget);
  }
  absl::StatusOr<Quantization> read = InvalidField(
      "quantize_config_json",
      "is given, and so is hf_quant_config.json; remove the wrong one");
  if (source.hf_quant_config_json.empty())
    read = ReadQuantizeFile(
        ConfigReader("quantize_config_json", source.quantize_config_json),
        dtype, budget);
  if (read.ok()) return read;
  return Annotated(read.status(),
                   " (from the model's quant_config.json, quantize_config.json "
                   "or quantization_config.json)");
}

absl::StatusOr<Quantization> ReadStoredQuantization(const ModelSource& source,
                                                    const Levels& levels,
                                                    StoredType dtype,
                                                    WorkBudget& budget) {
  const absl::string_view key =
      levels.outer.FirstOf({"compression_config", "quantization_config"});
  const std::optional<ConfigReader> section = levels.With(key).Section(key);
  // ModelOpt may leave only its name in the config.
  const bool defers =
      !section || (section->Text("quant_method") == "modelopt" &&
                   !section->Has("quant_algo"));
  Quantization quantization;
  if (defers && !(source.hf_quant_config_json.empty() &&
                  source.quantize_config_json.empty())) {
    TILEPLAN_ASSIGN_OR_RETURN(quantization,
                              ReadFilesBeside(source, dtype, budget));
  } else if (section) {
    // As in the engines, the config's own section comes before those files.
    TILEPLAN_ASSIGN_OR_RETURN(quantization,
                              ReadQuantization(*section, dtype, budget));
    quantization.passes_over_files = !source.hf_quant_config_json.empty() ||
                                     !source.quantize_config_json.empty();
  }
  if (levels.text.Text("expert_dtype") == "fp4") {
    quantization.expert_format = Mxfp4(dtype);
  }
  TILEPLAN_RETURN_IF_ERROR(levels.outer.status());
  TILEPLAN_RETURN_IF_ERROR(levels.text.status());
  return quantization;
}

absl::StatusOr<Quantization> ChooseQuantization(const ModelSource& source,
                                                const Levels& levels,
                                                const Model& model,
                                                WorkBudget& budget) {
  const StoredType dtype = model.dtype;
  if (!source.quantization) {
    return ReadStoredQuantization(source, levels, dtype, budget);
  }
  Quantization asked = MakeQuantization(*source.quantization, dtype,
                                        model.routing.expert_count > 0);
  // An override is also the way past a scheme that cannot be read.
  const absl::StatusOr<Quantization> stored = ReadStoredQuantization(
      source, {levels.outer.Apart(), levels.text.Apart()}, dtype, budget);
  if (budget.exceeded()) return stored.status();
  const auto is_stored = [&](const Quantization& other) {
    return stored.ok() && stored->groups.empty() &&
           stored->format == other.format &&
           stored->expert_format == other.expert_format;
  };
  if (is_stored(asked)) {
    asked.checkpoint = stored->checkpoint;
  } else {
    asked.checkpoint.source = is_stored({}) && stored->checkpoint.method.empty()
                                  ? Checkpoint::Source::kUnquantized
                                  : Checkpoint::Source::kOtherScheme;
    asked.checkpoint.requested = source.quantization;
  }
  return asked;
}

// The shared experts become routed ones that every token picks.
absl::Status FuseSharedExpert(Model& model) {
  if (model.routing.fusable_count == 0) {
    return InvalidField("fuse_shared_expert",
                        "is set, but engines fuse only the shared experts that "
                        "n_shared_experts counts in DeepSeek, Kimi and GLM");
  }
  for (const Matrix& shared : model.matrices) {
    if (shared.role != Role::kSharedExpert) continue;
    for (const Matrix& routed : model.matrices) {
      if (IsRouted(routed.role) && (routed.layers & shared.layers).any() &&
          routed.format != shared.format) {
        return InvalidField("fuse_shared_expert",
                            "is set, but the shared expert is not quantised as "
                            "the routed ones are; leave it unset");
      }
    }
  }
  std::erase_if(model.matrices, [](const Matrix& matrix) {
    return matrix.role == Role::kSharedExpert;
  });
  model.routing.fused = true;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Model> ReadModel(const ModelSource& source, WorkBudget& budget) {
  const ConfigReader outer("config_json", source.config_json);
  const Levels levels = {outer, outer.Section("text_config").value_or(outer)};
  TILEPLAN_ASSIGN_OR_RETURN(const Family family, FindFamily(levels));
  ModelBuilder builder(levels.text, family.defaults, source.mtp);
  family.describe(builder);
  Model model = std::move(builder).Finish();
  model.type = std::string(family.type);
  model.tied = levels.With("tie_word_embeddings")
                   .Flag("tie_word_embeddings")
                   .value_or(family.defaults.tied);
  model.is_multimodal = outer.Has("text_config");
  model.has_own_code = outer.Has("auto_map");
  ReadDtype(levels, model);
  ReadActivation(levels.text, model);
  model.tower = ReadTower(outer, model.hidden_size, model.assumptions);
  TILEPLAN_RETURN_IF_ERROR(outer.status());
  TILEPLAN_RETURN_IF_ERROR(CheckTotalSize(model));
  model.parameter_count = CountParameters(model);
  if (source.mtp && model.mtp_layer_count == 0) {
    return InvalidField(
        "mtp", absl::StrCat("is set, but tileplan has no rules for the MTP "
                            "layers of ",
                            model.type, "; leave it unset"));
  }

  TILEPLAN_ASSIGN_OR_RETURN(const Quantization quantization,
                            ChooseQuantization(source, levels, model, budget));
  model.checkpoint = quantization.checkpoint;
  if (quantization.passes_over_files) {
    model.assumptions.emplace_back(
        "The config names its scheme, so hf_quant_config.json, "
        "quant_config.json or quantize_config.json beside it is not used.");
  }
  TILEPLAN_RETURN_IF_ERROR(
      AssignFormats(quantization, model.is_multimodal, model, budget));
  if (source.fuse_shared_expert) {
    TILEPLAN_RETURN_IF_ERROR(FuseSharedExpert(model));
  }
  return model;
}

}  // namespace tileplan::llm
