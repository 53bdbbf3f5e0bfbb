#include "server/base/lines.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace tileplan {

bool LineReader::Refill() {
  block_.resize(kMaxLineBytes);
  block_.resize(input_.read(block_.data(), std::ssize(block_)).gcount());
  if (input_.fail() && !input_.eof())
    status_ = absl::InvalidArgumentError(std::strerror(errno));
  unread_ = block_;
  if (bytes_read_ == 0) {
    if (absl::StrContains(unread_.substr(0, 64), '\0')) {
      status_ = absl::InvalidArgumentError(
          "not text in UTF-8; if it is UTF-16 or a workbook, save it as CSV in "
          "UTF-8");
    }
  }
  bytes_read_ += std::ssize(block_);
  return status_.ok() && !unread_.empty();
}

bool LineReader::Next() {
  line_.clear();
  is_terminated_ = is_too_long_ = false;
  while (!is_terminated_ && status_.ok() && (!unread_.empty() || Refill())) {
    if (std::exchange(follows_cr_, false) &&
        absl::ConsumePrefix(&unread_, "\n"))
      continue;
    const size_t length =
        std::ranges::find_if(unread_,
                             [](char c) { return c == '\n' || c == '\r'; }) -
        unread_.begin();
    is_too_long_ |= line_.size() + length > kMaxLineBytes;
    line_.append(unread_.data(),
                 std::min(length, kMaxLineBytes - line_.size()));
    is_terminated_ = length < unread_.size();
    follows_cr_ = is_terminated_ && unread_[length] == '\r';
    unread_.remove_prefix(length + (is_terminated_ ? 1 : 0));
  }
  // Files that were joined have one each.
  if (absl::StartsWith(line_, "\xEF\xBB\xBF")) line_.erase(0, 3);
  if (!status_.ok() || (!is_terminated_ && line_.empty())) return false;
  ++number_;
  return true;
}

}  // namespace tileplan
