#include "server/gemm/origami/instructions.h"

#include <algorithm>
#include <utility>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

// A side x side x depth instruction keeps one matrix unit for `issue_cycles`.
struct Shape {
  int64_t side;
  int64_t depth;
  int64_t issue_cycles;
};

struct Row {
  std::vector<DataType> types;
  std::vector<Arch> archs;
  std::vector<Shape> shapes;
};

constexpr int64_t kUnlistedIssueCycles = 32;

const std::vector<Row>& Table() {
  using enum Arch;
  using enum DataType;
  // clang-format off
  static const auto* const kTable = new std::vector<Row>{
      {{kF32}, {kGfx90a, kGfx942, kGfx950}, {{32, 2, 64}, {32, 1, 64}, {16, 4, 32}, {16, 1, 32}, {4, 1, 8}}},
      {{kF64}, {kGfx90a, kGfx942}, {{16, 4, 32}, {4, 4, 16}}},
      {{kF64}, {kGfx950}, {{16, 4, 64}, {4, 4, 16}}},
      {{kXf32}, {kGfx90a, kGfx950}, {{32, 8, 96}, {32, 16, 96}, {16, 16, 48}, {16, 32, 48}}},
      {{kXf32}, {kGfx942}, {{32, 4, 32}, {16, 32, 16}}},
      {{kF16, kBf16, kI8}, {kGfx90a, kGfx942}, {{32, 4, 64}, {16, 4, 32}, {4, 4, 8}}},
      {{kF16, kI8}, {kGfx90a}, {{32, 8, 64}, {16, 16, 32}}},
      {{kBf16}, {kGfx90a, kGfx942, kGfx950}, {{32, 8, 32}, {16, 16, 16}}},
      {{kF16}, {kGfx942, kGfx950}, {{32, 8, 32}, {16, 16, 16}}},
      {{kF16, kBf16}, {kGfx950}, {{32, 16, 32}, {16, 32, 16}, {1, 64, 16}}},
      {{kI8}, {kGfx950}, {{32, 4, 64}, {16, 4, 32}, {4, 4, 8}}},
      {{kI8}, {kGfx942, kGfx950}, {{32, 16, 32}, {16, 32, 16}}},
      {{kF8Fnuz, kBf8Fnuz, kF8Bf8Fnuz, kBf8F8Fnuz}, {kGfx942}, {{32, 16, 32}, {16, 32, 16}}},
      {{kF8, kBf8, kF8Bf8, kBf8F8}, {kGfx950}, {{32, 16, 32}, {16, 32, 16}, {32, 64, 64}, {16, 128, 32}}},
      {{kF6, kBf6, kF4}, {kGfx950}, {{32, 64, 32}, {16, 128, 16}}},
      {{kF16, kBf16, kI8}, {kGfx1100, kGfx1150, kGfx1151, kGfx1152, kGfx1153}, {{16, 16, 32}}},
      {{kI4}, {kGfx1100, kGfx1150, kGfx1151, kGfx1152, kGfx1153}, {{16, 16, 16}}},
      {{kF16, kBf16}, {kGfx1201}, {{16, 16, 16}}},
      {{kF8, kBf8, kF8Bf8, kBf8F8, kI8, kI4}, {kGfx1201}, {{16, 16, 8}}},
      {{kI4}, {kGfx1201}, {{16, 32, 8}}},
  };
  // clang-format on
  return *kTable;
}

}  // namespace

InstructionSet::InstructionSet(const Machine& machine, DataType type)
    : unlisted_cycles_(kUnlistedIssueCycles / machine.matrix_units_per_cu) {
  for (const Row& row : Table()) {
    if (std::ranges::count(row.types, type) == 0 ||
        std::ranges::count(row.archs, machine.arch) == 0) {
      continue;
    }
    for (const auto& [side, depth, issue_cycles] : row.shapes) {
      listed_.push_back(
          {{side, side, depth}, issue_cycles / machine.matrix_units_per_cu});
    }
  }
}

int64_t InstructionSet::Cycles(const Mnk& shape) const {
  const auto found = std::ranges::find(listed_, shape, &Listed::shape);
  return found == listed_.end() ? unlisted_cycles_ : found->cycles;
}

Mnk InstructionSet::Recommended() const {
  const auto merit = [](const Listed& listed) {
    const auto [m, n, k] = listed.shape;
    return std::pair(Real(m * n * k) / Real(listed.cycles), m == 16);
  };
  return std::ranges::max(listed_, {}, merit).shape;
}

std::vector<DataType> InstructionTypes(const Machine& machine) {
  std::vector<DataType> types;
  for (const Row& row : Table()) {
    if (std::ranges::count(row.archs, machine.arch) == 0) continue;
    for (const DataType type : row.types) {
      if (std::ranges::count(types, type) == 0) types.push_back(type);
    }
  }
  return types;
}

}  // namespace tileplan::origami
