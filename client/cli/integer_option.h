#ifndef TILEPLAN_CLIENT_CLI_INTEGER_OPTION_H_
#define TILEPLAN_CLIENT_CLI_INTEGER_OPTION_H_

#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"

namespace tileplan::cli {

// CLI11 would read 010 as octal, and wrap a number that does not fit.
template <typename Integer, typename Target>
CLI::Option* AddInteger(CLI::App& app, const std::string& name, Target& target,
                        const std::string& help) {
  const auto parse = [&target, name](const std::string& text) {
    Integer value = 0;
    if (!absl::SimpleAtoi(text, &value)) throw CLI::ConversionError(text, name);
    target = value;
  };
  return app.add_option_function<std::string>(name, parse, help)
      ->type_name("INT");
}

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_INTEGER_OPTION_H_
