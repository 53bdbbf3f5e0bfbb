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

// The API would take a 0 to mean that the flag was not given.
template <typename Integer>
CLI::Option* AddCount(CLI::App& app, const std::string& name, Integer& target,
                      const std::string& help) {
  return AddInteger<Integer>(app, name, target, help)
      ->check([](const std::string& text) {
        Integer value = 0;
        const bool is_zero = absl::SimpleAtoi(text, &value) && value == 0;
        return std::string(is_zero ? "give 1 or more" : "");
      });
}

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_INTEGER_OPTION_H_
