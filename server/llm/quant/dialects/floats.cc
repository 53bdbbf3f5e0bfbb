// The engines' own dialects for FP8, MXFP8 and MXFP4, which one word all but
// describes.

#include "server/llm/quant/dialects/dialects.h"
#include "server/llm/quant/dialects/fields.h"

namespace tileplan::llm {

absl::Status ReadFp8(const ConfigReader& section, StoredType dtype,
                     Quantization& out, WorkBudget& /*budget*/) {
  out.format = section.Has("weight_block_size")
                   ? ReadBlockFp8(section, "weight_block_size")
                   : Fp8(Scaling::kTensor);
  // DeepSeek-V4 and later store their experts apart.
  if (Word(section, "expert_dtype") == "fp4") out.expert_format = Mxfp4(dtype);
  if (Word(section, "moe_quant_algo") == "nvfp4") {
    out.expert_format = Microscaled(StoredType::kNvfp4, StoredType::kNvfp4);
  } else if (section.Has("moe_quant_algo")) {
    RefuseWord(section, "moe_quant_algo", "NVFP4");
  }
  using enum Checkpoint::InputScales;
  const std::string scheme = Word(section, "activation_scheme");
  if (scheme == "static") out.checkpoint.input_scales = kStatic;
  if (scheme != "static" && scheme != "dynamic")
    out.checkpoint.input_scales = kUnstated;
  return absl::OkStatus();
}

absl::Status ReadFbgemmFp8(const ConfigReader& /*section*/,
                           StoredType /*dtype*/, Quantization& out,
                           WorkBudget& /*budget*/) {
  out.format = Fp8(Scaling::kChannel);
  return absl::OkStatus();
}

absl::Status ReadMxfp8(const ConfigReader& /*section*/, StoredType /*dtype*/,
                       Quantization& out, WorkBudget& /*budget*/) {
  out.format = Microscaled(StoredType::kMxfp8, StoredType::kMxfp8);
  return absl::OkStatus();
}

absl::Status ReadMxfp4(const ConfigReader& /*section*/, StoredType dtype,
                       Quantization& out, WorkBudget& /*budget*/) {
  out.expert_format = Mxfp4(dtype);
  return absl::OkStatus();
}

}  // namespace tileplan::llm
