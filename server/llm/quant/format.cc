#include "server/llm/quant/format.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/enum_values.h"

namespace tileplan::llm {
namespace {

constexpr StoredTypeInfo kStoredTypes[] = {
    {StoredType::kFp32, "fp32", DataType::kF32},
    {StoredType::kBf16, "bf16", DataType::kBf16},
    {StoredType::kFp16, "fp16", DataType::kF16},
    {StoredType::kFp8, "fp8", DataType::kF8},
    {StoredType::kMxfp4, "mxfp4", DataType::kF4, /*scale_bits=*/8, kMxBlock},
    {StoredType::kInt8, "int8", DataType::kI8},
    {StoredType::kInt4, "int4", DataType::kI4},
    {StoredType::kMxfp6, "mxfp6", DataType::kF6, 8, kMxBlock},
    {StoredType::kMxfp8, "mxfp8", DataType::kF8, 8, kMxBlock},
    {StoredType::kNvfp4, "nvfp4", DataType::kF4, 8, /*mx_block=*/16},
};
static_assert(HasRowForEach(kStoredTypes, &StoredTypeInfo::type));

int64_t ScaleCount(const Format& format, int64_t n, int64_t k) {
  switch (format.scaling) {
    case Scaling::kNone:
    case Scaling::kTensor:
      return 0;
    case Scaling::kChannel:
      return n;
    case Scaling::kBlock:
      return CeilDiv(n, format.block_n) * CeilDiv(k, format.block_k);
    case Scaling::kGroup:
      return CeilDiv(n * k, format.block_k);
  }
  __builtin_unreachable();
}

}  // namespace

const StoredTypeInfo& InfoOf(StoredType type) {
  return kStoredTypes[static_cast<int>(type)];
}

std::optional<StoredType> FindStoredType(absl::string_view name) {
  const auto* found =
      std::ranges::find(kStoredTypes, name, &StoredTypeInfo::name);
  if (found == std::end(kStoredTypes)) return std::nullopt;
  return found->type;
}

std::string Describe(const Format& format) {
  return absl::StrCat(
      InfoOf(format.weight).name, " weights with ",
      Bits(format.activation) == 16 ? "16-bit" : InfoOf(format.activation).name,
      " activations");
}

bool IsPacked(const Format& format) {
  return IsInteger(InfoOf(format.weight).element) &&
         !IsInteger(InfoOf(format.activation).element);
}

int64_t StoredBytes(const Format& format, int64_t n, int64_t k) {
  const int64_t bits = Bits(format.weight);
  // A packed weight's scale has the type of its activations.
  const int64_t scale_bits = IsPacked(format)
                                 ? Bits(format.activation)
                                 : InfoOf(format.weight).scale_bits;
  const int64_t zero_bits = format.zero_points ? bits : 0;
  return CeilDiv(
      n * k * bits + ScaleCount(format, n, k) * (scale_bits + zero_bits), 8);
}

}  // namespace tileplan::llm
