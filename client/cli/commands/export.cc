#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands/connection.h"
#include "client/cli/commands/deployment.h"
#include "client/cli/commands/model_commands.h"
#include "client/cli/render/output.h"
#include "server/base/error.h"
#include "server/export/file_names.h"
#include "server/local/aiter_configs.h"
#include "server/local/installed.h"
#include "server/local/shipped.h"
#include "server/local/write_export.h"
#include "server/report/model_text.h"
#include "server/rpc/convert/deployment_convert.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/convert/export_convert.h"

namespace tileplan::cli {
namespace {

using exports::FileKind;

absl::StatusOr<local::ExportSettings> SettingsOf(
    const ExportFlags& flags, const llm::EngineRules& engine) {
  local::ExportSettings settings = {.folder = flags.output,
                                    .ignore_shipped = flags.ignore_shipped,
                                    .force = flags.force};
  if (!flags.engine_dir.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(
        settings.shipped,
        local::ShippedFiles::In(flags.engine_dir, engine.package));
  } else if (const auto package = flags.ignore_shipped
                                      ? std::nullopt
                                      : local::FindEngine(engine.package)) {
    // A package with no configs tells nothing of the engine that will run.
    if (auto shipped = local::ShippedFiles::In(*package, engine.package);
        shipped.ok())
      settings.shipped = *std::move(shipped);
  }
  return settings;
}

exports::Export FromProto(const v1::ExportConfigsResponse& response) {
  exports::Export made = {.folder_variable = response.folder_variable(),
                          .shipped_paths = {response.shipped_paths().begin(),
                                            response.shipped_paths().end()}};
  made.default_paths.assign(response.default_paths().begin(),
                            response.default_paths().end());
  made.aiter_tuners.resize(response.aiter_tuners_size());
  for (const auto& file : response.files()) {
    made.files.push_back(
        {file.path(), file.content(), EnumFromProto<kFileKinds>(file.kind())});
    for (const v1::Gain& gain : file.gains())
      made.files.back().gains.push_back({gain.first_m(), gain.last_m(),
                                         gain.predicted_speedup(),
                                         gain.is_engine_default()});
  }
  if (response.has_weights_fit()) made.weights_fit = response.weights_fit();
  return made;
}

absl::Status AddAiterTables(const std::string& folder,
                            v1::ExportConfigsRequest& request) {
  TILEPLAN_ASSIGN_OR_RETURN(std::vector<local::AiterConfig> files,
                            local::ReadAiterConfigs(folder));
  for (auto& [name, content] : files) {
    v1::InstalledTable& table = *request.add_aiter_tables();
    table.set_name(name);
    table.set_content(std::move(content));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ExportConfigsResponse> AskForExport(
    const CommonFlags& common, const ExportFlags& flags,
    v1::ExportConfigsRequest& request) {
  Connection connection(common);
  if (!flags.aiter_configs.empty()) {
    request.mutable_deployment()->set_aiter(true);
    TILEPLAN_RETURN_IF_ERROR(AddAiterTables(flags.aiter_configs, request));
    return connection->ExportConfigs(request);
  }
  // Only the answer shows whether the engine reads those tables.
  TILEPLAN_ASSIGN_OR_RETURN(auto response, connection->ExportConfigs(request));
  const bool reads_them = std::ranges::any_of(
      response.aiter_tuners(), [](const v1::AiterTuner& tuner) {
        return absl::StrContains(tuner.variable(), "BLOCKSCALE");
      });
  const auto package = reads_them && !flags.ignore_shipped
                           ? local::FindEngine("aiter")
                           : std::nullopt;
  if (!package) return response;
  TILEPLAN_RETURN_IF_ERROR(AddAiterTables(*package + "/configs", request));
  return connection->ExportConfigs(request);
}

void PrintFileCounts(const std::filesystem::path& folder,
                     const std::vector<exports::File>& files) {
  absl::PrintF("Wrote to %s:\n", folder.string());
  for (const auto& [kind, noun, purpose] :
       {std::tuple(FileKind::kExperts, "file", "of configs for the experts"),
        {FileKind::kDense, "file", "of configs for dense block FP8"},
        {FileKind::kAiterTable, "table", "of aiter's, with its gaps filled"},
        {FileKind::kAiterList, "list", "of shapes for aiter's tuners"},
        {FileKind::kRecord, "record",
         "of how they were made: configs are predicted, and not measured"}}) {
    const int64_t count = std::ranges::count(files, kind, &exports::File::kind);
    if (count > 0)
      absl::PrintF("  %s %s\n", report::Counted(count, noun), purpose);
  }
}

void PrintSteps(const report::Subject& subject,
                const std::filesystem::path& folder,
                const v1::ExportConfigsResponse& response) {
  if (!response.dense_folder_command().empty()) {
    absl::PrintF(
        "\nDense configs are read only from the engine's package. Where that "
        "is installed, run:\n  %s\n",
        local::DenseCopyCommand(
            report::ShellWord(folder / exports::kDenseFolder),
            response.dense_folder_command()));
  }
  absl::PrintF("\nStart the engine with:\n");
  if (!response.folder_variable().empty())
    absl::PrintF("  export %s=%s\n", response.folder_variable(),
                 report::ShellWord(folder));
  for (const std::string& line :
       report::CommandLines(subject, response.launch()))
    absl::PrintF("  %s\n", line);
}

void PrintTuners(const std::filesystem::path& folder,
                 const v1::ExportConfigsResponse& response) {
  if (response.aiter_tuners().empty()) return;
  absl::PrintF(
      "\nTo tune on the GPU, run these in aiter's source folder. A table's "
      "variable hides every row that\n"
      "aiter ships, so each result starts as a copy of those, as aiter merges "
      "them in /tmp/aiter_configs.\n");
  for (const v1::AiterTuner& tuner : response.aiter_tuners()) {
    const std::string result = report::ShellWord(folder / tuner.result_path());
    absl::PrintF("  ");
    if (!tuner.installed_table_command().empty())
      absl::PrintF("cp -n \"$(%s)\" %s\n  ", tuner.installed_table_command(),
                   result);
    absl::PrintF("python3 %s -i %s -o %s", report::ShellWord(tuner.script()),
                 report::ShellWord(folder / tuner.list_path()), result);
    for (const std::string& flag : tuner.flags())
      absl::PrintF(" %s", report::ShellWord(flag));
    absl::PrintF("\n");
  }
  absl::PrintF(
      "Only then set these, and start the engine with AITER_REBUILD=1 the "
      "first time:\n");
  for (const v1::AiterTuner& tuner : response.aiter_tuners())
    absl::PrintF("  export %s=%s\n", tuner.variable(),
                 report::ShellWord(folder / tuner.result_path()));
}

void PrintOmissions(const v1::ExportConfigsResponse& response) {
  std::map<std::string, std::vector<std::string>> names;
  for (const v1::OmittedGemm& gemm : response.omitted_gemms())
    names[gemm.message()].push_back(gemm.name());
  if (!names.empty()) absl::PrintF("\nNo file reaches:\n");
  for (const auto& [reason, gemms] : names)
    absl::PrintF("  %s: %s\n", absl::StrJoin(gemms, ", "), reason);
}

}  // namespace

absl::Status RunExport(const CommonFlags& common, const ExportFlags& flags) {
  v1::ExportConfigsRequest request;
  TILEPLAN_ASSIGN_OR_RETURN(*request.mutable_deployment(),
                            MakeDeployment(flags.model, flags.engine_dir));
  TILEPLAN_RETURN_IF_ERROR(
      SetLayout(flags.layout, *request.mutable_deployment()));
  request.mutable_device_names()->Assign(flags.device_names.begin(),
                                         flags.device_names.end());
  request.set_triton_version(flags.triton_version);
  request.set_max_configs(flags.max_configs);
  const report::Subject subject = {flags.model.model,
                                   RulesOf(request.deployment().engine())};
  TILEPLAN_ASSIGN_OR_RETURN(const local::ExportSettings settings,
                            SettingsOf(flags, subject.engine));
  TILEPLAN_ASSIGN_OR_RETURN(auto response,
                            AskForExport(common, flags, request));
  TILEPLAN_ASSIGN_OR_RETURN(
      local::WrittenExport written,
      local::WriteExport(subject.engine, FromProto(response), settings));
  auto& [files, folder_variable, warnings] = written;
  // What a variable displaces is no news if it is not to be set.
  for (const std::string& warning : response.warnings()) {
    if (folder_variable == response.folder_variable() ||
        !warning.starts_with(response.folder_variable()))
      warnings.push_back(warning);
  }
  response.set_folder_variable(folder_variable);
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::absolute(flags.output, ignored).lexically_normal();
  for (std::string& setting :
       *response.mutable_launch()->mutable_environment()) {
    if (setting.starts_with("AITER_CONFIG_"))
      setting.insert(setting.find('=') + 1, folder / "");
  }
  if (std::ranges::count(files, FileKind::kDense, &exports::File::kind) == 0)
    response.clear_dense_folder_command();
  if (common.json) {
    response.clear_files();
    for (const exports::File& file : files)
      ToProto(file, *response.add_files());
    PrintJson(response);
  } else {
    PrintFileCounts(folder, files);
    if (!response.notes().empty())
      absl::PrintF("\n%s\n", absl::StrJoin(response.notes(), "\n"));
    PrintSteps(subject, folder, response);
    PrintTuners(folder, response);
    PrintOmissions(response);
  }
  std::fflush(stdout);
  for (const std::string& warning : warnings)
    absl::FPrintF(stderr, "Warning: %s\n", warning);
  return absl::OkStatus();
}

}  // namespace tileplan::cli
