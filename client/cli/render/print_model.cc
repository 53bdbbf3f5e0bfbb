#include "client/cli/render/print_model.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/render/output.h"
#include "client/cli/render/print_text.h"
#include "server/gemm/gain.h"
#include "server/report/memory_text.h"
#include "server/report/serving_text.h"

namespace tileplan::cli {
namespace {

// What fits on a first screen.
constexpr size_t kFirstLayouts = 8;
constexpr size_t kFirstRejections = 3;
constexpr int64_t kFirstTokenCounts[] = {1, 64, 4096};

bool HasSameWays(const v1::Violation& a, const v1::Violation& b) {
  return std::ranges::equal(a.ways_out(), b.ways_out(), {},
                            &v1::WayOut::description, &v1::WayOut::description);
}

void PrintWaysOut(const v1::Violation& violation) {
  for (const v1::WayOut& way : violation.ways_out()) {
    absl::PrintF("  - %s\n", way.description());
  }
  if (violation.ways_out().empty()) {
    absl::PrintF("  No nearby layout mends this; try `tileplan layouts`.\n");
  }
}

// Neighbours with the same ways out share one list of them.
void PrintViolations(const v1::PlanModelResponse& plan) {
  const auto& violations = plan.violations();
  absl::PrintF("\n");
  for (int i = 0; i < violations.size(); ++i) {
    const v1::Violation& violation = violations[i];
    absl::PrintF("%s: %s\n", violation.rule(), violation.message());
    if (i + 1 < violations.size() &&
        HasSameWays(violation, violations[i + 1])) {
      continue;
    }
    PrintWaysOut(violation);
  }
}

void PrintMemory(const v1::ModelMemory& memory) {
  absl::PrintF("\nEach rank's memory:\n");
  Print(report::MemoryCells(memory));
  if (memory.parts().empty()) return;
  absl::PrintF("\nOn the tightest rank:\n");
  Print(report::MemoryPartCells(memory.parts()));
  absl::PrintF("%s\n", report::LimitsSentence(memory));
}

// Over all the GEMMs of one kind that take a config: their total time with the
// default, over that with the picks.
std::vector<Gain> GainsOf(const v1::PlanModelResponse& plan,
                          const std::vector<int64_t>& counts, bool of_experts) {
  struct Total {
    double default_us = 0;
    double picked_us = 0;
    bool is_default = true;
  };
  std::map<int64_t, Total> totals;
  for (const v1::ModelGemm& gemm : plan.gemms()) {
    if ((gemm.problem().expert_count() > 0) != of_experts) continue;
    for (const v1::GemmPick& pick : gemm.picks()) {
      if (!pick.has_predicted_speedup() ||
          std::ranges::count(counts, pick.token_count()) == 0)
        continue;
      Total& total = totals[pick.token_count()];
      const double time_us =
          pick.predicted_us() * static_cast<double>(gemm.layer_count());
      total.default_us += time_us * pick.predicted_speedup();
      total.picked_us += time_us;
      total.is_default &= pick.is_engine_default();
    }
  }
  std::vector<Gain> gains;
  gains.reserve(totals.size());
  for (const auto& [m, total] : totals)
    gains.push_back(
        {m, m, total.default_us / total.picked_us, total.is_default});
  return gains;
}

void PrintGains(const v1::PlanModelResponse& plan,
                const std::vector<int64_t>& counts) {
  std::string lines;
  for (const bool of_experts : {true, false}) {
    if (const std::vector<Gain> gains = GainsOf(plan, counts, of_experts);
        !gains.empty())
      absl::StrAppend(&lines,
                      of_experts ? "Configs for the experts: "
                                 : "Dense configs, by their total time: ",
                      DescribeGains(gains), ".\n");
  }
  if (!lines.empty()) absl::PrintF("\n%s%s\n", lines, kGainCaveat);
}

void PrintGemms(const report::Subject& subject,
                const v1::PlanModelRequest& request,
                const v1::PlanModelResponse& plan) {
  std::vector<int64_t> counts(request.token_counts().begin(),
                              request.token_counts().end());
  if (counts.empty()) {
    counts.assign(std::begin(kFirstTokenCounts), std::end(kFirstTokenCounts));
  }
  report::Cells cells = {
      {"GEMM", "NxK", "type", ">layers", "runs on", "config"}};
  for (const int64_t count : counts) {
    cells.headings.push_back(absl::StrCat(">M=", count));
  }
  for (const v1::ModelGemm& gemm : plan.gemms()) {
    std::vector<std::string> row = {gemm.name(),
                                    report::ShapeText(gemm.problem()),
                                    gemm.problem().b_dtype(),
                                    absl::StrCat(gemm.layer_count()),
                                    report::BackendText(gemm.backend()),
                                    gemm.takes_config() ? "yes" : "no"};
    for (const int64_t count : counts) {
      const auto pick =
          std::ranges::find(gemm.picks(), count, &v1::GemmPick::token_count);
      row.push_back(pick == gemm.picks().end()
                        ? "-"
                        : absl::StrFormat("%.1f", pick->predicted_us()));
    }
    cells.rows.push_back(std::move(row));
  }
  absl::PrintF(
      "\nRank %d's GEMMs, with predicted microseconds for M tokens in one "
      "layer:\n",
      subject.rank);
  Print(cells);
  PrintGains(plan, counts);
}

void PrintPicks(const v1::ModelGemm& gemm) {
  absl::PrintF("\n%s, %s, runs on %s%s\n  config: %s\n  times: %s\n",
               gemm.name(), report::ShapeText(gemm.problem()),
               report::BackendText(gemm.backend()),
               gemm.phase() == v1::PHASE_PREFILL  ? ", in prefill only"
               : gemm.phase() == v1::PHASE_DECODE ? ", in decode only"
                                                  : "",
               gemm.config_note(), gemm.time_basis());
  if (!gemm.takes_config()) return;
  Table table({">tokens", "tile", ">warps", ">stages", ">group",
               ">predicted us", "against the untuned config"});
  for (const v1::GemmPick& pick : gemm.picks()) {
    const v1::KernelConfig& config = pick.config();
    table.AddRow(
        {absl::StrCat(pick.token_count()),
         absl::StrCat(config.tile().m(), "x", config.tile().n(), "x",
                      config.tile().k()),
         absl::StrCat(config.num_warps()), absl::StrCat(config.num_stages()),
         absl::StrCat(config.group_size_m()),
         absl::StrFormat("%.1f", pick.predicted_us()),
         pick.has_predicted_speedup()
             ? DescribeGain(pick.predicted_speedup(), pick.is_engine_default())
             : "-"});
  }
  table.Print("  ");
}

void PrintFirstLaunch(const report::Subject& subject, const v1::Launch& launch,
                      bool all) {
  constexpr int kMostNodesShown = 2;
  std::vector<std::string> lines = report::CommandLines(subject, launch);
  if (all || launch.nodes_size() <= kMostNodesShown) {
    absl::PrintF("\nTo launch the first:\n");
  } else {
    absl::PrintF(
        "\nTo launch the first, on node 0 of %d; --all shows every node's "
        "command:\n",
        launch.nodes_size());
    lines.resize(lines.size() - 2 * (launch.nodes().size() - size_t{1}));
    lines.erase(lines.end() - 2);  // The node's number.
  }
  PrintEach("", lines);
}

void PrintRejections(const v1::SearchLayoutsResponse& search, bool all) {
  if (search.rejected_count() == 0) return;
  const std::vector<report::Rejection> rejections = report::Rejections(search);
  const size_t shown =
      std::min(rejections.size(), all ? kAll : kFirstRejections);
  const bool is_partial = shown < rejections.size() ||
                          search.rejected_size() < search.rejected_count();
  absl::PrintF("\n%s rejected%s:\n",
               report::Counted(search.rejected_count(), "layout"),
               is_partial ? ", starting with" : "");
  for (size_t i = 0; i < shown; ++i) {
    absl::PrintF("%s\n", rejections[i].layouts);
    PrintEach("  - ", rejections[i].reasons);
  }
}

}  // namespace

void PrintPlan(const report::Subject& subject, const PlanView& view,
               const v1::PlanModelRequest& request,
               const v1::PlanModelResponse& plan) {
  absl::PrintF("%s\n", report::Heading(subject, plan.model(), plan.device(),
                                       plan.gpu_count()));
  PrintEach("", report::Verdict(plan));
  if (!plan.violations().empty()) {
    PrintViolations(plan);
    if (view.assumptions) PrintAssumptions(plan);
    return;
  }
  PrintEach("Warning: ", plan.warnings());
  if (report::MayStart(plan.memory())) {
    absl::PrintF("\n");
    PrintEach("", report::CommandLines(subject, plan.launch()));
  }
  // Whoever gives a workload has come for its times.
  if (plan.has_serving() &&
      (view.serving || request.workload().ByteSizeLong() > 0 ||
       !request.runs().empty())) {
    absl::PrintF("\nWhere a step's time goes, in predicted milliseconds:\n");
    Print(report::StepCells(plan.serving()));
    absl::PrintF("\n%s\n%s\n", report::BenchmarkLead("the server"),
                 report::BenchmarkLine(subject, plan.serving()));
  }
  PrintGemms(subject, request, plan);
  if (view.weights) {
    absl::PrintF("\nRank %d's weights:\n", subject.rank);
    Print(report::WeightCells(plan));
  }
  if (view.memory) PrintMemory(plan.memory());
  if (view.kernels) std::ranges::for_each(plan.gemms(), PrintPicks);
  if (view.assumptions) {
    PrintAssumptions(plan);
  } else {
    absl::PrintF(
        "\nFor more, add --serving, --weights, --memory, --kernels or "
        "--assumptions (%d).\n",
        plan.assumptions_size());
  }
}

void PrintLayouts(const report::Subject& subject, const LayoutsView& view,
                  const v1::SearchLayoutsRequest& request,
                  const v1::SearchLayoutsResponse& search) {
  const v1::Violation* beyond = report::FirstBeyondLayout(search);
  absl::PrintF("%s%s\n",
               report::Heading(subject, search.model(), search.device(),
                               search.gpu_count()),
               request.gpu_count() == 0 && beyond == nullptr
                   ? ", the fewest that fit"
                   : "");
  const auto& layouts = search.layouts();
  if (!layouts.empty()) {
    const bool none_fits = layouts[0].has_fits() && !layouts[0].fits();
    absl::PrintF("%s%s. %s\n\n",
                 report::Counted(layouts.size(), "legal layout"),
                 none_fits ? ", but none fits" : "", search.ordering());
    Print(report::LayoutCells(search), view.all ? kAll : kFirstLayouts);
    if (const int hidden = layouts.size() - static_cast<int>(kFirstLayouts);
        hidden > 0 && !view.all) {
      absl::PrintF("and %d more, which --all shows\n", hidden);
    }
    absl::PrintF("\n%s\n", report::LayoutLegend(search));
    if (!none_fits) PrintFirstLaunch(subject, layouts[0].launch(), view.all);
    PrintEach("Warning: ", layouts[0].warnings());
  }
  PrintEach("Warning: ", search.warnings());
  if (beyond != nullptr) {
    absl::PrintF("\n%s: %s\n", beyond->rule(), beyond->message());
    PrintWaysOut(*beyond);
  } else {
    PrintRejections(search, view.all);
  }
  if (view.assumptions) PrintAssumptions(search);
}

}  // namespace tileplan::cli
