// How tokens fall on experts, if each picks its own uniformly at random.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_ROUTING_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_ROUTING_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "server/gemm/kernel.h"
#include "server/gemm/problem.h"

namespace tileplan::kernels {

// A dense problem counts too: each of its batch is one weight with m rows.
class Routing {
 public:
  Routing(Kernel kernel, const Problem& problem);

  // Rows of output on this device, without padding.
  double rows() const { return rows_; }
  // Weights that get at least one row.
  double weights() const { return weights_; }

  // Blocks of `block_m` rows, each weight's rows being padded apart.
  double RowBlocks(int64_t block_m);

  // The most work that RowBlocks can take, over all calls.
  int64_t Work() const;

 private:
  double ExpectedBlocksEach(int64_t block_m);
  void Tabulate();

  GemmShape shape_;
  Experts experts_;
  double share_ = 1;      // The chance that a token picks a given expert.
  double deviation_ = 0;  // Of one expert's rows.
  double rows_;
  double weights_;
  bool is_unsorted_ = false;

  // P(rows > j) for one expert, times `total_`, from j = `first_`. Below that
  // it is 1.
  int64_t first_ = 0;
  double total_ = 1;
  std::vector<double> exceeds_;
  absl::InlinedVector<std::pair<int64_t, double>, 8> known_blocks_;
};

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_ROUTING_H_
