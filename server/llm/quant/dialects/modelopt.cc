// NVIDIA's ModelOpt, in the config or in its own hf_quant_config.json.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "server/llm/quant/dialects/dialects.h"
#include "server/llm/quant/dialects/fields.h"

namespace tileplan::llm {
namespace {

// `holder` has the `quant_algo`.
Format ReadAlgorithm(const ConfigReader& holder, StoredType dtype,
                     Checkpoint& checkpoint) {
  using enum StoredType;
  const std::string algorithm = Word(holder, "quant_algo");
  if (algorithm == "nvfp4" || algorithm == "w4a16_nvfp4") {
    const int64_t usual = InfoOf(kNvfp4).mx_block;
    if (holder.Width("group_size", usual) != usual)
      holder.Refuse("group_size", "must be 16 for NVFP4");
    return Microscaled(kNvfp4, algorithm == "nvfp4" ? kNvfp4 : dtype);
  }
  if (algorithm == "mxfp8") return Microscaled(kMxfp8, kMxfp8);
  if (algorithm == "fp8_per_channel_per_token") return Fp8(Scaling::kChannel);
  if (algorithm == "fp8_pb_wo" || algorithm == "fp8_block_scales")
    return BlockFp8(kUsualBlock, kUsualBlock);
  if (algorithm != "fp8") {
    RefuseWord(holder, "quant_algo",
               "FP8, FP8_PER_CHANNEL_PER_TOKEN, FP8_PB_WO, MXFP8, NVFP4, "
               "W4A16_NVFP4, and MIXED_PRECISION of those");
  }
  checkpoint.input_scales = Checkpoint::InputScales::kStatic;
  return Fp8(Scaling::kTensor);
}

// Some weight-only checkpoints say so only in their groups.
bool NoGroupHasInputs(const ConfigReader& section) {
  const std::optional<ConfigReader> groups = section.Section("config_groups");
  const std::vector<std::string> names =
      groups ? groups->Keys() : std::vector<std::string>();
  return !names.empty() &&
         std::ranges::none_of(names, [&](const std::string& name) {
           const std::optional<ConfigReader> group = groups->Section(name);
           return group && group->Has("input_activations");
         });
}

void ReadMixedPrecision(const ConfigReader& section, StoredType dtype,
                        Quantization& out) {
  const std::optional<ConfigReader> layers =
      section.Section("quantized_layers");
  const std::vector<std::string> names =
      layers ? layers->Keys() : std::vector<std::string>();
  if (!layers || names.empty()) {
    section.Refuse("quantized_layers",
                   "is missing or empty, and MIXED_PRECISION needs it");
    return;
  }
  out.targets = ModuleList(ModuleList::Match::kWhole);
  for (const std::string& name : names) {
    const std::optional<ConfigReader> layer = layers->Section(name);
    if (!layer) continue;
    const Scheme scheme = {ReadAlgorithm(*layer, dtype, out.checkpoint)};
    auto known = std::ranges::find(out.schemes, scheme);
    if (known == out.schemes.end()) known = out.schemes.insert(known, scheme);
    out.targets.AddName(name, static_cast<int>(known - out.schemes.begin()));
  }
}

}  // namespace

bool IsModelOpt(const ConfigReader& section) {
  return Word(section, "quant_method").starts_with("modelopt") ||
         section.Has("quant_algo") || section.Has("kv_cache_quant_algo");
}

absl::Status ReadModelOpt(const ConfigReader& section, StoredType dtype,
                          Quantization& out, WorkBudget& /*budget*/) {
  Checkpoint& checkpoint = out.checkpoint;
  checkpoint.prefers_fp8_cache =
      Word(section, "kv_cache_quant_algo") == "fp8" ||
      section.Has("kv_cache_scheme");
  out.covers_head = true;
  const std::string algorithm = Word(section, "quant_algo");
  if (algorithm == "mixed_precision") {
    checkpoint.is_mixed = true;
    ReadMixedPrecision(section, dtype, out);
  } else if (!algorithm.empty() || !checkpoint.prefers_fp8_cache) {
    out.format = ReadAlgorithm(section, dtype, checkpoint);
    if (algorithm == "nvfp4" && NoGroupHasInputs(section))
      out.format->activation = dtype;
  }
  return absl::OkStatus();
}

}  // namespace tileplan::llm
