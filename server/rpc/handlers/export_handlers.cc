#include <utility>

#include "server/base/error.h"
#include "server/export/device_names.h"
#include "server/export/export.h"
#include "server/export/record.h"
#include "server/rpc/build_info.h"
#include "server/rpc/convert/deployment_convert.h"
#include "server/rpc/convert/device_convert.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/convert/export_convert.h"
#include "server/rpc/convert/model_convert.h"
#include "server/rpc/handlers/handlers.h"
#include "server/rpc/limits.h"

namespace tileplan {
namespace {

void ToProto(const exports::Export& made, v1::ExportConfigsResponse& out) {
  for (const exports::File& file : made.files)
    tileplan::ToProto(file, *out.add_files());
  out.set_folder_variable(made.folder_variable);
  out.set_dense_folder_command(made.dense_folder_command);
  for (const exports::AiterTuner& tuner : made.aiter_tuners) {
    v1::AiterTuner& added = *out.add_aiter_tuners();
    added.set_script(tuner.script);
    added.set_list_path(tuner.list_path);
    added.set_result_path(tuner.result_path);
    added.set_variable(tuner.variable);
    added.mutable_flags()->Assign(tuner.flags.begin(), tuner.flags.end());
    added.set_installed_table_command(tuner.installed_table_command);
  }
  for (const exports::Omission& omission : made.omissions) {
    v1::OmittedGemm& added = *out.add_omitted_gemms();
    added.set_name(omission.gemm);
    added.set_message(omission.reason);
  }
  out.mutable_shipped_paths()->Assign(made.shipped_paths.begin(),
                                      made.shipped_paths.end());
  if (made.weights_fit.has_value()) out.set_weights_fit(*made.weights_fit);
  out.mutable_default_paths()->Assign(made.default_paths.begin(),
                                      made.default_paths.end());
  out.mutable_notes()->Assign(made.notes.begin(), made.notes.end());
  out.mutable_warnings()->Assign(made.warnings.begin(), made.warnings.end());
}

}  // namespace

absl::Status Handle(Call& call, const v1::ExportConfigsRequest& request,
                    v1::ExportConfigsResponse& response) {
  TILEPLAN_RETURN_IF_ERROR(CheckCount(
      "device_names", request.device_names_size(), exports::kMaxGivenNames));
  TILEPLAN_RETURN_IF_ERROR(CheckCount("aiter_tables",
                                      request.aiter_tables_size(),
                                      exports::kMaxInstalledFiles));
  TILEPLAN_ASSIGN_WITHIN("deployment", const DeployedModel deployed,
                         ParseDeployment(call, request.deployment()));
  const auto& [model, deployment] = deployed;
  exports::ExportOptions options = {
      {request.device_names().begin(), request.device_names().end()},
      request.triton_version()};
  if (request.max_configs() != 0) options.max_configs = request.max_configs();
  for (const v1::InstalledTable& table : request.aiter_tables()) {
    options.aiter_tables.push_back({table.name(), table.content()});
    call.echoed_bytes += std::ssize(table.content());
  }
  TILEPLAN_RETURN_IF_ERROR(CheckReplySize(
      call.limits,
      MaxExportBytes(model, options) +
          llm::Ranks(model, deployment).NodeCount() * kNodeLaunchBytes,
      "send fewer device_names"));
  TILEPLAN_ASSIGN_OR_RETURN(exports::Export made,
                            exports::ExportConfigs(model, deployment, options,
                                                   call.model, call.budget));
  made.files.push_back(MakeRecord(
      model, deployment, options, made,
      {kVersion, call.fingerprint, request.deployment().config_json()}));
  ToProto(made, response);
  ToProto(made.launch, *response.mutable_launch());
  ToProto(deployment.device, *response.mutable_device());
  return absl::OkStatus();
}

}  // namespace tileplan
