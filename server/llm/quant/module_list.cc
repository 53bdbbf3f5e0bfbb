#include "server/llm/quant/module_list.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

constexpr size_t kMaxExpressions = 2048;
constexpr size_t kMaxPatternBytes = 1024;
constexpr int64_t kPatternMemoryBytes = 64 << 10;

// In units of work, which take a fraction of a microsecond each.
constexpr int64_t kCompileWork = 1024;
constexpr int64_t kLookupWork = 8;
constexpr int64_t kStepsPerUnit = 32;

std::string GlobToExpression(absl::string_view glob, bool is_whole) {
  return absl::StrReplaceAll(re2::RE2::QuoteMeta(std::string(glob)),
                             {{"\\*", ".*"},
                              {"\\?", "."},
                              {"\\[\\!", "[^"},
                              {"\\[", "["},
                              {"\\]", "]"},
                              {"\\-", "-"}}) +
         (is_whole ? "$" : "(?:\\.|$)");
}

// `rest` is the path from the glob's first star on.
bool MatchesPieces(const std::vector<std::string>& pieces,
                   absl::string_view rest, bool is_whole) {
  for (size_t i = 0; i + 1 < pieces.size(); ++i) {
    const size_t place = rest.find(pieces[i]);
    if (place == absl::string_view::npos) return false;
    rest.remove_prefix(place + pieces[i].size());
  }
  return absl::EndsWith(rest, pieces.back()) ||
         (!is_whole && absl::StrContains(rest, pieces.back() + "."));
}

absl::StatusOr<std::shared_ptr<const re2::RE2>> Compile(
    absl::string_view entry, const std::string& text) {
  re2::RE2::Options options(re2::RE2::Latin1);
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(kPatternMemoryBytes);
  auto expression = std::make_shared<const re2::RE2>(text, options);
  if (expression->ok()) return expression;
  const std::string& error = expression->error();
  return InvalidField(
      "", absl::StrCat("is ", Quoted(entry), ", which RE2 cannot use (",
                       absl::CHexEscape(error.substr(0, error.find(':'))),
                       "); simplify it, with no lookaround or backreference"));
}

}  // namespace

void ModuleList::AddName(absl::string_view name, int rank) {
  constexpr absl::string_view kExperts = ".experts.";
  if (const size_t place = name.find(kExperts);
      is_whole() && place != absl::string_view::npos)
    name = name.substr(0, place + kExperts.size());
  int& known = names_.emplace(absl::StripSuffix(name, "."), rank).first->second;
  known = std::min(known, rank);
}

absl::Status ModuleList::Add(absl::string_view entry, WorkBudget& budget,
                             int rank) {
  absl::string_view text = entry;
  const bool is_expression = absl::ConsumePrefix(&text, "re:");
  const size_t start_length = is_expression ? 0 : text.find_first_of("*?[");
  if (start_length == absl::string_view::npos) {
    AddName(text, rank);
    return absl::OkStatus();
  }
  const bool is_compiled =
      is_expression || text.find_first_of("?[") != absl::string_view::npos;
  if (text.size() > kMaxPatternBytes ||
      (is_compiled && ++expression_count_ > kMaxExpressions)) {
    return FieldError(
        Reason::kLimitExceeded, "",
        absl::StrCat("passes the limit of ", kMaxExpressions,
                     " expressions, or of ", kMaxPatternBytes,
                     " bytes in a pattern; use fewer, shorter ones"));
  }
  Pattern pattern = {rank};
  if (is_compiled) {
    TILEPLAN_RETURN_IF_ERROR(budget.Spend(
        kCompileWork, "compiling the quantisation's lists of modules"));
    TILEPLAN_ASSIGN_OR_RETURN(
        pattern.expression,
        Compile(entry, is_expression ? std::string(text)
                                     : GlobToExpression(text, is_whole())));
  } else {
    pattern.pieces = absl::StrSplit(text.substr(start_length + 1), '*');
  }
  Bucket& bucket = patterns_[std::string(text.substr(0, start_length))];
  bucket.size += is_compiled ? pattern.expression->ProgramSize()
                             : std::ssize(pattern.pieces);
  bucket.patterns.push_back(std::move(pattern));
  start_lengths_.insert(start_length);
  return absl::OkStatus();
}

std::vector<std::pair<size_t, const ModuleList::Bucket*>>
ModuleList::BucketsFor(absl::string_view path) const {
  std::vector<std::pair<size_t, const Bucket*>> buckets;
  for (const size_t length : start_lengths_) {
    if (length > path.size()) break;
    if (const auto found = patterns_.find(path.substr(0, length));
        found != patterns_.end())
      buckets.emplace_back(length, &found->second);
  }
  return buckets;
}

int64_t ModuleList::WorkOf(absl::string_view path) const {
  if (empty()) return 0;
  int64_t steps = 0;
  for (const auto& [length, bucket] : BucketsFor(path))
    steps += bucket->size * std::ssize(path);
  return kLookupWork + std::min(std::ssize(start_lengths_), std::ssize(path)) +
         steps / kStepsPerUnit;
}

std::optional<int> ModuleList::First(absl::string_view path) const {
  std::optional<int> first;
  const auto look_up = [&](absl::string_view name) {
    if (const auto found = names_.find(name); found != names_.end())
      first = std::min(found->second, first.value_or(found->second));
  };
  const auto part_end = [&](size_t from) {
    return std::min(path.find('.', from), path.size());
  };
  if (is_whole()) {
    look_up(path);
  } else if (!names_.empty()) {
    for (size_t start = 0; start < path.size(); start = part_end(start) + 1) {
      for (size_t last = start; last < path.size(); last = part_end(last) + 1)
        look_up(path.substr(start, part_end(last) - start));
    }
  }
  for (const auto& [length, bucket] : BucketsFor(path)) {
    for (const auto& [rank, pieces, expression] : bucket->patterns) {
      if (first && *first <= rank) continue;
      if (expression == nullptr
              ? MatchesPieces(pieces, path.substr(length), is_whole())
              : expression->Match({path.data(), path.size()}, 0, path.size(),
                                  re2::RE2::ANCHOR_START, nullptr, 0))
        first = rank;
    }
  }
  return first;
}

}  // namespace tileplan::llm
