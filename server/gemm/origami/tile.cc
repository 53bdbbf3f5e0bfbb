#include "server/gemm/origami/tile.h"

#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/origami/compute.h"
#include "server/gemm/origami/memory.h"

namespace tileplan::origami {
namespace {

absl::Status NoInstructionError(const Setting& setting) {
  const auto append_name = [](std::string* out, DataType type) {
    absl::StrAppend(out, DataTypeName(type));
  };
  return InvalidField(
      "instruction_dtype",
      absl::StrFormat(
          "%s %s, for which %s has no matrix instruction; set it to the type "
          "that your kernel multiplies in, one of %s",
          setting.format.instruction_type ? "is" : "is unset and works out to",
          DataTypeName(setting.instruction_type),
          InfoOf(setting.machine.arch).name,
          absl::StrJoin(InstructionTypes(setting.machine), ", ", append_name)));
}

double Intensity(const Mnk& tile) {
  const double m = Real(tile.m);
  const double n = Real(tile.n);
  const double k = Real(tile.k);
  return 2 * m * n * k / (m * n + m * k + n * k);
}

}  // namespace

absl::StatusOr<Setting> MakeSetting(const Machine& machine,
                                    const GemmFormat& format) {
  const DataType type = InstructionType(format, machine.arch);
  Setting setting = {machine, format, type, InstructionSet(machine, type),
                     InstructionSet(machine, DataType::kBf16)};
  if (!format.instruction_type && setting.instructions.empty()) {
    return NoInstructionError(setting);
  }
  return setting;
}

absl::StatusOr<Tile> PrepareTile(const Setting& setting,
                                 const KernelConfig& config) {
  if (!config.instruction && setting.instructions.empty()) {
    return NoInstructionError(setting);
  }
  const Mnk instruction = config.instruction
                              ? *config.instruction
                              : setting.instructions.Recommended();
  const GemmFormat& format = setting.format;
  const Mnk& sides = config.tile;
  const double load_step_bytes = LoadStepBytes(format, sides);
  const OverrideKey key = {setting.machine.arch, format,
                           setting.instruction_type, sides};
  Tile tile = {
      .config = config,
      .a_step_bytes = Real(sides.m * sides.k) * Bytes(format.a.type),
      .b_step_bytes = Real(sides.n * sides.k) * Bytes(format.b.type),
      .load_step_bytes = load_step_bytes,
      .store_bytes = StoreBytes(format, sides),
      .l2_step_cycles = L2StepCycles(setting.machine, load_step_bytes),
      .compute_step_cycles = ComputeStepCycles(setting, sides, instruction),
      .convert_step_cycles = ConvertStepCycles(setting, sides, instruction),
      .speedup = config.hand_tuned ? HandTunedSpeedup(key) : 1,
      .bias = Bias(key),
      .intensity = Intensity(sides),
  };
  tile.config.instruction = instruction;
  return tile;
}

}  // namespace tileplan::origami
