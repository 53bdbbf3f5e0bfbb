#include "server/llm/scheme.h"

#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

int64_t ScaleCount(const Scheme& scheme, int64_t n, int64_t k) {
  switch (scheme.scaling) {
    case Scaling::kNone:
    case Scaling::kTensor:
      return 0;
    case Scaling::kChannel:
      return n;
    case Scaling::kBlock:
      return CeilDiv(n, scheme.block_n) * CeilDiv(k, scheme.block_k);
    case Scaling::kGroup:
      return CeilDiv(n * k, scheme.block_k);
  }
  __builtin_unreachable();
}

}  // namespace

absl::string_view StoredTypeName(const Scheme& scheme) {
  switch (scheme.weight_type) {
    case DataType::kF32:
      return "fp32";
    case DataType::kF16:
      return "fp16";
    case DataType::kF8:
      return "fp8";
    case DataType::kF4:
      return "mxfp4";
    case DataType::kI8:
      return "int8";
    case DataType::kI4:
      return "int4";
    default:
      return DataTypeName(scheme.weight_type);
  }
}

int64_t StoredBytes(const Scheme& scheme, int64_t n, int64_t k) {
  const int64_t bits = Bits(scheme.weight_type);
  // An MX scale is a bare exponent, and a packed weight's is an activation.
  const int64_t scale_bits = IsMxfp4(scheme) ? 8 : IsPacked(scheme) ? 16 : 32;
  const int64_t zero_bits = scheme.zero_points ? bits : 0;
  return CeilDiv(
      n * k * bits + ScaleCount(scheme, n, k) * (scale_bits + zero_bits), 8);
}

}  // namespace tileplan::llm
