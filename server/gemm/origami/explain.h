// Says where a candidate's cycles go, and why the others lost.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_EXPLAIN_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_EXPLAIN_H_

#include <span>
#include <vector>

#include "server/gemm/origami/ranking.h"
#include "server/gemm/selector.h"

namespace tileplan::origami {

Explanation Explain(const Machine& machine, const Tile& tile,
                    const GemmShape& shape);

// Every candidate but the first `chosen_count` of `ranked`, which is a whole
// ranking: those that were scored, in its order, and then the ineligible.
std::vector<Rejection> ExplainRejections(const PreparedSet& set,
                                         const GemmShape& shape,
                                         std::span<const Score> ranked,
                                         size_t chosen_count);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_EXPLAIN_H_
