#include "server/base/data_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/enum_values.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

using enum DataType;

enum class Values : uint8_t {
  kSigned,
  kUnsigned,
  kFinite,       // A float with no NaN and no infinity.
  kFiniteOrNan,  // A float with no infinity.
  kIeee,
};
using enum Values;

struct TypeInfo {
  DataType type;
  absl::string_view name;
  int bits;
  Values values;
  // A float's largest finite value; for an integer, the first one too large.
  double limit;
  std::array<absl::string_view, 4> aliases;
};

constexpr double kF64Max = std::numeric_limits<double>::max();
constexpr double kF32Max = std::numeric_limits<float>::max();

// Limits are those of IEEE 754 and of OCP's FP8 and Microscaling formats.
// clang-format off
constexpr TypeInfo kTypes[] = {
    {kC64, "c64", 128, kIeee, kF64Max, {"complex128", "cdouble"}},
    {kC32, "c32", 64, kIeee, kF32Max, {"complex64", "cfloat"}},
    {kF64, "f64", 64, kIeee, kF64Max, {"float64", "fp64", "double"}},
    {kF32, "f32", 32, kIeee, kF32Max, {"float32", "fp32", "float"}},
    {kXf32, "xf32", 32, kIeee, kF32Max, {"tf32"}},
    {kF16, "f16", 16, kIeee, 65504, {"float16", "fp16", "half"}},
    {kBf16, "bf16", 16, kIeee, 0x1.fep127, {"bfloat16"}},
    {kF8, "f8", 8, kFiniteOrNan, 448, {"fp8", "float8_e4m3fn", "fp8_e4m3"}},
    {kBf8, "bf8", 8, kIeee, 57344, {"float8_e5m2", "fp8_e5m2"}},
    {kF8Bf8, "f8_bf8", 8, kFiniteOrNan, 448, {}},
    {kBf8F8, "bf8_f8", 8, kFiniteOrNan, 448, {}},
    {kF8Fnuz, "f8_fnuz", 8, kFiniteOrNan, 240, {"float8_e4m3fnuz", "fp8_fnuz"}},
    {kBf8Fnuz, "bf8_fnuz", 8, kFiniteOrNan, 57344, {"float8_e5m2fnuz"}},
    {kF8Bf8Fnuz, "f8_bf8_fnuz", 8, kFiniteOrNan, 240, {}},
    {kBf8F8Fnuz, "bf8_f8_fnuz", 8, kFiniteOrNan, 240, {}},
    {kF6, "f6", 6, kFinite, 7.5, {"fp6", "mxfp6"}},
    {kBf6, "bf6", 6, kFinite, 28, {}},
    {kF4, "f4", 4, kFinite, 6, {"fp4", "mxfp4", "float4_e2m1fn_x2"}},
    {kI64, "i64", 64, kSigned, 0x1p63, {"int64", "long"}},
    {kI32, "i32", 32, kSigned, 0x1p31, {"int32", "int"}},
    {kI8x4, "i8x4", 32, kSigned, 0x1p7, {"int8x4"}},
    {kI8, "i8", 8, kSigned, 0x1p7, {"int8"}},
    {kI4, "i4", 4, kSigned, 0x1p3, {"int4"}},
    {kI16, "i16", 16, kSigned, 0x1p15, {"int16", "short"}},
    {kU32, "u32", 32, kUnsigned, 0x1p32, {"uint32"}},
    {kU16, "u16", 16, kUnsigned, 0x1p16, {"uint16"}},
    {kU8, "u8", 8, kUnsigned, 0x1p8, {"uint8"}},
    {kBool, "bool", 8, kUnsigned, 2, {}},
    {kBfloat8B, "bfloat8_b", 8, kFinite, 0x1.fcp127, {}},
    {kBfloat4B, "bfloat4_b", 4, kFinite, 0x1.cp127, {}},
};
// clang-format on

constexpr const TypeInfo& Info(DataType type) {
  return kTypes[static_cast<int>(type)];
}
static_assert(HasRowForEach(kTypes, &TypeInfo::type));

}  // namespace

absl::string_view DataTypeName(DataType type) { return Info(type).name; }

int Bits(DataType type) { return Info(type).bits; }

bool IsInteger(DataType type) {
  return Info(type).values == kSigned || Info(type).values == kUnsigned;
}

DataType WithFp8Flavour(DataType type, bool fnuz) {
  constexpr std::pair<DataType, DataType> kFlavours[] = {{kF8, kF8Fnuz},
                                                         {kBf8, kBf8Fnuz},
                                                         {kF8Bf8, kF8Bf8Fnuz},
                                                         {kBf8F8, kBf8F8Fnuz}};
  for (const auto& [plain_type, fnuz_type] : kFlavours) {
    if (type == plain_type || type == fnuz_type) {
      return fnuz ? fnuz_type : plain_type;
    }
  }
  return type;
}

bool CanHold(DataType type, double value) {
  const TypeInfo& info = Info(type);
  if (IsInteger(type)) {
    const double lowest = info.values == kSigned ? -info.limit : 0;
    return value == std::trunc(value) && value >= lowest && value < info.limit;
  }
  if (std::isnan(value)) return info.values != kFinite;
  if (std::isinf(value)) return info.values == kIeee;
  return std::abs(value) <= info.limit;
}

absl::StatusOr<DataType> ParseDataType(absl::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const absl::string_view bare = absl::StripPrefix(lower, "torch.");
  for (const TypeInfo& info : kTypes) {
    if (info.name == bare) return info.type;
  }
  for (const TypeInfo& info : kTypes) {
    if (!bare.empty() && std::ranges::count(info.aliases, bare) > 0) {
      return info.type;
    }
  }
  return InvalidField(
      "", absl::StrCat("is ", name.empty() ? "unset" : Quoted(name),
                       "; set it to a data type, such as bf16, f16, f32, f8, "
                       "i8, f4 or i4, or to PyTorch's name for one"));
}

}  // namespace tileplan
