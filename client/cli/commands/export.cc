#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands/connection.h"
#include "client/cli/commands/deployment.h"
#include "client/cli/commands/model_commands.h"
#include "client/cli/render/model_text.h"
#include "client/cli/render/output.h"
#include "server/base/error.h"
#include "server/export/file_names.h"
#include "server/local/folder.h"
#include "server/local/installed.h"
#include "server/local/shipped.h"
#include "server/rpc/convert/deployment_convert.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/convert/export_convert.h"

namespace tileplan::cli {
namespace {

using exports::FileKind;

// Returns what the user should know of it.
absl::StatusOr<std::vector<std::string>> KeepMeasured(
    const ExportFlags& flags, const llm::EngineRules& engine,
    std::vector<exports::File>& files) {
  const auto has_configs = [](const exports::File& file) {
    return file.kind == FileKind::kExperts || file.kind == FileKind::kDense;
  };
  std::vector<std::string> notes;
  if (std::ranges::none_of(files, has_configs)) return notes;
  std::optional<std::string> package;
  if (!flags.engine_dir.empty()) {
    package = flags.engine_dir;
  } else if (!flags.ignore_shipped) {
    package = local::FindEngine(engine.package);
  }
  if (!package) {
    notes.push_back(absl::StrCat(
        "A predicted file hides any measured one that the engine ships under "
        "its name.",
        flags.ignore_shipped ? ""
                             : " To keep those, export where python3 has the "
                               "engine, or give --engine-dir."));
    return notes;
  }
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<std::string> kept,
                            local::KeepShipped(*package, files));
  for (const std::string& path : kept)
    notes.push_back("Kept the engine's own measured file as " + path);
  return notes;
}

void PrintFileCounts(const std::filesystem::path& folder,
                     const std::vector<exports::File>& files) {
  absl::PrintF("Wrote to %s:\n", folder.string());
  for (const auto& [kind, noun, purpose] :
       {std::tuple(FileKind::kExperts, "file", "of configs for the experts"),
        {FileKind::kDense, "file", "of configs for dense block FP8"},
        {FileKind::kAiterList, "list", "of shapes for aiter's tuners"},
        {FileKind::kRecord, "record",
         "of how they were made: configs are predicted, and not measured"}}) {
    const int64_t count = std::ranges::count(files, kind, &exports::File::kind);
    if (count > 0) absl::PrintF("  %s %s\n", Counted(count, noun), purpose);
  }
}

void PrintSteps(const Subject& subject, const std::filesystem::path& folder,
                const v1::ExportConfigsResponse& response) {
  if (!response.dense_folder_command().empty()) {
    absl::PrintF(
        "\nDense configs are read only from the engine's package. Where that "
        "is installed, run:\n  cp -n %s/* \"$(%s)\"\n",
        ShellWord(folder / exports::kDenseFolder),
        response.dense_folder_command());
  }
  if (!response.aiter_tuners().empty())
    absl::PrintF("\nOn the GPU, in aiter's source folder, run:\n");
  for (const v1::AiterTuner& tuner : response.aiter_tuners()) {
    absl::PrintF("  python3 %s -i %s -o %s\n", ShellWord(tuner.script()),
                 ShellWord(folder / tuner.list_path()),
                 ShellWord(folder / tuner.result_path()));
  }
  absl::PrintF("\nStart the engine with:\n");
  if (!response.folder_variable().empty())
    absl::PrintF("  export %s=%s\n", response.folder_variable(),
                 ShellWord(folder));
  for (const v1::AiterTuner& tuner : response.aiter_tuners()) {
    absl::PrintF("  export %s=%s\n", tuner.variable(),
                 ShellWord(folder / tuner.result_path()));
  }
  for (const std::string& line : CommandLines(subject, response.launch()))
    absl::PrintF("  %s\n", line);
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
  TILEPLAN_ASSIGN_OR_RETURN(auto response,
                            Connection(common)->ExportConfigs(request));

  std::vector<exports::File> files;
  for (const auto& file : response.files()) {
    files.push_back(
        {file.path(), file.content(), EnumFromProto<kFileKinds>(file.kind())});
  }
  const Subject subject = {flags.model.model,
                           RulesOf(request.deployment().engine())};
  TILEPLAN_ASSIGN_OR_RETURN(std::vector<std::string> warnings,
                            KeepMeasured(flags, subject.engine, files));
  TILEPLAN_RETURN_IF_ERROR(
      local::WriteFolder(flags.output, files, flags.force));
  if (common.json) {
    response.clear_files();
    for (const exports::File& file : files)
      ToProto(file, *response.add_files());
    PrintJson(response);
  } else {
    std::error_code ignored;
    const std::filesystem::path folder =
        std::filesystem::absolute(flags.output, ignored).lexically_normal();
    PrintFileCounts(folder, files);
    PrintSteps(subject, folder, response);
    PrintOmissions(response);
  }
  std::fflush(stdout);
  warnings.insert(warnings.end(), response.warnings().begin(),
                  response.warnings().end());
  for (const std::string& warning : warnings)
    absl::FPrintF(stderr, "Warning: %s\n", warning);
  return absl::OkStatus();
}

}  // namespace tileplan::cli
