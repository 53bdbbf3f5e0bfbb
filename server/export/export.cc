#include "server/export/export.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/error.h"
#include "server/export/aiter.h"
#include "server/export/config_file.h"
#include "server/export/device_names.h"
#include "server/export/file_names.h"
#include "server/export/shipped_names.h"
#include "server/export/token_ranges.h"
#include "server/llm/placement/breaches.h"
#include "server/llm/placement/launch.h"
#include "server/llm/placement/memory.h"
#include "server/llm/placement/warnings.h"
#include "server/llm/timing/gemms.h"

namespace tileplan::exports {
namespace {

absl::Status CheckLegal(const llm::Ranks& ranks) {
  std::vector<std::string> reasons;
  for (const llm::Breach& breach : FindBreaches(ranks))
    reasons.push_back(Describe(breach));
  if (reasons.empty()) return absl::OkStatus();
  return InvalidField(
      "deployment",
      absl::StrCat(
          "is illegal, and `tileplan plan` or PlanModel gives the ways out: ",
          absl::StrJoin(reasons, "; ")));
}

// Of every stage. Where experts are dealt unevenly, the last rank has fewer,
// and so asks for another file.
std::vector<llm::Gemm> GemmsOfEveryRank(const llm::Ranks& ranks) {
  std::vector<llm::Gemm> gemms = GemmsOf(ranks, WholeModelWeights(ranks));
  const int64_t fewest = ranks.ExpertsOn(ranks.layout.GpuCount() - 1);
  for (size_t i = gemms.size(); i-- > 0 && fewest > 0;) {
    if (gemms[i].problem.experts.local_count <= fewest) continue;
    gemms.push_back(llm::Gemm(gemms[i]));
    gemms.back().problem.experts.local_count = fewest;
  }
  return gemms;
}

struct Exporter {
  void Omit(const llm::Gemm& gemm, absl::string_view reason) {
    Omission omission = {gemm.name, std::string(reason)};
    if (std::ranges::count(out.omissions, omission) == 0)
      out.omissions.push_back(std::move(omission));
  }

  // A name says little of the types, and a config for one may not launch for
  // another.
  bool SharesItsName(const llm::Gemm& gemm) const {
    const std::string path = ConfigFilePath(target, gemm, device_names[0]);
    return std::ranges::any_of(gemms, [&](const llm::Gemm& other) {
      return other.backend->TakesConfig() && other.problem != gemm.problem &&
             ConfigFilePath(target, other, device_names[0]) == path;
    });
  }

  bool Has(const std::string& path) const {
    return std::ranges::count(out.files, path, &File::path) > 0;
  }

  absl::Status AddConfigs(const llm::Gemm& gemm) {
    if (SharesItsName(gemm)) {
      Omit(gemm, "the engine has no file name that is for these types alone");
      return absl::OkStatus();
    }
    if (Has(ConfigFilePath(target, gemm, device_names[0])))
      return absl::OkStatus();
    const bool is_experts = gemm.backend->route == llm::ConfigRoute::kFolder;
    selection.kernel = gemm.backend->timed_as;
    TILEPLAN_ASSIGN_OR_RETURN(
        const std::optional<TokenRanges> ranges,
        PlanTokenRanges(cost_model, selection, gemm.problem, max_configs,
                        budget));
    if (!ranges) {
      Omit(gemm, "no config is sure to launch for these types on this device");
      return absl::OkStatus();
    }
    if (ranges->is_needless) {
      Omit(gemm,
           "the pick is the engine's default for every M, so there is nothing "
           "to gain");
      for (const std::string& name : device_names)
        out.default_paths.push_back(ConfigFilePath(target, gemm, name));
      return absl::OkStatus();
    }
    if (!ranges->gains.empty()) {
      out.notes.push_back(absl::StrCat(gemm.name, " (", gemm.problem.shape.n,
                                       "x", gemm.problem.shape.k,
                                       "): ", DescribeGains(ranges->gains)));
    }
    const std::string content =
        ConfigFileText(ranges->ranges, target.engine == llm::Engine::kVllm &&
                                           IsPacked(gemm.format));
    for (const std::string& name : device_names) {
      std::string path = ConfigFilePath(target, gemm, name);
      if (Has(path)) continue;
      out.files.push_back({std::move(path), content,
                           is_experts ? FileKind::kExperts : FileKind::kDense,
                           ranges->basis, ranges->predicted_loss, gemm.problem,
                           ranges->gains});
    }
    if (is_experts) {
      out.folder_variable = std::string(engine.folder.variable);
    } else {
      out.dense_folder_command = DenseFolderCommand(engine.package);
    }
    return absl::OkStatus();
  }

