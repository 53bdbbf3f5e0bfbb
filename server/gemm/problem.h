// A GEMM: `batch` products of A (m x k) and B (k x n). In a linear layer, A is
// the activations, m the tokens and B the weight.

#ifndef TILEPLAN_SERVER_GEMM_PROBLEM_H_
#define TILEPLAN_SERVER_GEMM_PROBLEM_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "server/base/data_type.h"
#include "server/hardware/architecture.h"

namespace tileplan {

// The index along which an operand is contiguous.
enum class Major : uint8_t { kK, kMn };

struct GemmShape {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;

  bool operator==(const GemmShape&) const = default;
};

struct Operand {
  DataType type = DataType::kBf16;
  Major major = Major::kK;
  int64_t mx_block = 0;  // Elements that share a scale; 0 for none.

  bool operator==(const Operand&) const = default;
};

// Everything about a GEMM but its sizes. A model has few of these and many
// shapes, so terms that depend on this alone are worth keeping.
struct GemmFormat {
  Operand a;
  Operand b;
  DataType out_type = DataType::kBf16;
  std::optional<DataType> instruction_type;
  // The block of B that shares a scale; 0 for none.
  int64_t scale_block_n = 0;
  int64_t scale_block_k = 0;

  bool operator==(const GemmFormat&) const = default;

  template <typename H>
  friend H AbslHashValue(H hash, const GemmFormat& f) {
    return H::combine(std::move(hash), f.a.type, f.a.major, f.a.mx_block,
                      f.b.type, f.b.major, f.b.mx_block, f.out_type,
                      f.instruction_type, f.scale_block_n, f.scale_block_k);
  }
};

inline constexpr int64_t kMaxExperts = 65536;

// A mixture of experts, each with a weight of its own. All zeros if dense.
struct Experts {
  int64_t count = 0;
  int64_t per_token = 0;
  int64_t local_count = 0;  // Under expert parallelism; 0 means all.
  bool ungated = false;     // The up GEMM has no gate beside it.

  int64_t Local() const { return local_count == 0 ? count : local_count; }

  bool operator==(const Experts&) const = default;
};

struct Problem {
  GemmShape shape;
  GemmFormat format;
  Experts experts;

  bool operator==(const Problem&) const = default;
};

inline DataType DefaultOutType(DataType a_type) {
  return Bits(a_type) < 16 ? DataType::kBf16 : a_type;
}

// Whether the main loop applies scales to 8-bit operands. Matrix instructions
// apply those of narrower types themselves.
inline bool IsScaled(const GemmFormat& format) {
  return format.scale_block_k > 0 && Bits(format.a.type) == 8;
}

// Whether the weight is a narrow integer with a scale for each group along K.
inline bool HasGroupedIntegers(const GemmFormat& format) {
  return format.scale_block_k > 0 && IsInteger(format.b.type) &&
         Bits(format.b.type) < Bits(format.a.type);
}

// Both operands, and of one width.
inline bool HasFloatsOf8Or16Bits(const GemmFormat& format) {
  const int bits = Bits(format.a.type);
  return (bits == 8 || bits == 16) && Bits(format.b.type) == bits &&
         !IsInteger(format.a.type) && !IsInteger(format.b.type);
}

// Code past this check relies on positive sizes whose product fits in 64 bits.
absl::Status CheckProblem(const Problem& problem);

// The type that the matrix units multiply in: the caller's, or else inferred.
DataType InstructionType(const GemmFormat& format, Arch arch);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_PROBLEM_H_
