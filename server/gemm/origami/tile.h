// The terms of the model that do not depend on a problem's sizes. They are
// worked out once for each machine, format and candidate.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_TILE_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_TILE_H_

#include "absl/status/statusor.h"
#include "server/gemm/config.h"
#include "server/gemm/origami/instructions.h"
#include "server/gemm/origami/machine.h"
#include "server/gemm/origami/overrides.h"
#include "server/gemm/problem.h"

namespace tileplan::origami {

// What all the candidates of a ranking have in common.
struct Setting {
  Machine machine;
  GemmFormat format;
  DataType instruction_type;
  InstructionSet instructions;
  InstructionSet bf16_instructions;  // What gfx950 emulates xf32 with.
};

// Fails if the instruction type was inferred, and has no instruction.
absl::StatusOr<Setting> MakeSetting(const Machine& machine,
                                    const GemmFormat& format);

// "Step" is one step along K, by one workgroup.
struct Tile {
  KernelConfig config;  // Its instruction is set; its hints may not be.
  double a_step_bytes;  // Staged in LDS.
  double b_step_bytes;
  double load_step_bytes;  // Fetched, in whole cache lines.
  double store_bytes;      // Written at the end, likewise.
  double l2_step_cycles;
  double compute_step_cycles;
  double convert_step_cycles;
  double speedup;
  Bias bias;
  double intensity;  // Operations for each element touched.
};

// Fails if the config has no instruction and there is none to recommend.
absl::StatusOr<Tile> PrepareTile(const Setting& setting,
                                 const KernelConfig& config);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_TILE_H_
