// Element types, their sizes and their many spellings.

#ifndef TILEPLAN_SERVER_BASE_DATA_TYPE_H_
#define TILEPLAN_SERVER_BASE_DATA_TYPE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan {

enum class DataType : uint8_t {
  kC64,  // Complex: two f64.
  kC32,
  kF64,
  kF32,
  kXf32,
  kF16,
  kBf16,
  kF8,     // e4m3.
  kBf8,    // e5m2.
  kF8Bf8,  // Instructions whose A is f8 and whose B is bf8.
  kBf8F8,
  kF8Fnuz,  // gfx942's flavour of the four above.
  kBf8Fnuz,
  kF8Bf8Fnuz,
  kBf8F8Fnuz,
  kF6,
  kBf6,
  kF4,
  kI64,
  kI32,
  kI8x4,
  kI8,
  kI4,
  // Tensors may hold the rest, but no GEMM model knows them.
  kI16,
  kU32,
  kU16,
  kU8,
  kBool,
  kBfloat8B,  // Tenstorrent's block floats, whose exponents are stored apart.
  kBfloat4B,
};

absl::string_view DataTypeName(DataType type);
int Bits(DataType type);
// A fraction for types narrower than a byte.
inline double Bytes(DataType type) { return Bits(type) / 8.0; }
bool IsInteger(DataType type);
inline bool IsGemmType(DataType type) { return type < DataType::kI16; }

// An FP8 type in the given flavour; any other type as it is.
DataType WithFp8Flavour(DataType type, bool fnuz);

// Whether storing `value` keeps it, up to a float's rounding.
bool CanHold(DataType type, double value);

// Takes tileplan's names, PyTorch's (with or without "torch.") and the common
// short ones, in any letter case.
absl::StatusOr<DataType> ParseDataType(absl::string_view name);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_DATA_TYPE_H_
