#ifndef TILEPLAN_SERVER_RPC_HANDLERS_RANKER_H_
#define TILEPLAN_SERVER_RPC_HANDLERS_RANKER_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "server/gemm/selector.h"
#include "server/rpc/call.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan {

// How a request wants its problems ranked. Immutable, and of no one call.
struct Ranker {
  static absl::StatusOr<Ranker> Of(const Call& call,
                                   const v1::SelectKernelsRequest& request);
  static absl::StatusOr<Ranker> Of(const Call& call,
                                   const v1::PlanShardedGemmRequest& request);

  // Refuses a call that is too large before anything is computed.
  // `other_reply_bytes` is the most that the reply holds besides rankings.
  absl::StatusOr<std::unique_ptr<Selector>> Admit(
      Call& call, int64_t problem_count, int64_t other_reply_bytes) const;

  absl::Status Rank(Selector& selector, const Problem& problem,
                    WorkBudget& budget, v1::Ranking& out) const;

  // For one problem of a batch, which fails alone.
  void RankItem(Selector& selector, const v1::Problem& problem, int index,
                WorkBudget& budget, v1::Ranking& out) const;

  Selection selection;
  RankOptions options;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_RANKER_H_
