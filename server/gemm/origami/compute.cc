#include "server/gemm/origami/compute.h"

#include <algorithm>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

// All fitted.
constexpr double kLdsReadBytesPerRow = 256;
constexpr double kWavesPerWorkgroup = 4;
constexpr double kXf32WorkPerRead = 6.5;
constexpr double kBf16WorkPerRead = 0.5;
constexpr double kInstructionsPerXf32Product = 3;

}  // namespace

// An instruction that overhangs the tile costs as much as one inside it.
double ComputeStepCycles(const Setting& setting, const Mnk& tile,
                         const Mnk& instruction) {
  return Real(CeilDiv(tile.m, instruction.m)) *
         Real(CeilDiv(tile.n, instruction.n)) *
         Real(CeilDiv(tile.k, instruction.k)) *
         Real(setting.instructions.Cycles(instruction));
}

double ConvertStepCycles(const Setting& setting, const Mnk& tile,
                         const Mnk& instruction) {
  const DataType a_type = setting.format.a.type;
  const DataType b_type = setting.format.b.type;
  const bool emulates_xf32 = setting.instruction_type == DataType::kXf32;
  const bool narrows_to_bf16 = setting.instruction_type == DataType::kBf16 &&
                               Bits(a_type) == 32 && Bits(b_type) == 32;
  if (setting.machine.arch != Arch::kGfx950 ||
      !(emulates_xf32 || narrows_to_bf16)) {
    return 0;
  }
  const double a_reads = Real(tile.m * tile.k) * Bytes(a_type) /
                         (kLdsReadBytesPerRow * Real(instruction.m));
  const double b_reads = Real(tile.n * tile.k) * Bytes(b_type) /
                         (kLdsReadBytesPerRow * Real(instruction.n));
  const double outputs_per_wave =
      Real(tile.m * tile.n) /
      (kWavesPerWorkgroup * Real(instruction.m * instruction.n));
  const double work = emulates_xf32 ? kXf32WorkPerRead * a_reads
                                    : kBf16WorkPerRead * (a_reads + b_reads);
  const double slots =
      outputs_per_wave * (emulates_xf32 ? kInstructionsPerXf32Product *
                                              Real(tile.k / instruction.k)
                                        : Real(tile.k) / Real(instruction.k));

  // Conversions hide in the shadow of matrix instructions: half a unit of work
  // behind each, or a quarter if an LDS read is issued there too.
  const double reading_slots = 2 * a_reads + b_reads;
  const double hidden =
      reading_slots / 4 + std::max(0.0, slots - reading_slots) / 2;
  return Real(setting.bf16_instructions.Cycles(instruction)) *
         std::max(0.0, work - hidden);
}

}  // namespace tileplan::origami
