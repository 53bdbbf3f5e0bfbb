#include "server/llm/quant/module_list.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

// ModelOpt writes a few globs for each layer.
constexpr size_t kMaxPatterns = 2048;
constexpr size_t kMaxPatternBytes = 1024;
constexpr int64_t kPatternMemoryBytes = 64 << 10;

// In units of work, which take a fraction of a microsecond each.
constexpr int64_t kCompileWork = 1024;
constexpr int64_t kLookupWork = 8;
constexpr int64_t kStepsPerUnit = 32;

std::string GlobToExpression(absl::string_view glob) {
  return absl::StrReplaceAll(re2::RE2::QuoteMeta(std::string(glob)),
                             {{"\\*", ".*"},
                              {"\\?", "."},
                              {"\\[\\!", "[^"},
                              {"\\[", "["},
                              {"\\]", "]"},
                              {"\\-", "-"}}) +
         "(?:\\.|$)";
}

}  // namespace

absl::Status ModuleList::Add(absl::string_view entry, WorkBudget& budget) {
  absl::string_view text = entry;
  const bool is_expression = absl::ConsumePrefix(&text, "re:");
  const size_t wildcard = text.find_first_of("*?[");
  if (!is_expression && wildcard == absl::string_view::npos) {
    names_.emplace(absl::StripSuffix(text, "."));
    return absl::OkStatus();
  }
  if (patterns_.size() == kMaxPatterns || text.size() > kMaxPatternBytes) {
    return FieldError(
        Reason::kLimitExceeded, "",
        absl::StrCat("passes the limit of ", kMaxPatterns, " patterns of ",
                     kMaxPatternBytes, " bytes each; use fewer, shorter ones"));
  }
  TILEPLAN_RETURN_IF_ERROR(budget.Spend(
      kCompileWork, "compiling the quantisation's lists of modules"));
  re2::RE2::Options options(re2::RE2::Latin1);
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(kPatternMemoryBytes);
  auto expression = std::make_shared<const re2::RE2>(
      is_expression ? std::string(text) : GlobToExpression(text), options);
  if (!expression->ok()) {
    const std::string& error = expression->error();
    return InvalidField(
        "",
        absl::StrCat("is ", Quoted(entry), ", which RE2 cannot use (",
                     absl::CHexEscape(error.substr(0, error.find(':'))),
                     "); simplify it, with no lookaround or backreference"));
  }
  patterns_.push_back(
      {std::string(text.substr(0, is_expression ? 0 : wildcard)),
       std::move(expression)});
  return absl::OkStatus();
}

bool ModuleList::HasNameIn(absl::string_view path) const {
  const auto part_end = [&](size_t from) {
    return std::min(path.find('.', from), path.size());
  };
  for (size_t start = 0; start < path.size(); start = part_end(start) + 1) {
    for (size_t last = start; last < path.size(); last = part_end(last) + 1) {
      if (names_.contains(path.substr(start, part_end(last) - start))) {
        return true;
      }
    }
  }
  return false;
}

int64_t ModuleList::WorkOf(absl::string_view path) const {
  if (empty()) return 0;
  int64_t steps = std::ssize(patterns_);
  for (const auto& [prefix, expression] : patterns_) {
    if (absl::StartsWith(path, prefix))
      steps += expression->ProgramSize() * std::ssize(path);
  }
  return kLookupWork + steps / kStepsPerUnit;
}

bool ModuleList::Contains(absl::string_view path) const {
  return (!names_.empty() && HasNameIn(path)) ||
         std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
           return absl::StartsWith(path, pattern.prefix) &&
                  pattern.expression->Match({path.data(), path.size()}, 0,
                                            path.size(), re2::RE2::ANCHOR_START,
                                            nullptr, 0);
         });
}

}  // namespace tileplan::llm