  const llm::EngineRules& engine;
  const std::vector<llm::Gemm>& gemms;
  const std::vector<std::string>& device_names;
  NamingTarget target;
  Selection selection;
  int64_t max_configs;
  CostModel& cost_model;
  WorkBudget& budget;
  Export out;
};

void AddWarnings(const llm::Ranks& ranks, const llm::Memory& memory,
                 Export& out) {
  const llm::Deployment& deployment = ranks.deployment;
  out.warnings = SubstitutionsOf(ranks);
  if (memory.fits == false) {
    out.warnings.emplace_back(
        "This layout does not fit, so the launch will not start. `tileplan "
        "plan` or PlanModel says why.");
  }
  const absl::string_view warning =
      deployment.Platform().export_warning_without_aiter;
  if (!ranks.aiter && !warning.empty()) out.warnings.emplace_back(warning);
  if (!out.folder_variable.empty())
    out.warnings.push_back(absl::StrCat(out.folder_variable, " ",
                                        deployment.engine->folder.side_effect));
}

}  // namespace

absl::StatusOr<Export> ExportConfigs(const llm::Model& model,
                                     const llm::Deployment& deployment,
                                     const ExportOptions& options,
                                     CostModel& cost_model,
                                     WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("max_configs", options.max_configs, 1, kMaxRanges));
  TILEPLAN_ASSIGN_WITHIN("triton_version", const TritonVersion version,
                         ParseTritonVersion(options.triton_version));
  TILEPLAN_ASSIGN_OR_RETURN(
      const std::vector<std::string> device_names,
      DeviceNames(deployment.device, deployment.engine->engine,
                  options.device_names));
  const llm::Ranks ranks(model, deployment);
  TILEPLAN_RETURN_IF_ERROR(CheckLegal(ranks));
  const std::vector<llm::Gemm> gemms = GemmsOfEveryRank(ranks);
  Exporter exporter = {
      ranks.engine,
      gemms,
      device_names,
      {ranks.engine.engine, TritonFolder(version, options.triton_version)},
      {.device = deployment.device,
       .cu_limit = deployment.device.figures.cu_count,
       .triton_version = version,
       .baseline = ranks.engine.baseline},
      options.max_configs,
      cost_model,
      budget};
  AiterFiles aiter(ranks, options.aiter_tables, budget);
  for (const llm::Gemm& gemm : gemms) {
    switch (gemm.backend->route) {
      case llm::ConfigRoute::kFolder:
      case llm::ConfigRoute::kPackage:
        TILEPLAN_RETURN_IF_ERROR(exporter.AddConfigs(gemm));
        break;
      case llm::ConfigRoute::kLibrary:
        exporter.Omit(gemm, "the BLAS library picks among its own kernels");
        break;
      case llm::ConfigRoute::kAiterTables: {
        TILEPLAN_ASSIGN_OR_RETURN(const std::string why_not, aiter.Add(gemm));
        if (!why_not.empty()) exporter.Omit(gemm, why_not);
        break;
      }
      case llm::ConfigRoute::kFixed:
        exporter.Omit(gemm, ranks.engine.WhyNoConfig(*gemm.backend));
        break;
    }
  }
  if (!exporter.out.notes.empty())
    exporter.out.notes.push_back(absl::StrCat(
        kGainCaveat,
        " Each figure is a geometric mean over the M that one config serves."));
  TILEPLAN_ASSIGN_OR_RETURN(const llm::Memory memory,
                            PlanMemory(ranks, budget));
  exporter.out.launch = LaunchCommandOf(ranks, memory.settings);
  exporter.out.shipped_paths = ShippedPaths(ranks.engine, exporter.out.files);
  if (memory.division)
    exporter.out.weights_fit =
        memory.fits == true ||
        memory.weight_bytes <= memory.division->usable_bytes;
  AddWarnings(ranks, memory, exporter.out);
  aiter.AppendTo(exporter.out);
  return std::move(exporter.out);
}

int64_t MaxExportBytes(const llm::Model& model, const ExportOptions& options) {
  // Two keys for each range, the path, and an entry in the record. No GEMM
  // takes more in a list.
  constexpr int64_t kFileBytes = (2 * kMaxRanges + 10) * 220;
  const int64_t name_count = options.device_names.empty()
                                 ? kMaxKnownNames
                                 : std::ssize(options.device_names);
  // w2 has no file, but stands for the second that uneven experts need.
  return std::ssize(model.matrices) * name_count * kFileBytes;
}

}  // namespace tileplan::exports
