// Corrections that AMD fitted to particular kernels. They model nothing.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_OVERRIDES_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_OVERRIDES_H_

#include "server/gemm/config.h"
#include "server/gemm/problem.h"

namespace tileplan::origami {

struct OverrideKey {
  Arch arch;
  GemmFormat format;
  DataType instruction_type;
  Mnk tile;
};

// How much faster a hand-scheduled main loop is; 1 if none is known.
double HandTunedSpeedup(const OverrideKey& key);

// A factor on a tile's whole time.
class Bias {
 public:
  explicit Bias(const OverrideKey& key);

  double For(const GemmShape& shape) const {
    return depends_on_shape_ ? ForXf32(shape) : always_;
  }

  // The least that For can return.
  double Least() const { return always_ * high_intensity_ * long_k_; }

 private:
  double ForXf32(const GemmShape& shape) const;

  bool depends_on_shape_;
  double a_bytes_;
  double always_ = 1;
  double low_intensity_ = 1;
  double high_intensity_ = 1;
  double long_k_ = 1;
};

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_OVERRIDES_H_
