// Fits the constants of serving time to folders of measurements, and says how
// good they are.

#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/error.h"
#include "server/llm/timing/fit/fit.h"
#include "server/llm/timing/fit/report.h"

namespace tileplan::llm::fit {
namespace {

constexpr char kUsage[] =
    "usage: fit-serving CONSTANTS.json PREDICTIONS.csv FOLDER...\n"
    "It writes the first two. Each folder may have serving.csv, the four "
    "tables of kernel times, "
    "and models/NAME/config.json.";

// Each family of models is predicted by constants that were fitted without it.
std::vector<Judged> CrossValidated(const ServingConstantSets& kernels,
                                   const std::vector<const Run*>& runs) {
  std::map<std::string, std::shared_future<ServingConstantSets>> folds;
  for (const Run* run : runs) {
    if (folds.contains(run->family)) continue;
    std::vector<const Run*> others = runs;
    std::erase_if(
        others, [&](const Run* other) { return other->family == run->family; });
    folds[run->family] = std::async(std::launch::async, [&kernels, others] {
      return FitRuns(kernels, others);
    });
  }
  std::vector<Judged> judged;
  judged.reserve(runs.size());
  for (const Run* run : runs)
    judged.push_back({run, run->Predict(folds[run->family].get())});
  return judged;
}

std::string ConstantsJson(const ServingConstantSets& sets) {
  std::vector<std::string> names;
  names.reserve(kMeasuredArchs.size());
  for (const Arch arch : kMeasuredArchs) names.emplace_back(InfoOf(arch).name);
  std::string text = absl::StrFormat("{\n \"architectures\": [\"%s\"]",
                                     absl::StrJoin(names, "\", \""));
  for (const auto& field : kServingConstants) {
    const auto append = [&](std::string* out, const ServingConstants& set) {
      absl::StrAppend(out,
                      std::stod(absl::StrFormat("%.3g", set.*field.second)));
    };
    absl::StrAppend(&text, ",\n \"", field.first, "\": [",
                    absl::StrJoin(sets, ", ", append), "]");
  }
  return text + "\n}\n";
}

absl::Status Write(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  return file << text << std::flush
             ? absl::OkStatus()
             : absl::DataLossError("cannot write " + path);
}

absl::Status Fit(const std::string& constants_path,
                 const std::string& predictions_path,
                 std::span<const std::string> folders) {
  if (!constants_path.ends_with(".json") || !predictions_path.ends_with(".csv"))
    return absl::InvalidArgumentError(kUsage);
  std::vector<std::string> model_folders;
  for (const std::string& folder : folders) {
    if (!std::filesystem::is_directory(folder))
      return absl::NotFoundError(folder + " is not a folder");
    model_folders.push_back(folder + "/models");
  }
  KernelTables tables;
  std::vector<Run> runs;
  for (const std::string& folder : folders) {
    TILEPLAN_RETURN_IF_ERROR(ReadKernelTables(folder, tables));
    TILEPLAN_RETURN_IF_ERROR(ReadRuns(folder, model_folders, runs));
  }
  std::vector<const Run*> open;
  for (const Run& run : runs) {
    if (!run.is_reserved) open.push_back(&run);
  }
  if (open.empty())
    return absl::NotFoundError(
        "no serving.csv in these folders has a run to fit to");

  const ServingConstantSets kernels = FitKernels(tables);
  ServingConstantSets sets = FitRuns(kernels, open);
  std::vector<Judged> fitted;
  std::vector<Judged> reserved;
  for (const Run& run : runs)
    (run.is_reserved ? reserved : fitted).push_back({&run, run.Predict(sets)});
  const std::vector<Judged> validated = CrossValidated(kernels, open);
  PrintKernelErrors(tables, kernels);
  PrintRunErrors("As fitted", fitted);
  PrintRunErrors("Cross-validated", validated);
  PrintRunErrors("Reserved for testing", reserved);

  for (size_t i = 0; i < sets.size(); ++i)
    sets[i].typical_error =
        MedianTokenError(validated, VendorOf(kMeasuredArchs[i]));
  TILEPLAN_RETURN_IF_ERROR(Write(predictions_path, ToCsv(validated)));
  return Write(constants_path, ConstantsJson(sets));
}

}  // namespace
}  // namespace tileplan::llm::fit

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const absl::Status status =
      words.size() < 3 ? absl::InvalidArgumentError(tileplan::llm::fit::kUsage)
                       : tileplan::llm::fit::Fit(words[0], words[1],
                                                 std::span(words).subspan(2));
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
