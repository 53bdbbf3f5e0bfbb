#include "server/llm/model/choose_quantization.h"

#include <optional>

#include "server/base/error.h"
#include "server/llm/quant/read_quantization.h"

namespace tileplan::llm {
namespace {

absl::StatusOr<Quantization> ReadFilesBeside(const ModelSource& source,
                                             StoredType dtype,
                                             WorkBudget& budget) {
  if (source.quantize_config_json.empty()) {
    const ConfigReader file("hf_quant_config_json",
                            source.hf_quant_config_json);
    TILEPLAN_ASSIGN_OR_RETURN(
        Quantization read,
        ReadQuantization(file.Section("quantization").value_or(file), dtype,
                         budget));
    read.checkpoint.is_in_own_file = true;
    return read;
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

// Engines read these families' files in ways of their own.
void AdaptToFamily(const Model& model, const Levels& levels,
                   Quantization& quantization) {
  const Format experts = Mxfp4(model.dtype);
  if (!quantization.expert_format &&
      quantization.checkpoint.method != "quark" &&
      levels.text.Text("expert_dtype") == "fp4")
    quantization.expert_format = experts;
  // Its scales are repeated for each row as they load.
  if (model.type == "deepseek_v41_text" &&
      quantization.format == BlockFp8(kMxBlock, kMxBlock))
    quantization.format = Microscaled(StoredType::kMxfp8, StoredType::kMxfp8);
  if (model.type == "kimi_linear" &&
      quantization.checkpoint.method == "compressed-tensors" &&
      quantization.format == Mxfp4(StoredType::kMxfp4))
    quantization = {.expert_format = experts, .checkpoint = {"mxfp4"}};
}

absl::StatusOr<Quantization> ReadStoredQuantization(const ModelSource& source,
                                                    const Levels& levels,
                                                    const Model& model,
                                                    WorkBudget& budget) {
  const StoredType dtype = model.dtype;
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
    if (quantization.checkpoint.is_mixed &&
        !source.hf_quant_config_json.empty()) {
      const std::optional<ConfigReader> own =
          ConfigReader("", source.hf_quant_config_json).Section("quantization");
      quantization.checkpoint.own_file_has_fp8_cache =
          own && own->Text("kv_cache_quant_algo") == "FP8";
    }
    if (!source.hf_quant_config_json.empty() ||
        !source.quantize_config_json.empty()) {
      quantization.assumptions.emplace_back(
          "The config names its scheme, so hf_quant_config.json, "
          "quant_config.json or quantize_config.json beside it is not used.");
    }
  }
  AdaptToFamily(model, levels, quantization);
  TILEPLAN_RETURN_IF_ERROR(levels.outer.status());
  TILEPLAN_RETURN_IF_ERROR(levels.text.status());
  return quantization;
}

}  // namespace

absl::StatusOr<Quantization> ChooseQuantization(const ModelSource& source,
                                                const Levels& levels,
                                                const Model& model,
                                                WorkBudget& budget) {
  const StoredType dtype = model.dtype;
  if (!source.quantization) {
    return ReadStoredQuantization(source, levels, model, budget);
  }
  Quantization asked = MakeQuantization(*source.quantization, dtype,
                                        model.routing.expert_count > 0);
  // An override is also the way past a scheme that cannot be read.
  const absl::StatusOr<Quantization> stored = ReadStoredQuantization(
      source, {levels.outer.Apart(), levels.text.Apart()}, model, budget);
  if (budget.exceeded()) return stored.status();
  const auto is_stored = [&](const Quantization& other) {
    return stored.ok() && stored->targets.empty() &&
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

}  // namespace tileplan::llm
