#ifndef TILEPLAN_SERVER_BASE_GZIP_H_
#define TILEPLAN_SERVER_BASE_GZIP_H_

#include <cstdint>
#include <istream>
#include <streambuf>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

struct gzFile_s;

namespace tileplan {

// A stream over a file, which is unpacked if it is in gzip. Trouble ends the
// stream early, so look at status() before trusting what was read.
class UnpackedFile final : private std::streambuf {
 public:
  // `max_bytes` is of the unpacked content.
  explicit UnpackedFile(const std::string& path, int64_t max_bytes = INT64_MAX);
  UnpackedFile(const UnpackedFile&) = delete;
  UnpackedFile& operator=(const UnpackedFile&) = delete;
  ~UnpackedFile() override;

  std::istream& stream() { return stream_; }

  // FAILED_PRECONDITION if the system is at fault, and not the content.
  const absl::Status& status() const { return status_; }

  // Of the file as it is stored.
  int64_t stored_bytes_read() const;

 private:
  int_type underflow() override;

  gzFile_s* file_;
  const int64_t max_bytes_;
  int64_t bytes_read_ = 0;
  std::vector<char> block_;
  absl::Status status_;
  std::istream stream_{this};
};

std::string Gzipped(absl::string_view content);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_GZIP_H_
