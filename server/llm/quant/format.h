// How a weight and its activations are stored, and what that costs.

#ifndef TILEPLAN_SERVER_LLM_QUANT_FORMAT_H_
#define TILEPLAN_SERVER_LLM_QUANT_FORMAT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "server/base/data_type.h"
#include "server/hardware/architecture.h"

namespace tileplan::llm {

// The overloads here would hide these.
using tileplan::Bits;
using tileplan::InfoOf;

// More than an element type: two of these may have the same elements, and
// differ in their scales. FP8 is e4m3, whatever the device's flavour.
enum class StoredType : uint8_t {
  kFp32,
  kBf16,
  kFp16,
  kFp8,
  kMxfp4,
  kInt8,
  kInt4,
  kMxfp6,
  kMxfp8,
  kNvfp4,
};

struct StoredTypeInfo {
  StoredType type;
  absl::string_view name;  // Part of the API.
  DataType element;
  int64_t scale_bits = 32;
  int64_t mx_block = 0;  // Neighbours whose scale the matrix units apply.
};

const StoredTypeInfo& InfoOf(StoredType type);

inline int Bits(StoredType type) { return Bits(InfoOf(type).element); }

// From OCP's Microscaling specification.
inline constexpr int64_t kMxBlock = 32;

// What shares one scale.
enum class Scaling : uint8_t {
  kNone,     // Not quantised.
  kTensor,   // The whole weight.
  kChannel,  // A row.
  kBlock,    // block_n rows by block_k columns.
  kGroup,    // block_k neighbours in a row.
};

struct Format {
  StoredType weight = StoredType::kBf16;
  StoredType activation = StoredType::kBf16;  // As the GEMM reads them.
  Scaling scaling = Scaling::kNone;
  int64_t block_n = 0;
  int64_t block_k = 0;
  bool zero_points = false;

  bool operator==(const Format&) const = default;
};

inline Format Unquantized(StoredType type) { return {type, type}; }

inline Format Fp8(Scaling scaling) {
  return {StoredType::kFp8, StoredType::kFp8, scaling};
}

inline Format BlockFp8(int64_t n, int64_t k) {
  return {StoredType::kFp8, StoredType::kFp8, Scaling::kBlock, n, k};
}

inline Format Mxfp4(StoredType activation) {
  return {StoredType::kMxfp4, activation, Scaling::kGroup, 0, kMxBlock};
}

// MXFP4, MXFP6, MXFP8 or NVFP4.
inline Format Microscaled(StoredType weight, StoredType activation) {
  return {weight, activation, Scaling::kGroup, 0, InfoOf(weight).mx_block};
}

inline bool IsMicroscaled(const Format& format) {
  return InfoOf(format.weight).mx_block > 0;
}

// The kernel must widen the weight before it multiplies. Matrix units that take
// microscaled weights take narrow inputs of any width with them.
inline bool IsWeightOnly(const Format& format) {
  return format.weight != format.activation &&
         !(IsMicroscaled(format) && Bits(format.activation) < 16);
}

// How an engine multiplies by a weight on some GPU.
enum class Execution : uint8_t {
  kNative,      // The matrix units take the stored type.
  kWeightOnly,  // One kernel widens the weights as it reads them.
  kEmulated,    // Each step widens them to 16 bits, for a 16-bit GEMM.
  kWidened,     // Loading does that, once.
};

// "nvfp4 weights with 16-bit activations".
std::string Describe(const Format& format);

std::optional<StoredType> FindStoredType(absl::string_view name);

// Integers packed into 32-bit words, which the kernel widens as it loads them.
bool IsPacked(const Format& format);

// Of one n x k weight, with its scales and zero points.
int64_t StoredBytes(const Format& format, int64_t n, int64_t k);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_FORMAT_H_
