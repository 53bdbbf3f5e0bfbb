// What the dies load when tiles are numbered through bands of columns, and row
// by row within a band. The search for a workgroup mapping minimises it.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_BANDS_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_BANDS_H_

#include <cstdint>
#include <span>

#include "server/gemm/origami/mapping.h"

namespace tileplan::origami {

// How often the grid fills the machine.
int64_t Rounds(const Machine& machine, const GridLayout& layout);

// For each width of band: elements of A and B that the dies load for one K,
// summed over every run of workgroups that a die takes. Exact below 2^53.
// The grid and the tiles number at most 2^24.
void CountLoads(const Machine& machine, const GridLayout& layout,
                std::span<const int64_t> widths, std::span<double> loads);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_BANDS_H_
