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
#include "server/export/token_ranges.h"
#include "server/llm/gemms.h"
#include "server/llm/plan.h"
#include "server/llm/rules.h"

namespace tileplan::exports {
namespace {

absl::Status CheckLegal(const llm::Model& model,
                        const llm::Deployment& deployment) {
  std::vector<std::string> reasons;
  for (const llm::Breach& breach : FindBreaches(model, deployment))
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
std::vector<llm::Gemm> GemmsOfEveryRank(const llm::Model& model,
                                        const llm::Deployment& deployment) {
  std::vector<llm::Gemm> gemms =
      GemmsOf(model, deployment, WholeModelWeights(model, deployment));
  const int64_t fewest =
      ExpertsOnRank(model, deployment, deployment.layout.GpuCount() - 1);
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
    const std::optional<std::string> path =
        ConfigFilePath(target, gemm, device_names[0]);
    return std::ranges::any_of(gemms, [&](const llm::Gemm& other) {
      return TakesConfig(other.backend) && other.problem != gemm.problem &&
             ConfigFilePath(target, other, device_names[0]) == path;
    });
  }

  bool Has(const std::string& path) const {
    return std::ranges::count(out.files, path, &File::path) > 0;
  }

  absl::Status AddConfigs(const llm::Gemm& gemm) {
    const std::optional<std::string> first =
        ConfigFilePath(target, gemm, device_names[0]);
    if (!first || SharesItsName(gemm)) {
      Omit(gemm, "the engine has no file name that is for these types alone");
      return absl::OkStatus();
    }
    if (Has(*first)) return absl::OkStatus();
    const bool is_experts = gemm.backend == llm::Backend::kTritonMoe;
    selection.kernel = is_experts ? Kernel::kTritonMoe : Kernel::kTriton;
    TILEPLAN_ASSIGN_OR_RETURN(
        const std::optional<TokenRanges> ranges,
        PlanTokenRanges(cost_model, selection, gemm.problem, max_configs,
                        budget));
    if (!ranges) {
      Omit(gemm, "no config is sure to launch for these types on this device");
      return absl::OkStatus();
    }
    const std::string content =
        ConfigFileText(ranges->ranges, target.engine == llm::Engine::kVllm &&
                                           IsPacked(gemm.scheme));
    for (const std::string& name : device_names) {
      std::string path = ConfigFilePath(target, gemm, name).value_or(*first);
      if (Has(path)) continue;
      out.files.push_back({std::move(path), content,
                           is_experts ? FileKind::kExperts : FileKind::kDense,
                           ranges->basis, ranges->predicted_loss,
                           gemm.problem});
    }
    if (is_experts) {
      out.folder_variable = FolderVariable(target.engine);
    } else {
      out.dense_folder_command = DenseFolderCommand(target.engine);
    }
    return absl::OkStatus();
  }

  const std::vector<llm::Gemm>& gemms;
  const std::vector<std::string>& device_names;
  NamingTarget target;
  Selection selection;
  int64_t max_configs;
  CostModel& cost_model;
  WorkBudget& budget;
  Export out;
};

void AddWarnings(const llm::Deployment& deployment, Export& out) {
  if (InfoOf(deployment.device.arch).is_nvidia) {
    out.warnings.emplace_back(
        "On NVIDIA the engine may prefer DeepGEMM or CUTLASS, which read no "
        "file.");
  } else if (!deployment.aiter) {
    out.warnings.emplace_back(
        "With aiter on, as in AMD's guide and SGLang's ROCm image, the engine "
        "does not read config files. If yours has it on, export with aiter.");
  }
  if (deployment.engine == llm::Engine::kSglang &&
      !out.folder_variable.empty()) {
    out.warnings.push_back(
        absl::StrCat(out.folder_variable,
                     " replaces SGLang's own folder, so any other model in "
                     "that process loses its files."));
  }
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
      DeviceNames(deployment.device, deployment.engine, options.device_names));
  TILEPLAN_RETURN_IF_ERROR(CheckLegal(model, deployment));
  const std::vector<llm::Gemm> gemms = GemmsOfEveryRank(model, deployment);
  Exporter exporter = {
      gemms,
      device_names,
      {deployment.engine, TritonFolder(version, options.triton_version)},
      {.device = deployment.device,
       .cu_limit = deployment.device.figures.cu_count,
       .triton_version = version},
      options.max_configs,
      cost_model,
      budget};
  AiterLists lists(model);
  for (const llm::Gemm& gemm : gemms) {
    if (TakesConfig(gemm.backend)) {
      TILEPLAN_RETURN_IF_ERROR(exporter.AddConfigs(gemm));
    } else if (gemm.backend != llm::Backend::kAiter &&
               gemm.backend != llm::Backend::kAiterMoe) {
      exporter.Omit(gemm, gemm.backend == llm::Backend::kBlas
                              ? "the BLAS library picks among its own kernels"
                              : "its kernel reads no config");
    } else if (!lists.Add(gemm)) {
      exporter.Omit(
          gemm,
          "it runs on aiter, and tileplan knows no tuner there for its kind");
    }
  }
  lists.AppendTo(exporter.out);
  AddWarnings(deployment, exporter.out);
  return std::move(exporter.out);
}

int64_t MaxExportBytes(const llm::Model& model, const ExportOptions& options) {
  // Two keys for each range, the path, and an entry in the record. No GEMM
  // takes more in a list.
  constexpr int64_t kFileBytes = (2 * kMaxRanges + 8) * 220;
  const int64_t name_count = options.device_names.empty()
                                 ? kMaxKnownNames
                                 : std::ssize(options.device_names);
  // w2 has no file, but stands for the second that uneven experts need.
  return std::ssize(model.matrices) * name_count * kFileBytes;
}

}  // namespace tileplan::exports
