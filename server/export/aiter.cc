#include "server/export/aiter.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/export/token_ranges.h"

namespace tileplan::exports {
namespace {

struct ListFormat {
  const char* name;
  const char* header;
  const char* script;
  const char* variable;
};

enum ListIndex : uint8_t {
  kExpertList,
  kBlockList,
  kEightBitList,
  kSixteenBitList
};

// As under aiter/configs and csrc in aiter's source.
constexpr ListFormat kLists[] = {
    {"untuned_fmoe.csv",
     "token,model_dim,inter_dim,expert,topk,act_type,dtype,q_dtype_a,q_dtype_w,"
     "q_type,use_g1u1,doweight_stage1",
     "csrc/ck_gemm_moe_2stages_codegen/gemm_moe_tune.py", "AITER_CONFIG_FMOE"},
    {"a8w8_blockscale_untuned_gemm.csv", "M,N,K",
     "csrc/ck_gemm_a8w8_blockscale/gemm_a8w8_blockscale_tune.py",
     "AITER_CONFIG_GEMM_A8W8_BLOCKSCALE"},
    {"a8w8_untuned_gemm.csv", "M,N,K,q_dtype_w",
     "csrc/ck_gemm_a8w8/gemm_a8w8_tune.py", "AITER_CONFIG_GEMM_A8W8"},
    {"bf16_untuned_gemm.csv", "M,N,K,bias,dtype,outdtype,scaleAB,bpreshuffle",
     "csrc/gemm_a16w16/gemm_a16w16_tune.py", "AITER_CONFIG_GEMM_BF16"},
};

constexpr int64_t kAiterBlock = 128;  // The only one that its kernels take.
// lm_head sees one token for each sequence. This is vLLM's largest default for
// those.
constexpr int64_t kLastSequenceCount = 1024;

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

// A list, and all of the GEMM's row but its token count.
using ListRow = std::pair<ListIndex, std::string>;

std::optional<ListRow> ListRowOf(const llm::Gemm& gemm,
                                 llm::Activation activation) {
  const auto& [shape, format, experts] = gemm.problem;
  const llm::Format& stored = gemm.format;
  const bool is_blocked = stored.scaling == llm::Scaling::kBlock;
  if (shape.batch > 1 || format.a.type != format.b.type ||
      stored.scaling == llm::Scaling::kGroup ||
      (is_blocked &&
       (stored.block_n != kAiterBlock || stored.block_k != kAiterBlock))) {
    return std::nullopt;
  }
  const absl::string_view type = TorchName(format.b.type);
  if (experts.count > 0) {
    if (activation != llm::Activation::kSilu &&
        activation != llm::Activation::kGelu)
      return std::nullopt;
    return ListRow(
        kExpertList,
        absl::StrCat(shape.k, ",", shape.n, ",", experts.Local(), ",",
                     experts.per_token, ",ActivationType.",
                     activation == llm::Activation::kSilu ? "Silu," : "Gelu,",
                     TorchName(format.out_type), ",", type, ",", type, ",",
                     QuantType(stored.scaling),
                     experts.ungated ? ",0,0" : ",1,0"));
  }
  const std::string sides = absl::StrCat(shape.n, ",", shape.k);
  if (is_blocked) return ListRow(kBlockList, sides);
  if (Bits(format.b.type) == 8)
    return ListRow(kEightBitList, absl::StrCat(sides, ",", type));
  return ListRow(kSixteenBitList,
                 absl::StrCat(sides, gemm.bias ? ",True," : ",False,", type,
                              ",", type, ",False,False"));
}

}  // namespace

bool AiterLists::Add(const llm::Gemm& gemm) {
  const std::optional<ListRow> row = ListRowOf(gemm, activation_);
  if (!row) return false;
  std::vector<std::string>& rows = rows_[row->first];
  const int64_t last =
      gemm.role == llm::Role::kHead ? kLastSequenceCount : kLastTokenCount;
  for (int64_t m = 1; m <= last; m *= 2) {
    std::string line = absl::StrCat(m, ",", row->second);
    if (std::ranges::count(rows, line) == 0) rows.push_back(std::move(line));
  }
  return true;
}

void AiterLists::AppendTo(Export& out) const {
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (rows_[i].empty()) continue;
    const ListFormat& list = kLists[i];
    const std::string path = absl::StrCat("aiter/", list.name);
    out.files.push_back(
        {path,
         absl::StrCat(list.header, "\n", absl::StrJoin(rows_[i], "\n"), "\n"),
         FileKind::kAiterList});
    out.aiter_tuners.push_back(
        {list.script, path, absl::StrReplaceAll(path, {{"untuned", "tuned"}}),
         list.variable});
  }
}

}  // namespace tileplan::exports
