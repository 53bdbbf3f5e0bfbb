#include "server/llm/engine/layout.h"

#include "absl/strings/str_cat.h"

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

}  // namespace tileplan::llm
