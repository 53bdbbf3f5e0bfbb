// A checkpoint's list of modules, such as those that stay in 16 bits.

#ifndef TILEPLAN_SERVER_LLM_QUANT_MODULE_LIST_H_
#define TILEPLAN_SERVER_LLM_QUANT_MODULE_LIST_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/base/work_budget.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace tileplan::llm {

// An entry is a name, a glob, or `re:` and a regular expression, which must
// match from the path's start.
//
// Names and globs are found by their first characters, so a long list of them
// costs little more than a short one. Expressions run on RE2, which never
// backtracks, and are paid for at their worst.
class ModuleList {
 public:
  enum class Match : uint8_t {
    // A name stands for any module with that run of dotted parts in its path,
    // so that `gate` is not `gate_proj`. A glob may be for a parent.
    kParts,
    // Either is for the whole path. A name below a layer's `experts` stands for
    // them all.
    kWhole,
  };

  ModuleList() = default;
  explicit ModuleList(Match match) : match_(match) {}

  // `rank` is what First gives for it. The error's field is empty.
  absl::Status Add(absl::string_view entry, WorkBudget& budget, int rank = 0);
  void AddName(absl::string_view name, int rank = 0);

  bool empty() const { return names_.empty() && patterns_.empty(); }
  bool is_whole() const { return match_ == Match::kWhole; }

  // The most work that First can take for this path.
  int64_t WorkOf(absl::string_view path) const;

  // The least rank of an entry that matches.
  std::optional<int> First(absl::string_view path) const;

 private:
  struct Pattern {
    int rank = 0;
    // What follows each star of a glob that has nothing but stars.
    std::vector<std::string> pieces;
    std::shared_ptr<const re2::RE2> expression;  // Of any other.
  };

  struct Bucket {
    std::vector<Pattern> patterns;
    int64_t size = 0;  // The steps that they take for each character.
  };

  // Of the patterns whose fixed start is the path's, with that start's length.
  std::vector<std::pair<size_t, const Bucket*>> BucketsFor(
      absl::string_view path) const;

  Match match_ = Match::kParts;
  std::map<std::string, int, std::less<>> names_;
  std::map<std::string, Bucket, std::less<>> patterns_;  // By that start.
  std::set<size_t> start_lengths_;
  size_t expression_count_ = 0;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_MODULE_LIST_H_
