#include "server/base/gzip.h"

#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tileplan {
namespace {

absl::Status TooLarge(int64_t max_bytes) {
  return absl::InvalidArgumentError(
      absl::StrCat("larger than the limit of ", max_bytes, " bytes"));
}

}  // namespace

UnpackedFile::UnpackedFile(const std::string& path, int64_t max_bytes)
    : file_(gzopen(path.c_str(), "rbe")), max_bytes_(max_bytes) {
  if (file_ == nullptr)
    status_ = absl::FailedPreconditionError(std::strerror(errno));
  // Packing never makes text larger, so this spares reading it.
  std::error_code error;
  if (const auto size = std::filesystem::file_size(path, error);
      !error && std::cmp_greater(size, max_bytes))
    status_ = TooLarge(max_bytes);
}

UnpackedFile::~UnpackedFile() { gzclose(file_); }

int64_t UnpackedFile::stored_bytes_read() const { return gzoffset(file_); }

UnpackedFile::int_type UnpackedFile::underflow() {
  if (!status_.ok()) return traits_type::eof();
  block_.resize(1 << 16);
  const int count = gzread(file_, block_.data(), block_.size());
  int code = Z_OK;
  if (count <= 0) gzerror(file_, &code);
  if (code == Z_ERRNO) {
    status_ = absl::FailedPreconditionError(std::strerror(errno));
  } else if (code != Z_OK) {
    status_ = absl::InvalidArgumentError("its gzip is damaged or cut short");
  } else if ((bytes_read_ += count) > max_bytes_) {
    status_ = TooLarge(max_bytes_);
  }
  if (count <= 0 || !status_.ok()) return traits_type::eof();
  setg(block_.data(), block_.data(), block_.data() + count);
  return traits_type::to_int_type(block_[0]);
}

std::string Gzipped(absl::string_view content) {
  constexpr int kWithGzipHeader = 16;
  z_stream stream = {};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
               MAX_WBITS + kWithGzipHeader, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(content.data()));
  stream.avail_in = content.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace tileplan
