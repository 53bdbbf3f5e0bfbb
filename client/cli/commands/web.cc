// `tileplan web`: a server for this machine alone, for as long as the command
// runs.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/parse.h"
#include "nlohmann/json.hpp"
#include "server/base/error.h"
#include "server/hardware/discovery.h"

namespace tileplan::cli {
namespace {

// The same each time, so that a bookmark works. It leaves 7471 to a real
// server.
constexpr int32_t kUsualPort = 7472;

// They are meant for another server, or are set again by flags.
constexpr const char* kDroppedVariables[] = {
    "TILEPLAN_DEVICE",    "TILEPLAN_DEVICE_FILE",   "TILEPLAN_DRAIN_DELAY_S",
    "TILEPLAN_HTTP_API",  "TILEPLAN_REQUIRE_GPU",   "TILEPLAN_SOCKET_MODE",
    "TILEPLAN_TLS_CERT",  "TILEPLAN_TLS_CLIENT_CA", "TILEPLAN_TLS_KEY",
    "TILEPLAN_TOKEN_FILE"};

std::atomic<pid_t> web_server_pid = 0;

void PassOn(int signal) {
  if (const pid_t pid = web_server_pid; pid > 0) kill(pid, signal);
}

// Returns the end of a pipe that has its log.
absl::StatusOr<int> SpawnServer(std::vector<std::string> words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  int log[2] = {};
  if (pipe2(log, O_CLOEXEC) != 0)
    return absl::InternalError(std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log[1], STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments[0], &actions, nullptr,
                                arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(log[1]);
  web_server_pid = pid;
  if (error == 0) return log[0];
  close(log[0]);
  return absl::FailedPreconditionError(
      absl::StrCat("cannot run ", words[0], ": ", std::strerror(error)));
}

absl::Status Serve(std::vector<std::string> words, int32_t port) {
  words.push_back(absl::StrCat("--http-listen=127.0.0.1:", port));
  TILEPLAN_ASSIGN_OR_RETURN(const int log, SpawnServer(std::move(words)));
  std::string failure = "the server stopped unasked";
  FILE* lines = fdopen(log, "r");
  for (char line[1 << 16]; std::fgets(line, sizeof(line), lines) != nullptr;) {
    const auto entry =
        nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    const std::string message =
        entry.is_object() ? entry.value("message", "") : "";
    if (message == "listening") {
      absl::PrintF("The page is at http://%s/\nPress Ctrl-C to stop.\n",
                   entry.value("http_address", ""));
      std::fflush(stdout);
    } else if (message == "cannot start") {
      failure = entry.value("error", "");
    } else if (!entry.is_object() || entry.value("level", "") != "info") {
      absl::FPrintF(stderr, "%s", line);
    }
  }
  std::fclose(lines);
  int status = 0;
  waitpid(web_server_pid.exchange(0), &status, 0);
  if (status == 0) return absl::OkStatus();
  if (!absl::StrContains(failure, "already in use"))
    return absl::FailedPreconditionError(failure);
  return absl::AlreadyExistsError(absl::StrCat(
      "port ", port, " is in use; give another --port, or 0 for any"));
}

}  // namespace

absl::Status RunWeb(const CommonFlags& common, const WebFlags& flags) {
  const int32_t port = flags.port.value_or(kUsualPort);
  if (port < 0 || port > 65535)
    return UsageError("--port", absl::StrCat(port), "a number from 0 to 65535");
  std::vector<std::string> words = {std::filesystem::path(DefaultProbePath())
                                        .replace_filename("tileplan-server"),
                                    "--listen=127.0.0.1:0",
                                    "--drain-timeout-s=0",
                                    absl::StrCat("--parent-pid=", getpid())};
  if (!flags.device_name.empty())
    words.push_back("--device=" + flags.device_name);
  if (!flags.device_file.empty())
    words.push_back("--device-file=" + flags.device_file);
  if (!common.calibration.empty())
    words.push_back("--calibration=" + common.calibration);
  for (const char* variable : kDroppedVariables) unsetenv(variable);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, PassOn);
  const absl::Status status = Serve(words, port);
  return absl::IsAlreadyExists(status) && !flags.port ? Serve(words, 0)
                                                      : status;
}

}  // namespace tileplan::cli
