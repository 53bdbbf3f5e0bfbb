#ifndef TILEPLAN_SERVER_BASE_LINES_H_
#define TILEPLAN_SERVER_BASE_LINES_H_

#include <cstdint>
#include <istream>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tileplan {

// Reads text of any length in bounded memory. A line may end in LF, CRLF or CR,
// and a byte-order mark is dropped.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = 1 << 16;

  explicit LineReader(std::istream& input) : input_(input) {}

  // False at the end, or if status() has gone bad.
  bool Next();

  absl::string_view line() const { return line_; }
  void DropPrefix(size_t size) { line_.erase(0, size); }
  int64_t number() const { return number_; }  // From 1.
  bool is_terminated() const { return is_terminated_; }
  // Whether line() is only the start of a longer one.
  bool is_too_long() const { return is_too_long_; }
  const absl::Status& status() const { return status_; }

 private:
  bool Refill();

  std::istream& input_;
  std::string block_;
  absl::string_view unread_;
  std::string line_;
  int64_t number_ = 0;
  int64_t bytes_read_ = 0;
  bool is_terminated_ = false;
  bool is_too_long_ = false;
  bool follows_cr_ = false;
  absl::Status status_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_LINES_H_
