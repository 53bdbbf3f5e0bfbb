#include "server/llm/engine/rules.h"

#include "absl/strings/str_cat.h"

namespace tileplan::llm {

const PlatformRules& EngineRules::On(Arch arch) const {
  return InfoOf(arch).is_nvidia ? cuda : rocm;
}

absl::string_view EngineRules::SchemeAtLoad(const Model& model) const {
  const Checkpoint& checkpoint = model.checkpoint;
  if (checkpoint.source != Checkpoint::Source::kUnquantized) return "";
  using enum QuantizationOverride;
  if (checkpoint.requested == kFp8) return weights.fp8_at_load;
  if (checkpoint.requested == kFp8Block) return weights.block_fp8_at_load;
  // With experts, the override leaves the dense layers alone, and the flag
  // would not.
  return checkpoint.requested == kMxfp4 && model.routing.expert_count == 0
             ? weights.dense_mxfp4_at_load
             : "";
}

std::string EngineRules::WhyNoConfig(const BackendInfo& backend) const {
  if (!backend.triton_can_replace) return "its kernel reads no config";
  return absl::StrCat(
      name, " runs it on ", backend.name,
      ", which reads no config. --force-triton (force_triton) launches with ",
      backend.timed_as == Kernel::kTritonMoe ? launch.triton_experts_flag
                                             : launch.triton_dense_flag,
      " triton, which does, but may well be slower");
}

std::string EngineRules::ConfigNote(const BackendInfo& backend) const {
  switch (backend.route) {
    case ConfigRoute::kFolder:
      return absl::StrCat("a JSON file ",
                          folder.has_subfolders ? "under" : "in", " $",
                          folder.variable);
    case ConfigRoute::kPackage:
      return "a JSON file inside the engine's installed package";
    case ConfigRoute::kLibrary:
      return "none: the library picks among its own kernels";
    case ConfigRoute::kAiterTables:
      return "none: aiter's own tuners pick among its kernels";
    case ConfigRoute::kFixed:
      return absl::StrCat("none: ", WhyNoConfig(backend));
  }
  __builtin_unreachable();
}

}  // namespace tileplan::llm
