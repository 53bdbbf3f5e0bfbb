#include "server/gemm/problem.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

absl::Status CheckType(absl::string_view field, DataType type) {
  if (IsGemmType(type)) return absl::OkStatus();
  return InvalidField(
      field, absl::StrCat("is ", DataTypeName(type),
                          ", which no GEMM kernel takes; name a float or a "
                          "signed integer type, such as bf16 or i8"));
}

absl::Status CheckExperts(const Problem& problem) {
  const Experts& experts = problem.experts;
  if (experts == Experts()) return absl::OkStatus();
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("expert_count", experts.count, 1, kMaxExperts));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("experts_per_token", experts.per_token, 1, experts.count));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("local_expert_count", experts.Local(), 1, experts.count));
  const auto& [m, n, k, batch] = problem.shape;
  if (batch != 1) {
    return InvalidField(
        "batch",
        absl::StrCat("is ", batch,
                     ", but experts are not batched; count every token in m"));
  }
  if (CheckedProduct(4, experts.per_token, m, n, k)) return absl::OkStatus();
  return FieldError(
      Reason::kOverflow, "",
      "has experts_per_token * m * n * k of 2^61 or more; split the problem");
}

}  // namespace

absl::Status CheckProblem(const Problem& problem) {
  const auto& [m, n, k, batch] = problem.shape;
  const GemmFormat& format = problem.format;
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("m", m, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("n", n, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("k", k, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("batch", batch, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("a_mx_block", format.a.mx_block, 0));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("b_mx_block", format.b.mx_block, 0));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("scale_block_n", format.scale_block_n, 0));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("scale_block_k", format.scale_block_k, 0));
  if (format.scale_block_n > 1 && format.scale_block_k == 0) {
    return InvalidField(
        "scale_block_k",
        "is unset, though scale_block_n is set; give both sides of the block");
  }
  TILEPLAN_RETURN_IF_ERROR(CheckExperts(problem));
  TILEPLAN_RETURN_IF_ERROR(CheckType("a_dtype", format.a.type));
  TILEPLAN_RETURN_IF_ERROR(CheckType("b_dtype", format.b.type));
  TILEPLAN_RETURN_IF_ERROR(CheckType("out_dtype", format.out_type));
  TILEPLAN_RETURN_IF_ERROR(CheckType(
      "instruction_dtype", format.instruction_type.value_or(format.a.type)));
  if (CheckedProduct(batch, m, n, k)) return absl::OkStatus();
  return FieldError(
      Reason::kOverflow, "",
      absl::StrFormat("has batch * m * n * k = %d * %d * %d * %d, which is "
                      "2^63 or more; split the problem",
                      batch, m, n, k));
}

DataType InstructionType(const GemmFormat& format, Arch arch) {
  if (format.instruction_type) return *format.instruction_type;
  DataType narrow = format.a.type;
  DataType wide = format.b.type;
  if (Bits(wide) < Bits(narrow)) std::swap(narrow, wide);
  // Weight-only kernels widen integer weights before they multiply.
  const bool widened = IsInteger(narrow) && Bits(narrow) < Bits(wide);
  return WithFp8Flavour(widened ? wide : narrow, InfoOf(arch).fp8_is_fnuz);
}

}  // namespace tileplan
