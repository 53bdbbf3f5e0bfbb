// Between kernel.proto and the gemm library. What is parsed is also checked.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_KERNEL_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_KERNEL_CONVERT_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/base/error.h"
#include "server/gemm/selector.h"
#include "server/rpc/call.h"
#include "server/rpc/convert/problem_convert.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan {

absl::StatusOr<Selection> ParseSelection(const Call& call,
                                         const v1::Selection& selection);
absl::StatusOr<RankOptions> ParseRankOptions(int32_t top_k, bool explain);

// `limited` is a message with a `cu_limit` field.
template <typename Message>
absl::StatusOr<int64_t> ParseCuLimit(const Message& limited,
                                     const Device& device) {
  if (!limited.has_cu_limit()) return device.figures.cu_count;
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("cu_limit", limited.cu_limit(), 1, device.figures.cu_count));
  return limited.cu_limit();
}

void ToProto(const Schedule& schedule, v1::Schedule& out);
v1::CostModel ToProto(ModelName model);
v1::Evidence ToProto(Evidence evidence);

// `out` is a message with `cost_model`, `constants` and `evidence` fields.
template <typename Message>
void SetBasis(const Basis& basis, Message& out) {
  out.set_cost_model(ToProto(basis.model));
  out.set_constants(basis.constants.data(), basis.constants.size());
  out.set_evidence(ToProto(basis.evidence));
}

// Candidate indices are given only if the candidates were the caller's.
void ToProto(const Ranking& ranking, bool with_indices, v1::Ranking& out);

// The most bytes that a Ranking, or an item with an Error, can take in a reply.
int64_t MaxRankingBytes(int64_t candidates, const RankOptions& options);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_KERNEL_CONVERT_H_
