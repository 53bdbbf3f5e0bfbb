// Selections and tables, in this process.

#include <algorithm>
#include <cmath>
#include <map>

#include "server/gemm/models/models.h"
#include "server/gemm/table.h"
#include "server/hardware/profiles.h"
#include "tests/bench/peer.h"
#include "tests/bench/rows.h"

namespace tileplan::bench {
namespace {

// Below the pick, latencies that are equal on paper may come in either order.
bool Agree(std::span<const origami::Score> ours,
           std::span<const origami::Score> theirs) {
  return ours[0].index == theirs[0].index &&
         std::ranges::equal(ours, theirs, [](const auto& a, const auto& b) {
           return std::abs(a.cycles - b.cycles) <= 1e-9 * b.cycles;
         });
}

void OrigamiRow(const std::string& name, const CandidateSet& candidates,
                int64_t top_k) {
  const std::vector<Case> cases = Workload(candidates);
  const auto ours = [&] {
    return Timed([&] {
      for (const Case& each : cases)
        each.set->RankBest(each.problem.shape, top_k).IgnoreError();
    });
  };
  const auto theirs = [&] {
    double total_us = 0;
    for (const Case& each : cases) {
      const Peer peer(each.device, *each.set, each.problem.shape);
      std::vector<origami::Score> leaders;
      total_us += Timed([&] { leaders = peer.Select(top_k); });
      Require(
          Agree(each.set->RankBest(each.problem.shape, top_k).value(), leaders),
          "upstream ranks otherwise");
    }
    return total_us;
  };
  Compare(name, std::ssize(cases), ours, theirs);
}

Selection SelectionOn(const Device& device, std::optional<Kernel> kernel) {
  return {
      .device = device, .cu_limit = device.figures.cu_count, .kernel = kernel};
}

// The workload's token counts and types, on real models' experts at tensor
// parallel 8.
Problem AsExperts(Problem problem, size_t number) {
  constexpr int64_t kLayers[][4] = {{256, 7168, 256, 8},
                                    {1792, 4096, 8, 2},
                                    {192, 4096, 128, 8},
                                    {1024, 5120, 128, 1}};
  const auto& [width, hidden, count, per_token] =
      kLayers[number % std::size(kLayers)];
  problem.shape = {problem.shape.m, width, hidden};
  problem.experts = {count, per_token};
  return problem;
}

// On the workload's own devices, unless `profile` names another.
void CalibratedRow(const std::string& name, Kernel kernel,
                   const std::string& profile) {
  const std::vector<Case> cases = Workload(CandidateSet::Pow2());
  Models models;
  std::map<std::pair<std::string, DataType>, std::unique_ptr<Selector>>
      selectors;
  std::vector<std::pair<Selector*, Problem>> picks;
  for (const Case& each : cases) {
    const Device device = FindProfile(profile).value_or(each.device);
    auto& selector = selectors[{device.name, each.problem.format.a.type}];
    if (!selector)
      selector = models.NewSelector(SelectionOn(device, kernel)).value();
    picks.emplace_back(selector.get(),
                       kernel == Kernel::kTritonMoe
                           ? AsExperts(each.problem, picks.size())
                           : each.problem);
  }
  const auto ours = [&] {
    WorkBudget budget(INT64_MAX);
    return Timed([&] {
      for (const auto& [selector, problem] : picks)
        selector->Rank(problem, {}, budget).value();
    });
  };
  Compare(name, std::ssize(cases), ours, PeerPicks(cases));
}

void HandlerRow() {
  const std::vector<Case> cases = Workload(CandidateSet::Pow2());
  std::vector<std::string> requests;
  for (const auto& batch :
       Batches(cases, static_cast<int>(cases.size()) / 2, 0)) {
    requests.push_back(batch.SerializeAsString());
  }
  const auto ours = [&] {
    return Timed([&] {
      for (const std::string& request : requests)
        Answer("SelectKernels", request);
    });
  };
  Compare("handler", std::ssize(cases), ours, PeerPicks(cases));
}

// A table has group sizes, so it stands in for selections with their schedules.
void TableRow(const std::string& name, bool with_schedules) {
  constexpr int64_t kLastM = 16384;
  std::vector<Case> cases = Workload(CandidateSet::Pow2());
  cases.resize(is_counting ? 2 : 16);
  Models models;
  WorkBudget budget(INT64_MAX);
  std::vector<PickTable> tables(cases.size());
  const auto ours = [&] {
    return Timed([&] {
      for (size_t i = 0; i < cases.size(); ++i) {
        cases[i].problem.shape.m = kLastM;
        tables[i] = PlanKernelTable(models, SelectionOn(cases[i].device, {}),
                                    cases[i].problem, 0, budget)
                        .value();
      }
    });
  };
  const auto theirs = [&] {
    double total_us = 0;
    std::vector<KernelConfig> picks(kLastM + 1);
    for (size_t i = 0; i < cases.size(); ++i) {
      const auto selector =
          models.NewSelector(SelectionOn(cases[i].device, {})).value();
      Problem problem = cases[i].problem;
      int64_t& m = problem.shape.m;
      total_us += Timed([&] {
        for (m = 1; m <= kLastM; ++m) {
          picks[m] =
              selector
                  ->Rank(problem, {.with_schedules = with_schedules}, budget)
                  ->choices[0]
                  .config;
        }
      });
      for (m = 1; m <= kLastM; ++m) {
        const auto range = std::ranges::lower_bound(tables[i].entry_indices, m,
                                                    {}, &MRange::max_m);
        Require(tables[i].entries[range->value].config == picks[m],
                "a table differs from a selection");
      }
    }
    return total_us;
  };
  Compare(name, std::ssize(cases), ours, theirs);
}

}  // namespace

void SelectionRows() {
  OrigamiRow("pick", CandidateSet::Pow2(), 1);
  OrigamiRow("pick 2048", DenseSet(), 1);
  OrigamiRow("top 5", CandidateSet::Pow2(), 5);
  HandlerRow();
  CalibratedRow("dense", Kernel::kTriton, "");
  CalibratedRow("experts", Kernel::kTritonMoe, "");
  CalibratedRow("dense h100", Kernel::kTriton, "h100");
  CalibratedRow("experts h100", Kernel::kTritonMoe, "h100");
  TableRow("table", true);
  TableRow("table, bare picks", false);
}

}  // namespace tileplan::bench
