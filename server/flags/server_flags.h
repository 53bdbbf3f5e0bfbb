// Flags of the server. The library that runs in a caller's process reads the
// variables of those that bear on an answer.

#ifndef TILEPLAN_SERVER_FLAGS_SERVER_FLAGS_H_
#define TILEPLAN_SERVER_FLAGS_SERVER_FLAGS_H_

#include <cstdint>
#include <functional>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "server/flags/flags.h"
#include "server/flags/planning_options.h"
#include "server/rpc/limits.h"

namespace tileplan {

// Adds flags, each with the variable of its name. Values are checked here and
// not by CLI11's validators, under which some releases ignore a bad variable.
class ServerFlags {
 public:
  explicit ServerFlags(CLI::App& app) : app_(app) {}

  void Group(const std::string& title) { app_.option_defaults()->group(title); }

  // `parse` returns false unless the text is what is `wanted`.
  CLI::Option* Add(const std::string& name, const std::string& help,
                   const std::string& wanted,
                   const std::function<bool(const std::string&)>& parse) {
    const auto check = [=](const std::string& text) {
      if (parse(text)) return;
      throw CLI::ValidationError(absl::StrCat("--", name, " (",
                                              VariableOf(name), ") is \"", text,
                                              "\"; give ", wanted));
    };
    return app_.add_option_function<std::string>("--" + name, check, help)
        ->envname(VariableOf(name));
  }

  void Text(const std::string& name, std::string& value,
            const std::string& help) {
    app_.add_option("--" + name, value, help)
        ->envname(VariableOf(name))
        ->capture_default_str();
  }

  // An empty path, as from a shell variable that is not set, must not turn a
  // protection off.
  void File(const std::string& name, std::string& path,
            const std::string& help) {
    Add(name, help, "a file's path", [&path](const std::string& text) {
      path = text;
      return !text.empty();
    })->type_name("FILE");
  }

  void Integer(const std::string& name, int64_t& value, int64_t least,
               int64_t most, const std::string& help) {
    Add(name, help, absl::StrCat("a whole number from ", least, " to ", most),
        [&value, least, most](const std::string& text) {
          return absl::SimpleAtoi(text, &value) && value >= least &&
                 value <= most;
        })
        ->type_name("INT")
        ->default_str(absl::StrCat(value));
  }

  void Seconds(const std::string& name, absl::Duration& value, double least,
               double most, const std::string& help) {
    Add(name, help,
        absl::StrCat("a number of seconds from ", least, " to ", most),
        [&value, least, most](const std::string& text) {
          double seconds = 0;
          if (!absl::SimpleAtod(text, &seconds)) return false;
          value = absl::Seconds(seconds);
          return seconds >= least && seconds <= most;
        })
        ->type_name("SECONDS")
        ->default_str(absl::StrCat(absl::ToDoubleSeconds(value)));
  }

  static std::string VariableOf(const std::string& name) {
    return "TILEPLAN_" +
           absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
  }

  CLI::App& app() const { return app_; }

 private:
  CLI::App& app_;
};

inline void AddPlanningFlags(ServerFlags& flags, PlanningOptions& options) {
  AddDeviceFlags(flags.app(), options.device_name, options.device_file,
                 "for requests that name none; skips the probe");
  flags.Seconds("probe-timeout-s", options.probe.timeout, 0.001, 600,
                "How long the search for GPUs may take");
  flags.Text("calibration", options.calibration,
             "A file from `tileplan calibrate`, perhaps in gzip; reloaded when "
             "it changes");
}

inline void AddThreadsFlag(ServerFlags& flags, int64_t& thread_count) {
  flags.Integer("threads", thread_count, 1, 1 << 10,
                "Threads for costly calls; one for each core by default");
}

inline void AddLimitFlags(ServerFlags& flags, Limits& limits) {
  for (const LimitField& limit : kLimitFields) {
    flags.Integer(absl::StrReplaceAll(limit.name, {{"_", "-"}}),
                  limits.*limit.member, limit.least, limit.most, limit.meaning);
  }
}

// Call it after parsing.
inline void CompleteLimits(const CLI::App& app, Limits& limits) {
  if (app.count("--max-request-bytes") > 0 &&
      app.count("--max-model-request-bytes") == 0)
    limits.max_model_request_bytes = limits.max_request_bytes;
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_FLAGS_SERVER_FLAGS_H_
