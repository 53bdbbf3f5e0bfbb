// Logs to standard error, one JSON object to a line.

#ifndef TILEPLAN_SERVER_DAEMON_LOG_H_
#define TILEPLAN_SERVER_DAEMON_LOG_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/string_view.h"

namespace tileplan {

enum class LogLevel : uint8_t { kInfo, kWarning, kError };

using LogField = std::pair<const char*, std::variant<std::string, int64_t>>;

// Thread-safe, and never waits for the reader: a line that finds the queue full
// is dropped and counted. `message` is a fixed phrase; whatever varies goes in
// `fields`.
void Log(LogLevel level, absl::string_view message,
         std::initializer_list<LogField> fields = {});

int64_t DroppedLogLineCount();

// Before exiting. It gives up as soon as the reader takes nothing.
void FlushLog();

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_LOG_H_
