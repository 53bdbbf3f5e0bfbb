#include "server/local/output.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/local/drafts.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

struct Destination {
  fs::path path;  // Past any links.
  fs::file_type type;
  bool is_stream;
};

// /dev/stdout leads there, and names an open file that must stay the same one.
bool IsInProc(const fs::path& link) {
  struct statfs system = {};
  return statfs(link.parent_path().c_str(), &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

absl::StatusOr<Destination> DestinationOf(const std::string& given) {
  std::error_code error;
  const fs::file_type type = fs::status(given, error).type();
  if (type == fs::file_type::none) return CannotWrite(given, error.message());
  if (type == fs::file_type::directory)
    return CannotWrite(given, "it is a folder");
  if (type == fs::file_type::block || type == fs::file_type::socket)
    return CannotWrite(given, "it is a disk or a socket");
  fs::path path = fs::absolute(given, error);
  while (fs::is_symlink(path, error)) {
    if (IsInProc(path)) return Destination{path, type, true};
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return Destination{
      path, type,
      type == fs::file_type::fifo || type == fs::file_type::character};
}

absl::Status CheckFile(const Output& output, const Destination& to) {
  if (access((to.path.parent_path() / "").c_str(), W_OK) != 0)
    return CannotWrite(output.path, std::strerror(errno));
  if (to.type == fs::file_type::not_found || output.force)
    return absl::OkStatus();
  std::error_code ignored;
  std::string loss =
      fs::is_empty(to.path, ignored) ? "" : output.guard(to.path);
  if (loss.empty() && access(to.path.c_str(), W_OK) != 0)
    loss = "it is read-only";
  if (loss.empty()) return absl::OkStatus();
  return CannotWrite(
      output.path,
      absl::StrCat(loss, "; name another file, or replace it with --force"));
}

absl::Status WriteStream(const std::string& path, absl::string_view content) {
  // Without O_NONBLOCK, a pipe that nobody reads would be waited on for ever.
  const int fd = open(path.c_str(),
                      O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (fd < 0)
    return CannotWrite(
        path, errno == ENXIO ? "nothing is reading it" : std::strerror(errno));
  const absl::Cleanup close_stream = [fd] { close(fd); };
  std::fflush(stdout);  // It may be the same stream.
  if (fcntl(fd, F_SETFL, O_APPEND) == 0 && WriteAll(fd, content))
    return absl::OkStatus();
  return CannotWrite(path, std::strerror(errno));
}

}  // namespace

absl::Status Output::Check() const {
  TILEPLAN_ASSIGN_OR_RETURN(const Destination to, DestinationOf(path));
  return to.is_stream ? absl::OkStatus() : CheckFile(*this, to);
}

absl::Status Output::Write(absl::string_view content) const {
  TILEPLAN_ASSIGN_OR_RETURN(const Destination to, DestinationOf(path));
  if (to.is_stream) return WriteStream(path, content);
  TILEPLAN_ASSIGN_OR_RETURN(const auto drafts,
                            Drafts::Lock(to.path.parent_path()));
  TILEPLAN_RETURN_IF_ERROR(Check());
  TILEPLAN_RETURN_IF_ERROR(drafts->Add(to.path, content));
  return drafts->Commit();
}

}  // namespace tileplan::local
