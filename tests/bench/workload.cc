#include <algorithm>
#include <map>

#include "server/gemm/models/models.h"
#include "server/gemm/origami/model.h"
#include "server/rpc/handlers/methods.h"
#include "tests/bench/peer.h"
#include "tests/bench/rows.h"
#include "tests/support/vectors.h"

namespace tileplan::bench {

CandidateSet DenseSet() {
  std::vector<KernelConfig> configs;
  for (int64_t m = 16; m <= 256; m += 16) {
    for (int64_t n = 16; n <= 256; n += 16) {
      for (const int64_t k : {32, 64, 128, 256}) {
        for (const int32_t occupancy : {1, 2})
          configs.push_back({.tile = {m, n, k}, .occupancy = occupancy});
      }
    }
  }
  return CandidateSet(configs);
}

std::vector<Case> Workload(const CandidateSet& candidates) {
  origami::Model model;
  std::vector<Case> cases;
  const std::vector<testing::Row> rows = testing::ReadVectors("workload.csv");
  for (size_t i = 0; i < rows.size(); i += is_counting ? 10 : 1) {
    const testing::Row& row = rows[i];
    const Device device = testing::VectorDevice(row.Text("device"));
    const DataType type = row.Type("dtype");
    const GemmFormat format = {{type}, {type}, DataType::kBf16, type};
    const origami::Machine machine =
        origami::MakeMachine(device, device.figures.cu_count);
    cases.push_back({device,
                     model.Prepare(machine, format, candidates).value(),
                     {{row.Int("m"), row.Int("n"), row.Int("k")}, format}});
  }
  return cases;
}

// Its inputs are built just before each call, untimed, which also leaves them
// in the processor's cache.
Side PeerPicks(const std::vector<Case>& cases) {
  return [&cases] {
    double total_us = 0;
    for (const Case& each : cases) {
      const Peer peer(each.device, *each.set, each.problem.shape);
      total_us += Timed([&] { peer.Select(1); });
    }
    return total_us;
  };
}

std::vector<v1::SelectKernelsRequest> Batches(const std::vector<Case>& cases,
                                              int count, int first) {
  std::map<std::string, std::vector<Problem>> by_device;
  for (const Case& each : cases)
    by_device[each.device.name].push_back(each.problem);
  std::vector<v1::SelectKernelsRequest> batches;
  for (const auto& [device, problems] : by_device) {
    v1::SelectKernelsRequest& batch = batches.emplace_back();
    batch.mutable_selection()->mutable_device()->set_name(device);
    for (int i = first; i < first + count; ++i) {
      const Problem& problem = problems[i % problems.size()];
      v1::Problem& added = *batch.add_problems();
      added.set_m(problem.shape.m);
      added.set_n(problem.shape.n);
      added.set_k(problem.shape.k);
      added.set_a_dtype(std::string(DataTypeName(problem.format.a.type)));
    }
  }
  return batches;
}

void AddCandidates(const CandidateSet& candidates, v1::Selection& selection) {
  for (const KernelConfig& config : candidates.configs()) {
    v1::KernelConfig& added = *selection.add_candidates();
    added.mutable_tile()->set_m(static_cast<int32_t>(config.tile.m));
    added.mutable_tile()->set_n(static_cast<int32_t>(config.tile.n));
    added.mutable_tile()->set_k(static_cast<int32_t>(config.tile.k));
    added.set_occupancy(config.occupancy);
  }
}

std::string Answer(absl::string_view method, const std::string& request,
                   Helpers* helpers) {
  static auto* const kModels = new Models;
  static const auto* const kDevices = new DeviceCatalog(std::nullopt, {});
  const Limits limits;
  WorkBudget budget(limits.max_work_units, nullptr, helpers);
  Call call = {*kDevices, *kModels, limits, "", budget};
  return std::ranges::find(AllMethods(), method, &Method::name)
      ->answer(call, request)
      .value();
}

}  // namespace tileplan::bench
