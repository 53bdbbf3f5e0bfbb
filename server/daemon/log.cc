#include "server/daemon/log.h"

#include <cstdio>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "nlohmann/json.hpp"

namespace tileplan {

void Log(LogLevel level, absl::string_view message,
         std::initializer_list<LogField> fields) {
  using Json = nlohmann::ordered_json;
  constexpr const char* kLevelNames[] = {"info", "warning", "error"};
  Json line = {{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(),
                                         absl::UTCTimeZone())},
               {"level", kLevelNames[static_cast<int>(level)]},
               {"message", std::string(message)}};
  for (const LogField& field : fields) {
    std::visit([&](const auto& value) { line[field.first] = value; },
               field.second);
  }
  const std::string text = line.dump(-1, ' ', /*ensure_ascii=*/true,
                                     Json::error_handler_t::replace) +
                           "\n";
  std::fputs(text.c_str(), stderr);
}

}  // namespace tileplan
