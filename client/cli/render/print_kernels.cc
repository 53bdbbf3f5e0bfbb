#include "client/cli/render/print_kernels.h"

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/render/output.h"
#include "server/gemm/gain.h"
#include "server/report/format.h"

namespace tileplan::cli {
namespace {

template <typename Sized>
std::string Sides(const Sized& sized) {
  return absl::StrCat(sized.m(), "x", sized.n(), "x", sized.k());
}

struct ShapeAnswer {
  std::string shape;
  const v1::Ranking* ranking;
};

std::string Streamed(const v1::KernelConfig& config) {
  if (config.a_cache_hint() != 0) return "A";
  return config.b_cache_hint() != 0 ? "B" : "-";
}

// Only a named kernel's configs have warps.
bool HasKnobs(const v1::KernelConfig& config) {
  return config.num_warps() != 0;
}

std::string OrDash(int32_t value) {
  return value == 0 ? "-" : absl::StrCat(value);
}

void PrintKnobs(const std::string& heading,
                const std::vector<ShapeAnswer>& answers) {
  std::vector<std::string> headings = {heading,   "tile",   ">warps",
                                       ">stages", ">group", ">predicted us"};
  const bool is_timed =
      answers[0].ranking->evidence() == v1::EVIDENCE_USER_TIMINGS;
  const bool has_default =
      answers[0].ranking->choices(0).has_predicted_speedup();
  if (is_timed) headings.emplace_back(">measured us");
  if (has_default) headings.emplace_back("against vLLM's untuned config");
  Table table(headings);
  for (const auto& [shape, ranking] : answers) {
    for (int i = 0; i < ranking->choices_size(); ++i) {
      const v1::Choice& choice = ranking->choices(i);
      const v1::KernelConfig& config = choice.config();
      std::vector<std::string> row = {
          i == 0 ? shape : "",
          Sides(config.tile()),
          OrDash(config.num_warps()),
          OrDash(config.num_stages()),
          OrDash(config.group_size_m()),
          absl::StrFormat("%.1f", choice.predicted_us())};
      if (is_timed)
        row.push_back(choice.has_measured_us()
                          ? absl::StrFormat("%.1f", choice.measured_us())
                          : "-");
      row.push_back(choice.has_predicted_speedup()
                        ? DescribeGain(choice.predicted_speedup(),
                                       choice.is_engine_default())
                        : "-");
      table.AddRow(std::move(row));
    }
  }
  table.Print();
  if (has_default) absl::PrintF("%s\n", kGainCaveat);
}

// `answer` is a Ranking or a table.
template <typename Message>
std::string DescribeBasis(const Message& answer) {
  if (answer.cost_model() == v1::COST_MODEL_ORIGAMI) return "origami model";
  return absl::StrCat(
      "calibrated model (", answer.constants(), "; evidence: ",
      absl::StrReplaceAll(
          report::ShortEnumName(v1::Evidence_Name(answer.evidence()),
                                "EVIDENCE_"),
          {{"_", " "}}),
      ")");
}

void PrintChoices(const std::string& heading,
                  const std::vector<ShapeAnswer>& answers) {
  Table table({heading, "tile", "instruction", "streams", ">grid", ">wgm",
               ">predicted us"});
  for (const auto& [shape, ranking] : answers) {
    for (int i = 0; i < ranking->choices_size(); ++i) {
      const v1::Choice& choice = ranking->choices(i);
      table.AddRow({i == 0 ? shape : "", Sides(choice.config().tile()),
                    absl::StrCat(Sides(choice.config().instruction()), " ",
                                 ranking->instruction_dtype()),
                    Streamed(choice.config()),
                    absl::StrCat(choice.schedule().grid_size()),
                    absl::StrCat(choice.schedule().wgm()),
                    absl::StrFormat("%.1f", choice.predicted_us())});
    }
  }
  table.Print();
}

void PrintExplanation(const std::string& shape, const v1::Choice& choice) {
  const v1::Explanation& explanation = choice.explanation();
  absl::PrintF(
      "\n%s with tile %s: %.0f predicted cycles, limited by %s\n", shape,
      Sides(choice.config().tile()), choice.predicted_cycles(),
      report::ShortEnumName(v1::Resource_Name(explanation.limiting_resource()),
                            "RESOURCE_"));
  Table breakdown({"phase", ">cycles", ">share"});
  for (const v1::Term& part : explanation.breakdown()) {
    if (part.value() == 0) continue;
    breakdown.AddRow(
        {std::string(absl::StripSuffix(part.name(), "_cycles")),
         absl::StrFormat("%.0f", part.value()),
         absl::StrFormat("%.0f%%",
                         100 * part.value() / choice.predicted_cycles())});
  }
  breakdown.Print("  ");
  absl::PrintF("\n");
  Table terms({"term", ">value"});
  for (const v1::Term& term : explanation.terms()) {
    terms.AddRow({term.name(),
                  absl::StrFormat("%.*f",
                                  term.value() == std::round(term.value()) ||
                                          term.value() >= 100
                                      ? 0
                                      : 3,
                                  term.value())});
  }
  terms.Print("  ");
}

void PrintRejections(const ShapeAnswer& answer, const v1::Device& device) {
  if (answer.ranking->rejections().empty()) return;
  absl::PrintF("\nWhy the other tiles lost for %s\n", answer.shape);
  Table table({"tile", ">predicted us", "reason"});
  for (const v1::Rejection& rejection : answer.ranking->rejections()) {
    const std::string knobs = absl::StrFormat(
        ", %d warps, %d stages", rejection.num_warps(), rejection.num_stages());
    table.AddRow(
        {Sides(rejection.tile()) + (rejection.num_warps() == 0 ? "" : knobs),
         rejection.has_predicted_cycles()
             ? absl::StrFormat("%.1f",
                               rejection.predicted_cycles() / device.core_mhz())
             : "-",
         rejection.message()});
  }
  table.Print("  ");
}

void PrintAnswers(const std::string& heading,
                  const std::vector<ShapeAnswer>& answers,
                  const v1::Device& device) {
  (HasKnobs(answers[0].ranking->choices(0).config())
       ? PrintKnobs
       : PrintChoices)(heading, answers);
  for (const ShapeAnswer& answer : answers) {
    for (const v1::Choice& choice : answer.ranking->choices()) {
      if (choice.has_explanation()) PrintExplanation(answer.shape, choice);
    }
    PrintRejections(answer, device);
  }
}

// Neighbours of one size and padding share a row.
void PrintShards(const v1::PlanShardedGemmResponse& plan,
                 const std::string& dim) {
  Table table({"shards", absl::StrCat(dim, " range"), ">each", ">padding"});
  for (int first = 0, end = 0; first < plan.shards_size(); first = end) {
    const v1::GemmShard& shard = plan.shards(first);
    while (end < plan.shards_size() && plan.shards(end).size() == shard.size())
      ++end;
    table.AddRow({end - first == 1 ? absl::StrCat(first)
                                   : absl::StrCat(first, "-", end - 1),
                  absl::StrCat(shard.offset(), ":",
                               shard.offset() + (end - first) * shard.size()),
                  absl::StrCat(shard.size()), absl::StrCat(shard.pad_width())});
  }
  table.Print();
}

}  // namespace

void PrintRankings(const v1::SelectKernelsRequest& request,
                   const v1::SelectKernelsResponse& response) {
  std::vector<ShapeAnswer> answers;
  for (int i = 0; i < response.rankings_size(); ++i) {
    if (response.rankings(i).has_error()) continue;
    answers.push_back({Sides(request.problems(i)), &response.rankings(i)});
  }
  if (answers.empty()) return;
  const v1::Device& device = response.device();
  absl::PrintF("%s (%s, %d CUs), %s\n", device.name(), device.arch(),
               device.cu_count(), DescribeBasis(*answers[0].ranking));
  PrintAnswers("MxNxK", answers, device);
}

void PrintKernelTable(const v1::PlanKernelTableRequest& request,
                      const v1::PlanKernelTableResponse& response) {
  absl::PrintF("Mx%dx%d on %s: %d config%s", request.problem().n(),
               request.problem().k(), response.device().name(),
               response.configs_size(),
               response.configs_size() == 1 ? "" : "s");
  if (request.max_configs() != 0) {
    absl::PrintF(", predicted %.1f%% slower than with no limit",
                 100 * std::expm1(response.predicted_loss()));
  }
  absl::PrintF("\n");
  const bool has_knobs = HasKnobs(response.configs(0));
  if (has_knobs) absl::PrintF("%s\n", DescribeBasis(response));
  Table table =
      has_knobs
          ? Table({">from M", ">to M", "tile", ">warps", ">stages", ">group"})
          : Table({">from M", ">to M", "tile", "streams"});
  int64_t first_m = 1;
  for (const auto& range : response.ranges()) {
    const v1::KernelConfig& config = response.configs(range.config_index());
    table.AddRow({absl::StrCat(first_m), absl::StrCat(range.max_m()),
                  Sides(config.tile()),
                  has_knobs ? OrDash(config.num_warps()) : Streamed(config),
                  OrDash(config.num_stages()), OrDash(config.group_size_m())});
    first_m = range.max_m() + 1;
  }
  table.Print();
}

void PrintShardedGemm(const v1::PlanShardedGemmRequest& request,
                      const v1::PlanShardedGemmResponse& response) {
  const std::string dim = request.split() == v1::SPLIT_N ? "N" : "K";
  absl::PrintF("%s on %d x %s, cut along %s", Sides(request.problem()),
               request.shard_count(), response.device().name(), dim);
  if (response.collective() != v1::COLLECTIVE_NONE) {
    absl::PrintF(", then %s of %s",
                 report::ShortEnumName(
                     v1::Collective_Name(response.collective()), "COLLECTIVE_"),
                 report::FormatBytes(response.collective_bytes()));
  }
  absl::PrintF("\n");
  PrintShards(response, dim);
  std::vector<ShapeAnswer> answers;
  for (const v1::LocalGemm& local : response.local_gemms()) {
    answers.push_back({Sides(local), &local.ranking()});
  }
  PrintAnswers("local MxNxK", answers, response.device());
}

}  // namespace tileplan::cli
