// One GEMM across devices, as tensor parallelism runs it: the weight is cut
// along N or K, each device multiplies its part, and a collective follows.

#ifndef TILEPLAN_SERVER_SHARDED_SHARDED_GEMM_H_
#define TILEPLAN_SERVER_SHARDED_SHARDED_GEMM_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/gemm/problem.h"
#include "server/layout/shard.h"

namespace tileplan {

enum class GemmSplit : uint8_t {
  kN,  // Column-parallel: each device makes some columns of the output.
  kK,  // Row-parallel: each makes a partial sum of all of it.
};

struct ShardedGemmSpec {
  Problem problem;  // The whole GEMM, checked.
  int64_t shard_count = 1;
  GemmSplit split = GemmSplit::kN;
  UnevenPolicy policy = UnevenPolicy::kStrict;
  int64_t alignment = 1;
};

// A range of the dim that is cut.
struct GemmShard {
  int64_t offset = 0;
  int64_t size = 0;
  int64_t pad_width = 0;
  std::optional<size_t> local_index;  // Unless the shard has nothing to do.
};

enum class Collective : uint8_t { kNone, kAllGather, kAllReduce };

struct ShardedGemm {
  std::vector<GemmShard> shards;
  std::vector<Problem> local_problems;  // Distinct, with their padding.
  int64_t padded_size = 0;              // Of the dim that is cut.
  Collective collective = Collective::kNone;
  int64_t collective_bytes = 0;  // Of the result that each device ends up with.
};

absl::StatusOr<ShardedGemm> ShardGemm(const ShardedGemmSpec& spec);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_SHARDED_SHARDED_GEMM_H_
