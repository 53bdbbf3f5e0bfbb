#include "client/cli/commands/workload.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands/parse.h"
#include "server/base/error.h"
#include "server/llm/engine/layout.h"
#include "server/local/result_files.h"
#include "server/rpc/convert/model_convert.h"

namespace tileplan::cli {

absl::Status SetWorkload(
    const WorkloadFlags& flags, v1::Workload& workload,
    google::protobuf::RepeatedPtrField<v1::ServingRun>& runs) {
  workload.set_input_tokens(flags.input_tokens);
  workload.set_output_tokens(flags.output_tokens);
  workload.set_concurrency(flags.concurrency);
  workload.set_cached_input_share(flags.cached_input_share);
  workload.set_equal_lengths(flags.equal_lengths);
  workload.set_accepted_length(flags.accepted_length);

  v1::ServingRun common;
  common.set_device_name(flags.runs_device);
  if (!flags.runs_layout.empty()) {
    const std::optional<llm::Layout> layout =
        llm::ParseLayoutText(flags.runs_layout);
    if (!layout)
      return UsageError("--runs-layout", flags.runs_layout,
                        "a layout as tileplan prints it, such as tp8,EP");
    ToProto(*layout, *common.mutable_layout());
  }
  for (const std::string& path : flags.run_paths) {
    TILEPLAN_ASSIGN_OR_RETURN(std::vector<std::string> results,
                              local::ReadResultFile(path));
    // A path need not be UTF-8, and messages cut a long one short.
    const std::string name = absl::CHexEscape(path.substr(path.rfind('/') + 1));
    for (size_t i = 0; i < results.size(); ++i) {
      v1::ServingRun& run = *runs.Add() = common;
      run.set_name(
          results.size() == 1 ? name : absl::StrCat(name, ", result ", i + 1));
      run.set_result_json(std::move(results[i]));
    }
  }
  return absl::OkStatus();
}

}  // namespace tileplan::cli
