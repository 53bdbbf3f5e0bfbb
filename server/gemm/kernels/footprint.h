// What one workgroup takes of a CU, and so how many can share it.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_FOOTPRINT_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_FOOTPRINT_H_

#include "server/gemm/kernels/target.h"

namespace tileplan::kernels {

struct Footprint {
  double a_bytes;  // Staged in LDS for one step along K.
  double b_bytes;
  double fragment_bytes;  // Read back from LDS in one step, by all warps.
  double spill_share;     // Registers wanted beyond those allowed.
  double residents;       // Workgroups on one CU.

  double BufferBytes() const { return a_bytes + b_bytes; }
};

// The config's warps and stages are set.
Footprint FootprintOf(const Target& target, const GemmFormat& format,
                      const KernelConfig& config);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_FOOTPRINT_H_
