#ifndef TILEPLAN_SERVER_BASE_JSON_BLANKS_H_
#define TILEPLAN_SERVER_BASE_JSON_BLANKS_H_

#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"

namespace tileplan {

// Far more than any writer of JSON leaves between two values.
inline constexpr int64_t kMaxJsonBlanks = 1 << 20;

// The most line breaks and tabs with no string or number between them. On an
// error nlohmann::json quotes all since the last of those two, spells each such
// byte as <U+000A>, and copies the result: 34 bytes of memory for each.
inline int64_t MostJsonBlanks(absl::string_view text) {
  int64_t most = 0;
  int64_t count = 0;
  for (const unsigned char c : text) {
    if (c == '"' || absl::ascii_isdigit(c)) count = 0;
    if (c < ' ' && ++count > most) most = count;
  }
  return most;
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_JSON_BLANKS_H_
