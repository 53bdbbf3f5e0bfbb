// How a weight is stored, and what that costs.

#ifndef TILEPLAN_SERVER_LLM_SCHEME_H_
#define TILEPLAN_SERVER_LLM_SCHEME_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "server/base/data_type.h"

namespace tileplan::llm {

// What shares one scale.
enum class Scaling : uint8_t {
  kNone,     // Not quantised.
  kTensor,   // The whole weight.
  kChannel,  // A row.
  kBlock,    // block_n rows by block_k columns.
  kGroup,    // block_k neighbours in a row.
};

// FP8 is kF8 here, whatever the device's flavour.
struct Scheme {
  DataType weight_type = DataType::kBf16;
  DataType activation_type = DataType::kBf16;  // As the GEMM reads them.
  Scaling scaling = Scaling::kNone;
  int64_t block_n = 0;
  int64_t block_k = 0;
  bool zero_points = false;

  bool operator==(const Scheme&) const = default;
};

// From OCP's Microscaling specification.
inline constexpr int64_t kMxBlock = 32;

inline Scheme Unquantized(DataType type) { return {type, type}; }

inline bool IsMxfp4(const Scheme& scheme) {
  return scheme.weight_type == DataType::kF4;
}

// Integers packed into 32-bit words, which the kernel widens as it loads them.
inline bool IsPacked(const Scheme& scheme) {
  return IsInteger(scheme.weight_type) && !IsInteger(scheme.activation_type);
}

// "bf16", "fp16", "fp32", "fp8", "mxfp4", "int4" or "int8".
absl::string_view StoredTypeName(const Scheme& scheme);

// Of one n x k weight, with its scales and zero points.
int64_t StoredBytes(const Scheme& scheme, int64_t n, int64_t k);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SCHEME_H_
