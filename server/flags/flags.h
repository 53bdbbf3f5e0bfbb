// Flags that the server and the command share.

#ifndef TILEPLAN_SERVER_FLAGS_FLAGS_H_
#define TILEPLAN_SERVER_FLAGS_FLAGS_H_

#include <algorithm>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace tileplan {

// Unlike CLI::Range, refuses "nan".
inline CLI::Validator SecondsUpTo(int most) {
  const auto check = [most](const std::string& text) {
    double seconds = 0;
    if (absl::SimpleAtod(text, &seconds) && seconds > 0 && seconds <= most)
      return std::string();
    return absl::StrCat("give a number of seconds above 0, and at most ", most);
  };
  return {check, ""};
}

// Adds --device and --device-file.
// After parsing, at most one of `name` and `path` is set. A flag beats the
// other one's variable, and between the variables the file wins.
inline void AddDeviceFlags(CLI::App& app, std::string& name, std::string& path,
                           const std::string& purpose) {
  const CLI::Option* name_flag =
      app.add_option("--device", name, "A profile " + purpose)
          ->envname("TILEPLAN_DEVICE");
  const CLI::Option* path_flag =
      app.add_option("--device-file", path, "The same, for a device as JSON")
          ->envname("TILEPLAN_DEVICE_FILE");
  app.final_callback([&app, &name, &path, name_flag, path_flag] {
    const bool typed_name =
        std::ranges::count(app.parse_order(), name_flag) > 0;
    if (typed_name && std::ranges::count(app.parse_order(), path_flag) > 0) {
      throw CLI::ExcludesError("--device", "--device-file");
    }
    if (typed_name) path.clear();
    if (!path.empty()) name.clear();
  });
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_FLAGS_FLAGS_H_
