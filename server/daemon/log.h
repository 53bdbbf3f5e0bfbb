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

// Thread-safe. `message` is a fixed phrase; whatever varies goes in `fields`.
void Log(LogLevel level, absl::string_view message,
         std::initializer_list<LogField> fields = {});

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_LOG_H_
