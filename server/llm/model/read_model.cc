#include "server/llm/model/read_model.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/base/digest.h"
#include "server/base/error.h"
#include "server/llm/model/assign_formats.h"
#include "server/llm/model/choose_quantization.h"
#include "server/llm/model/description.h"
#include "server/llm/model/families/families.h"
#include "server/llm/model/levels.h"

namespace tileplan::llm {
namespace {

// The language model's type, which some files leave to the outer one.
std::optional<std::string> TextType(const Levels& levels) {
  const std::optional<std::string> outer = levels.outer.Text("model_type");
  if (outer == "minimax_m3_vl")
    return outer;  // Engines differ on the inner name.
  std::optional<std::string> type = levels.text.Text("model_type");
  if (type || !outer) return type;
  return outer == "mistral3" ? "mistral" : *outer + "_text";
}

absl::StatusOr<Family> FindFamily(const Levels& levels) {
  const std::string outer = levels.outer.Text("model_type").value_or("");
  std::optional<std::string> type = TextType(levels);
  const ConfigReader* at_fault = &levels.text;
  const auto* family =
      std::ranges::find(kFamilies, type.value_or(""), &Family::type);
  if (family != std::end(kFamilies)) {
    // These change the layers of a language model that may keep an older type.
    const bool is_changed = outer.starts_with("kimi_k3") ||
                            outer.starts_with("minimax_m3") ||
                            outer.starts_with("step3p7");
    if (family->wrapper.empty() ? !is_changed : family->wrapper == outer)
      return *family;
    if (is_changed) {
      type = outer;
      at_fault = &levels.outer;
    }
  }
  const auto append_type = [](std::string* out, const Family& known) {
    absl::StrAppend(out, known.wrapper.empty() ? known.type : known.wrapper);
  };
  at_fault->Refuse("model_type",
                   absl::StrCat("is ", type ? Quoted(*type) : "missing",
                                ", whose layers tileplan does not know. ",
                                kDescribeAdvice, ". The known types are ",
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
                     : name == "situ"         ? Activation::kSitu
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

absl::StatusOr<Model> ReadDescribed(const ModelSource& source,
                                    const ConfigReader& config,
                                    WorkBudget& budget) {
  for (const auto& [field, is_set] :
       {std::pair("quantization", source.quantization.has_value()),
        {"mtp", source.mtp},
        {"fuse_shared_expert", source.fuse_shared_expert},
        {"language_model_only", source.language_model_only}}) {
    if (is_set)
      return InvalidField(field,
                          "is set, but a description is of the model as its "
                          "files have it; leave it unset");
  }
  TILEPLAN_RETURN_IF_ERROR(config.status());
  std::string spelt = config.Spelt();
  for (const auto& [field, text] :
       {std::pair("hf_quant_config_json", source.hf_quant_config_json),
        {"quantize_config_json", source.quantize_config_json}}) {
    const ConfigReader file(field, text.empty() ? "{}" : text);
    TILEPLAN_RETURN_IF_ERROR(file.status());
    spelt += file.Spelt();
  }
  return ReadDescription(source.description_json, Sha256(spelt), budget);
}

}  // namespace

absl::StatusOr<Model> ReadModel(const ModelSource& source, WorkBudget& budget) {
  const ConfigReader outer("config_json", source.config_json);
  if (!source.description_json.empty())
    return ReadDescribed(source, outer, budget);
  const Levels levels = {outer, outer.Section("text_config").value_or(outer)};
  TILEPLAN_ASSIGN_OR_RETURN(const Family family, FindFamily(levels));
  ModelBuilder builder(levels.text, family.defaults, source.mtp);
  family.describe(builder);
  Model model = std::move(builder).Finish();
  model.type = std::string(family.type);
  model.tied = levels.With("tie_word_embeddings")
                   .Flag("tie_word_embeddings")
                   .value_or(family.defaults.tied);
  model.is_multimodal = outer.Has("text_config") || outer.Has("vision_config");
  model.has_own_code = outer.Has("auto_map");
  ReadDtype(levels, model);
  ReadActivation(levels.text, model);
  model.tower = ReadTower(outer, model.hidden_size, model.assumptions);
  TILEPLAN_RETURN_IF_ERROR(outer.status());
  TILEPLAN_RETURN_IF_ERROR(CheckTotalSize(model));
  model.parameter_count = CountParameters(model);
  if (model.tower)
    model.encoder_parameter_count = model.tower->ParameterCount();
  if (source.language_model_only) model = WithoutTower(std::move(model));
  if (source.mtp && model.mtp_layer_count == 0) {
    return InvalidField(
        "mtp", absl::StrCat("is set, but tileplan has no rules for the MTP "
                            "layers of ",
                            model.type, "; leave it unset"));
  }

  TILEPLAN_ASSIGN_OR_RETURN(const Quantization quantization,
                            ChooseQuantization(source, levels, model, budget));
  model.checkpoint = quantization.checkpoint;
  model.assumptions.insert(model.assumptions.end(),
                           quantization.assumptions.begin(),
                           quantization.assumptions.end());
  TILEPLAN_RETURN_IF_ERROR(AssignFormats(quantization, model, budget));
  if (source.fuse_shared_expert) {
    TILEPLAN_RETURN_IF_ERROR(FuseSharedExpert(model));
  }
  return model;
}

}  // namespace tileplan::llm
