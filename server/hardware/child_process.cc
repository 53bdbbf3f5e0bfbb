#include "server/hardware/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace tileplan {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxOutputBytes = 1 << 20;
constexpr std::chrono::milliseconds kPollInterval(5);
constexpr std::chrono::milliseconds kTimeToDie(200);

absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command,
                            int output_fd) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY,
                                   0);
  // A child that outlives us must not keep our port or our socket's lock.
  // One by one, since glibc before 2.34 cannot close a range.
  std::error_code no_proc;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/fd", no_proc)) {
    if (const int fd = std::atoi(entry.path().filename().c_str());
        fd > STDERR_FILENO)
      posix_spawn_file_actions_addclose(&files, fd);
  }

  // A group of its own lets one signal reach whatever it starts.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none_blocked;
  sigemptyset(&none_blocked);
  posix_spawnattr_setsigmask(&attributes, &none_blocked);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) {
    argv.push_back(const_cast<char*>(word.c_str()));
  }
  argv.push_back(nullptr);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return pid;
  return absl::UnavailableError(
      absl::StrCat("could not run ", command[0], ": ", std::strerror(error)));
}

// Appends what is waiting on `fd`, and otherwise lets a poll interval pass.
// Returns whether there was anything.
bool ReadSome(int fd, std::string& output) {
  pollfd waiting = {.fd = fd, .events = POLLIN};
  if (poll(&waiting, 1, kPollInterval.count()) <= 0) return false;
  char buffer[1 << 16];
  const ssize_t bytes = read(fd, buffer, sizeof(buffer));
  if (bytes > 0) {
    output.append(buffer, bytes);
  } else {
    std::this_thread::sleep_for(kPollInterval);
  }
  return bytes > 0;
}

// Returns whether the child was reaped.
bool Kill(pid_t pid) {
  kill(-pid, SIGKILL);
  const Clock::time_point deadline = Clock::now() + kTimeToDie;
  while (waitpid(pid, nullptr, WNOHANG) == 0) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(kPollInterval);
  }
  return true;
}

absl::StatusOr<std::string> Verdict(int wait_status, std::string output) {
  if (WIFSIGNALED(wait_status)) {
    return absl::InternalError(
        absl::StrCat("crashed: ", strsignal(WTERMSIG(wait_status))));
  }
  if (WEXITSTATUS(wait_status) != 0) {
    return absl::InternalError(
        absl::StrCat("exited with status ", WEXITSTATUS(wait_status)));
  }
  return output;
}

}  // namespace

ChildResult RunChild(const std::vector<std::string>& command,
                     absl::Duration timeout,
                     const std::function<bool()>& gives_up) {
  int pipe_ends[2];
  if (pipe2(pipe_ends, O_CLOEXEC) != 0) {
    return {absl::UnavailableError(std::strerror(errno))};
  }
  const absl::Cleanup close_pipe = [&] { close(pipe_ends[0]); };
  const absl::StatusOr<pid_t> pid = Spawn(command, pipe_ends[1]);
  close(pipe_ends[1]);
  if (!pid.ok()) return {pid.status()};

  const Clock::time_point deadline =
      Clock::now() + absl::ToChronoMilliseconds(timeout);
  std::string output;
  int wait_status = 0;
  bool exited = false;
  while (true) {
    const bool more = ReadSome(pipe_ends[0], output);
    if (exited && !more) return {Verdict(wait_status, std::move(output))};
    exited = exited || waitpid(*pid, &wait_status, WNOHANG) != 0;

    absl::Status failure;
    if (output.size() > kMaxOutputBytes) {
      failure = absl::InternalError(
          absl::StrCat("printed more than ", kMaxOutputBytes, " bytes"));
    } else if (gives_up && gives_up()) {
      failure = absl::CancelledError("was stopped");
    } else if (Clock::now() > deadline) {
      failure = absl::DeadlineExceededError(
          absl::StrCat("gave no answer in ", absl::FormatDuration(timeout)));
    }
    if (!failure.ok()) return {failure, /*stuck=*/!exited && !Kill(*pid)};
  }
}

}  // namespace tileplan
