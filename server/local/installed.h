// The engine that python3 on the PATH has. It is never imported.

#ifndef TILEPLAN_SERVER_LOCAL_INSTALLED_H_
#define TILEPLAN_SERVER_LOCAL_INSTALLED_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace tileplan::local {

// The folder of its package.
std::optional<std::string> FindEngine(absl::string_view package_name);

// As pip reports it. With `package_folder`, that of the engine there.
std::optional<std::string> FindEngineVersion(
    absl::string_view package_name, const std::string& package_folder = "");

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_INSTALLED_H_
