#include "server/llm/quant/read_quantization.h"

#include <algorithm>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/error.h"
#include "server/llm/quant/dialects/dialects.h"
#include "server/llm/quant/dialects/fields.h"

namespace tileplan::llm {
namespace {

std::string KnownMethods() {
  const std::span<const Dialect> all = kDialects;
  const auto append = [](std::string* out, const Dialect& dialect) {
    absl::StrAppend(out, dialect.method);
  };
  return absl::StrCat(absl::StrJoin(all.first(all.size() - 1), ", ", append),
                      " and ", all.back().method);
}

absl::StatusOr<Quantization> ReadDialect(absl::string_view method,
                                         const ConfigReader& section,
                                         StoredType dtype, WorkBudget& budget) {
  Quantization out;
  const auto* dialect =
      std::ranges::find_if(kDialects, [&](const Dialect& each) {
        return each.method == method ||
               (each.recognises != nullptr && each.recognises(section));
      });
  if (dialect == std::end(kDialects)) {
    RefuseWord(section, "quant_method", KnownMethods());
    return section.status();
  }
  out.checkpoint.method = dialect->method;
  TILEPLAN_RETURN_IF_ERROR(dialect->read(section, dtype, out, budget));
  // Beside `moe_quant_algo`, a list is of what that was not applied to. And
  // Quark has a list of its own.
  if (!(dialect->read == ReadFp8 && out.expert_format &&
        section.Has("moe_quant_algo")) &&
      dialect->read != ReadQuark)
    TILEPLAN_RETURN_IF_ERROR(ReadIgnored(section, out, budget));
  TILEPLAN_RETURN_IF_ERROR(section.status());
  return out;
}

}  // namespace

absl::StatusOr<Quantization> ReadQuantization(const ConfigReader& section,
                                              StoredType dtype,
                                              WorkBudget& budget) {
  return ReadDialect(Word(section, "quant_method"), section, dtype, budget);
}

absl::StatusOr<Quantization> ReadQuantizeFile(const ConfigReader& file,
                                              StoredType dtype,
                                              WorkBudget& budget) {
  std::string method = Word(file, "quant_method");
  // By the keys that AutoAWQ and AutoGPTQ write.
  if (method.empty() && (file.Has("w_bit") || file.Has("zero_point")))
    method = "awq";
  if (method.empty() && file.Has("bits")) method = "gptq";
  if (method != "awq" && method != "gptq")
    RefuseWord(file, "quant_method", "awq and gptq in this file");
  TILEPLAN_RETURN_IF_ERROR(file.status());
  TILEPLAN_ASSIGN_OR_RETURN(Quantization out,
                            ReadDialect(method, file, dtype, budget));
  out.checkpoint.is_unnamed = true;
  return out;
}

Quantization MakeQuantization(QuantizationOverride choice, StoredType dtype,
                              bool has_experts) {
  switch (choice) {
    case QuantizationOverride::kNone:
      return {};
    case QuantizationOverride::kFp8:
      return {.format = Fp8(Scaling::kTensor), .checkpoint = {"fp8"}};
    case QuantizationOverride::kFp8Block:
      return {.format = BlockFp8(kUsualBlock, kUsualBlock),
              .checkpoint = {"fp8"}};
    case QuantizationOverride::kMxfp4:
      if (!has_experts)
        return {.format = Mxfp4(StoredType::kMxfp4),
                .checkpoint = {"compressed-tensors"}};
      return {.expert_format = Mxfp4(dtype)};
    case QuantizationOverride::kInt4:
      return {.format = Format{StoredType::kInt4, dtype, Scaling::kGroup, 0,
                               kUsualBlock, /*zero_points=*/true},
              .checkpoint = {"awq"}};
  }
  __builtin_unreachable();
}

}  // namespace tileplan::llm
