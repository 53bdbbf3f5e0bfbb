#include "server/llm/engine/layout.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tileplan::llm {

std::string ToString(const Layout& layout) {
  std::string text = absl::StrCat("tp ", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1) {
    absl::StrAppend(&text, ", pp ", layout.pipeline_parallel);
  }
  if (layout.data_parallel > 1) {
    absl::StrAppend(
        &text, layout.data_parallel_attention ? ", attention dp " : ", dp ",
        layout.data_parallel);
  }
  if (layout.expert_parallel) absl::StrAppend(&text, ", EP");
  if (layout.expert_parallel && layout.expert_parallel_size > 0) {
    absl::StrAppend(&text, " ", layout.expert_parallel_size);
  }
  return text;
}

std::optional<Layout> ParseLayoutText(absl::string_view text) {
  std::string rest = absl::AsciiStrToLower(text);
  std::erase_if(rest, [](char c) { return c == ' ' || c == '='; });
  Layout layout;
  for (absl::string_view part : absl::StrSplit(rest, ',')) {
    int64_t* size = nullptr;
    if (absl::ConsumePrefix(&part, "tp")) {
      size = &layout.tensor_parallel;
    } else if (absl::ConsumePrefix(&part, "pp")) {
      size = &layout.pipeline_parallel;
    } else if (absl::ConsumePrefix(&part, "dp")) {
      size = &layout.data_parallel;
    } else if (absl::ConsumePrefix(&part, "attentiondp")) {
      size = &layout.data_parallel;
      layout.data_parallel_attention = true;
    } else if (absl::ConsumePrefix(&part, "ep")) {
      layout.expert_parallel = true;
      if (part.empty()) continue;
      size = &layout.expert_parallel_size;
    }
    if (size == nullptr || !absl::SimpleAtoi(part, size) || *size < 1 ||
        *size > kMaxGpus)
      return std::nullopt;
  }
  return layout;
}

}  // namespace tileplan::llm
