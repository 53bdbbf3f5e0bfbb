#include "server/export/aiter_lists.h"

#include "absl/strings/str_cat.h"
#include "server/export/aiter_table.h"

namespace tileplan::exports {
namespace {

enum ListIndex : uint8_t {
  kExpertList,
  kPlainList,
  kPreshuffledList,
  kChannelList,
  kInt8List,
  kSixteenBitList
};

constexpr char kBlockScript[] =
    "csrc/ck_gemm_a8w8_blockscale/gemm_a8w8_blockscale_tune.py";

// As under aiter/configs and csrc in aiter's source.
constexpr AiterList kLists[] = {
    {"tuned_fmoe",
     "token,model_dim,inter_dim,expert,topk,act_type,dtype,q_dtype_a,q_dtype_w,"
     "q_type,use_g1u1,doweight_stage1",
     "csrc/ck_gemm_moe_2stages_codegen/gemm_moe_tune.py", "AITER_CONFIG_FMOE"},
    {kPlainTable, "M,N,K", kBlockScript, "AITER_CONFIG_GEMM_A8W8_BLOCKSCALE"},
    {kPreshuffledTable, "M,N,K", kBlockScript,
     "AITER_CONFIG_GEMM_A8W8_BLOCKSCALE_BPRESHUFFLE", "--preshuffle"},
    {"a8w8_bpreshuffle_tuned_gemm", "M,N,K,q_dtype_w",
     "csrc/ck_gemm_a8w8_bpreshuffle/gemm_a8w8_bpreshuffle_tune.py",
     "AITER_CONFIG_GEMM_A8W8_BPRESHUFFLE"},
    {"a8w8_tuned_gemm", "M,N,K,q_dtype_w",
     "csrc/ck_gemm_a8w8/gemm_a8w8_tune.py", "AITER_CONFIG_GEMM_A8W8"},
    {"bf16_tuned_gemm", "M,N,K,bias,dtype,outdtype,scaleAB,bpreshuffle",
     "csrc/gemm_a16w16/gemm_a16w16_tune.py", "AITER_CONFIG_GEMM_BF16"},
};

constexpr int64_t kAiterBlock = 128;  // The only one that its kernels take.
constexpr char kNoTuner[] =
    "it runs on aiter, and tileplan knows no tuner there for its kind";

absl::string_view TorchName(DataType type) {
  switch (type) {
    case DataType::kF16:
      return "torch.float16";
    case DataType::kF8:
      return "torch.float8_e4m3fn";
    case DataType::kF8Fnuz:
      return "torch.float8_e4m3fnuz";
    case DataType::kI8:
      return "torch.int8";
    default:
      return "torch.bfloat16";
  }
}

absl::string_view QuantType(llm::Scaling scaling) {
  switch (scaling) {
    case llm::Scaling::kTensor:
      return "QuantType.per_Tensor";
    case llm::Scaling::kChannel:
      return "QuantType.per_Token";
    case llm::Scaling::kBlock:
      return "QuantType.per_1x128";
    default:
      return "QuantType.No";
  }
}

Listing ExpertListing(const llm::Ranks& ranks, const llm::Gemm& gemm) {
  const auto& [shape, format, experts] = gemm.problem;
  const llm::Activation activation = ranks.model.activation;
  // With expert parallelism aiter takes a token's last expert for a dummy,
  // which only vLLM's fused shared expert brings.
  const bool has_dummy =
      ranks.engine.engine == llm::Engine::kVllm && ranks.model.routing.fused;
  const int64_t top_k = experts.per_token -
                        (experts.Local() < experts.count && !has_dummy ? 1 : 0);
  if ((activation != llm::Activation::kSilu &&
       activation != llm::Activation::kGelu) ||
      top_k == 0)
    return {.why_not = kNoTuner};
  const absl::string_view type = TorchName(format.b.type);
  return {&kLists[kExpertList],
          absl::StrCat(shape.k, ",", shape.n, ",", experts.Local(), ",", top_k,
                       ",ActivationType.",
                       activation == llm::Activation::kSilu ? "Silu," : "Gelu,",
                       TorchName(format.out_type), ",", type, ",", type, ",",
                       QuantType(gemm.format.scaling),
                       experts.ungated ? ",0,0" : ",1,0")};
}

// From SGLang's aiter_w8a8_block_fp8_linear, and vLLM's DeepSeek-V4 for AMD.
bool IsPreshuffled(const llm::Ranks& ranks, const llm::Gemm& gemm) {
  if (ranks.engine.engine == llm::Engine::kSglang)
    return gemm.problem.shape.n % 64 == 0;
  return ranks.model.type.starts_with("deepseek_v4") &&
         (gemm.name == "fused_wqa_wkv" || gemm.name == "wo_b" ||
          gemm.name == "shared_expert.gate_up_proj");
}

}  // namespace

Listing ListingOf(const llm::Ranks& ranks, const llm::Gemm& gemm) {
  const auto& [shape, format, experts] = gemm.problem;
  const llm::Format& stored = gemm.format;
  const bool is_blocked = stored.scaling == llm::Scaling::kBlock;
  if (shape.batch > 1 || format.a.type != format.b.type ||
      stored.scaling == llm::Scaling::kGroup ||
      (is_blocked &&
       (stored.block_n != kAiterBlock || stored.block_k != kAiterBlock))) {
    return {.why_not = kNoTuner};
  }
  if (experts.count > 0) return ExpertListing(ranks, gemm);
  const std::string sides = absl::StrCat(shape.n, ",", shape.k);
  const absl::string_view type = TorchName(format.b.type);
  if (is_blocked)
    return {&kLists[IsPreshuffled(ranks, gemm) ? kPreshuffledList : kPlainList],
            sides};
  if (IsInteger(format.b.type))
    return {&kLists[kInt8List], absl::StrCat(sides, ",", type)};
  if (Bits(format.b.type) == 8) {
    if (stored.scaling == llm::Scaling::kTensor)
      return {.why_not =
                  "for FP8 by tensor, the engine reads none of aiter's tables"};
    return {&kLists[kChannelList], absl::StrCat(sides, ",", type)};
  }
  return {&kLists[kSixteenBitList],
          absl::StrCat(sides, gemm.bias ? ",True," : ",False,", type, ",", type,
                       ",False,False")};
}

}  // namespace tileplan::exports
