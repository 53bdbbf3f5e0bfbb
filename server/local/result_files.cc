#include "server/local/result_files.h"

#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/llm/timing/user_runs.h"

namespace tileplan::local {
namespace {

constexpr int64_t kMaxResultFileBytes = int64_t{1} << 30;

// Takes the object that `text` starts with. Python's Infinity keeps a JSON
// parser from the job.
absl::StatusOr<std::string> TakeResult(absl::string_view& text) {
  std::string kept;
  int64_t object_depth = 0;
  int64_t list_depth = 0;
  bool in_string = false;
  bool is_escaped = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (!in_string && c == ']') --list_depth;
    if (list_depth <= 0) kept += c;
    if (c == '"' && !is_escaped) in_string = !in_string;
    is_escaped = c == '\\' && !is_escaped;
    if (in_string) continue;
    if (c == '[') ++list_depth;
    if (c == '{') ++object_depth;
    if (c == '}' && --object_depth == 0) {
      text.remove_prefix(i + 1);
      return kept;
    }
  }
  return absl::InvalidArgumentError(
      "it ends within a result, as a truncated file does");
}

absl::StatusOr<std::vector<std::string>> SplitResults(absl::string_view text) {
  if (absl::StartsWith(text, "\xff\xfe") || absl::StartsWith(text, "\xfe\xff"))
    return absl::InvalidArgumentError("it is in UTF-16; save it as UTF-8");
  std::vector<std::string> results;
  // Files get joined, or gathered into one list.
  for (size_t start = 0;
       (start = text.find_first_not_of(" \t\r\n,[]\xef\xbb\xbf")) !=
       absl::string_view::npos;) {
    text.remove_prefix(start);
    if (text[0] != '{') {
      return absl::InvalidArgumentError(
          absl::StrCat("it has ", Quoted(text.substr(0, 40)),
                       " where a JSON object should start; give the file that "
                       "the benchmark saved, and not what it printed"));
    }
    if (std::ssize(results) == llm::kMaxRuns)
      return absl::InvalidArgumentError(
          absl::StrCat("it has more than ", llm::kMaxRuns, " results"));
    TILEPLAN_ASSIGN_OR_RETURN(results.emplace_back(), TakeResult(text));
  }
  if (results.empty()) return absl::InvalidArgumentError("it holds no result");
  return results;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadResultFile(
    const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxResultFileBytes);
  absl::StatusOr<std::vector<std::string>> results =
      text.ok() ? SplitResults(*text) : text.status();
  if (results.ok()) return results;
  return InFile("cannot read", path, results.status());
}

}  // namespace tileplan::local
