// A checkpoint's list of modules, such as those that stay in 16 bits.

#ifndef TILEPLAN_SERVER_LLM_QUANT_MODULE_LIST_H_
#define TILEPLAN_SERVER_LLM_QUANT_MODULE_LIST_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/base/work_budget.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace tileplan::llm {

// An entry is one of:
// - a name, which stands for any module with that run of dotted parts in its
//   path, so that `gate` is not `gate_proj`;
// - a glob, for a whole path or for a parent's;
// - `re:` and a regular expression, which must match from the path's start.
//
// Patterns run on RE2, which never backtracks, and are paid for at their worst.
class ModuleList {
 public:
  // The error's field is empty.
  absl::Status Add(absl::string_view entry, WorkBudget& budget);

  bool empty() const { return names_.empty() && patterns_.empty(); }

  // The most work that Contains can take for this path.
  int64_t WorkOf(absl::string_view path) const;

  bool Contains(absl::string_view path) const;

 private:
  struct Pattern {
    std::string prefix;  // Of every match.
    std::shared_ptr<const re2::RE2> expression;
  };

  bool HasNameIn(absl::string_view path) const;

  std::set<std::string, std::less<>> names_;
  std::vector<Pattern> patterns_;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_MODULE_LIST_H_
