#include <string>

#include "absl/strings/numbers.h"
#include "client/cli/commands/connection.h"
#include "client/cli/commands/deployment.h"
#include "client/cli/commands/device_ref.h"
#include "client/cli/commands/model_commands.h"
#include "client/cli/commands/page_output.h"
#include "client/cli/commands/parse.h"
#include "client/cli/commands/workload.h"
#include "client/cli/render/output.h"
#include "client/cli/render/print_sizing.h"
#include "server/base/error.h"
#include "server/report/sizing_page.h"
#include "server/rpc/convert/deployment_convert.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan::cli {
namespace {

// `text` is NAME or FILE, with "=PRICE" after it or not.
absl::Status AddOffer(const std::string& text, bool is_file,
                      v1::SizeDeploymentRequest& request) {
  v1::DeviceOffer& offer = *request.add_devices();
  std::string device = text;
  if (const size_t sign = text.rfind('='); sign != std::string::npos) {
    double price = 0;
    if (absl::SimpleAtod(text.substr(sign + 1), &price) && price > 0 &&
        sign > 0) {
      offer.set_price_per_gpu_hour(price);
      device.resize(sign);
    } else if (!is_file) {
      return UsageError("--device", text,
                        "a name, or one with a price above 0 for each GPU and "
                        "hour, such as mi300x=2.5");
    }
  }
  return SetDevice(is_file ? "" : device, is_file ? device : "",
                   *offer.mutable_device());
}

absl::StatusOr<v1::SizeDeploymentRequest> MakeSizeRequest(
    const SizeFlags& flags) {
  v1::SizeDeploymentRequest request;
  for (const std::string& text : flags.devices)
    TILEPLAN_RETURN_IF_ERROR(AddOffer(text, /*is_file=*/false, request));
  for (const std::string& text : flags.device_files)
    TILEPLAN_RETURN_IF_ERROR(AddOffer(text, /*is_file=*/true, request));
  TILEPLAN_RETURN_IF_ERROR(SetWorkload(flags.workload, request));
  TILEPLAN_ASSIGN_OR_RETURN(*request.mutable_deployment(),
                            MakeDeployment(flags.model));
  request.set_requests_per_second(flags.requests_per_second);
  request.set_max_gpu_count(flags.gpu_count);
  request.set_max_time_to_first_token_ms(flags.first_token_ms);
  request.set_max_time_per_output_token_ms(flags.token_ms);
  request.set_separate_prefill(flags.separate_prefill);
  return request;
}

}  // namespace

absl::Status RunSize(const CommonFlags& common, const SizeFlags& flags) {
  TILEPLAN_RETURN_IF_ERROR(CheckPage(flags.page));
  TILEPLAN_ASSIGN_OR_RETURN(const auto request, MakeSizeRequest(flags));
  Connection connection(common);
  TILEPLAN_ASSIGN_OR_RETURN(const auto sizing,
                            connection->SizeDeployment(request));
  const report::Subject subject = {flags.model.model,
                                   RulesOf(request.deployment().engine()),
                                   request.deployment().engine_version()};
  if (common.json) {
    PrintJson(sizing);
  } else {
    PrintSizing(subject, flags.view, request, sizing);
  }
  if (!flags.page.path.empty())
    TILEPLAN_RETURN_IF_ERROR(
        PageOutput(flags.page)
            .Write(report::SizingPage(subject, request, sizing)));
  return sizing.choices().empty()
             ? absl::FailedPreconditionError("no deployment meets the request")
             : absl::OkStatus();
}

}  // namespace tileplan::cli
