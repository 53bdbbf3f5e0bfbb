// NVIDIA's ModelOpt, in the config or in its own hf_quant_config.json.

#include "server/llm/quant/dialects/dialects.h"
#include "server/llm/quant/dialects/fields.h"

namespace tileplan::llm {

bool IsModelOpt(const ConfigReader& section) {
  return Word(section, "quant_method").starts_with("modelopt") ||
         section.Has("quant_algo") || section.Has("kv_cache_quant_algo");
}

absl::Status ReadModelOpt(const ConfigReader& section, StoredType /*dtype*/,
                          Quantization& out, WorkBudget& /*budget*/) {
  Checkpoint& checkpoint = out.checkpoint;
  checkpoint.prefers_fp8_cache =
      Word(section, "kv_cache_quant_algo") == "fp8" ||
      section.Has("kv_cache_scheme");
  const std::string algorithm = Word(section, "quant_algo");
  if (algorithm == "fp8") {
    out.format = Fp8(Scaling::kTensor);
    checkpoint.input_scales = Checkpoint::InputScales::kStatic;
  } else if (algorithm == "fp8_per_channel_per_token") {
    out.format = Fp8(Scaling::kChannel);
  } else if (algorithm == "fp8_pb_wo") {
    out.format = BlockFp8(kUsualBlock, kUsualBlock);
  } else if (!algorithm.empty() || !checkpoint.prefers_fp8_cache) {
    RefuseWord(section, "quant_algo",
               "FP8, FP8_PER_CHANNEL_PER_TOKEN and FP8_PB_WO");
  }
  return absl::OkStatus();
}

}  // namespace tileplan::llm
