// AWQ and GPTQ: packed integer weights, with 16-bit activations.

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"
#include "server/llm/quant/dialects/dialects.h"
#include "server/llm/quant/dialects/fields.h"

namespace tileplan::llm {
namespace {

// GPTQModel's rules for single modules: "-:" and a pattern leaves them out.
absl::Status ReadGptqRules(const ConfigReader& section, Quantization& out,
                           WorkBudget& budget) {
  const std::optional<ConfigReader> rules = section.Section("dynamic");
  if (!rules) return absl::OkStatus();
  for (const std::string& key : rules->Keys()) {
    absl::string_view pattern = key;
    if (!absl::ConsumePrefix(&pattern, "-:")) {
      rules->Refuse(key,
                    "gives modules a scheme of their own, which tileplan "
                    "cannot follow; override the quantisation");
    }
    TILEPLAN_RETURN_IF_ERROR(AddEntry(*rules, key, absl::StrCat("re:", pattern),
                                      out.ignored, budget));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadAwq(const ConfigReader& section, StoredType dtype,
                     Quantization& out, WorkBudget& /*budget*/) {
  out.format = ReadIntegers(section, section.FirstOf({"w_bit", "bits"}),
                            kUsualBlock, dtype);
  out.format->zero_points = section.Flag("zero_point").value_or(true);
  return absl::OkStatus();
}

absl::Status ReadGptq(const ConfigReader& section, StoredType dtype,
                      Quantization& out, WorkBudget& budget) {
  out.format = ReadIntegers(section, "bits", kUsualBlock, dtype);
  out.format->zero_points = !section.Flag("sym").value_or(true);
  // With one group in a row there is nothing to reorder.
  out.checkpoint.reorders_groups = section.Flag("desc_act").value_or(false) &&
                                   out.format->scaling == Scaling::kGroup;
  return ReadGptqRules(section, out, budget);
}

}  // namespace tileplan::llm
