// The matrix instructions of each architecture, and what they cost.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_INSTRUCTIONS_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_INSTRUCTIONS_H_

#include <cstdint>
#include <vector>

#include "server/base/data_type.h"
#include "server/gemm/config.h"
#include "server/gemm/origami/machine.h"

namespace tileplan::origami {

// The instructions that one machine has for one type.
class InstructionSet {
 public:
  InstructionSet(const Machine& machine, DataType type);

  bool empty() const { return listed_.empty(); }

  // Cycles of a whole CU for one instruction, listed or not.
  int64_t Cycles(const Mnk& shape) const;

  // The one that multiplies fastest. Requires !empty().
  Mnk Recommended() const;

 private:
  struct Listed {
    Mnk shape;
    int64_t cycles;
  };
  std::vector<Listed> listed_;
  int64_t unlisted_cycles_;
};

// The types for which `machine` has any instruction.
std::vector<DataType> InstructionTypes(const Machine& machine);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_INSTRUCTIONS_H_
