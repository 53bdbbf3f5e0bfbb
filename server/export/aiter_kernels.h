// Chooses one of aiter's kernels for a shape, by what won for similar shapes.
// Only a kernel that an installed row names is sure to have been built.

#ifndef TILEPLAN_SERVER_EXPORT_AITER_KERNELS_H_
#define TILEPLAN_SERVER_EXPORT_AITER_KERNELS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/gemm/config.h"

namespace tileplan::exports {

// A block-scaled GEMM of Composable Kernel, AMD's template library.
struct CkKernel {
  // Nothing unless the name gives its tile and its pipeline.
  static std::optional<CkKernel> Named(absl::string_view name);

  // Whether it runs on the weight, which it then does at any M.
  bool Runs(int64_t n, int64_t k, bool is_preshuffled) const;

  std::string name;
  Mnk tile;
  int pipeline = 1;
};

struct TunedRow {
  TunedRow(int64_t m, int64_t n, int64_t k, CkKernel kernel,
           std::string kernel_id);

  Mnk shape;
  CkKernel kernel;
  std::string kernel_id;
  double m_octaves;  // Their logs, with an M under 16 counted as 16.
  double n_octaves;
  double k_octaves;
};

// The rows that may vote on one weight. They must outlive this.
class KernelPoll {
 public:
  KernelPoll(std::span<const TunedRow> rows, int64_t n, int64_t k,
             bool is_preshuffled);

  bool empty() const { return by_weight_.empty(); }

  // A row that names the winner. There must be voters.
  const TunedRow& Choose(int64_t m) const;

 private:
  double n_octaves_;
  double k_octaves_;
  std::vector<std::vector<const TunedRow*>> by_weight_;  // By N and then K.
};

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_AITER_KERNELS_H_
