// Times the pick beside upstream's on the workload, and checks that they agree.
//
// The two take turns, round after round, so that both meet the same machine.
// Each round ranks every problem once. Upstream's inputs are built just before
// each of its calls, untimed, which also leaves them in the processor's cache.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <vector>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/gemm/origami/model.h"
#include "tests/bench/peer.h"
#include "tests/support/vectors.h"

namespace tileplan::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Leaders = std::vector<origami::Score>;

constexpr int kRounds = 7;

struct Case {
  Device device;
  std::shared_ptr<const origami::PreparedSet> set;
  GemmShape shape;
};

CandidateSet DenseSet() {
  std::vector<KernelConfig> configs;
  for (int64_t m = 16; m <= 256; m += 16) {
    for (int64_t n = 16; n <= 256; n += 16) {
      for (const int64_t k : {32, 64, 128, 256}) {
        for (const int32_t occupancy : {1, 2}) {
          configs.push_back({.tile = {m, n, k}, .occupancy = occupancy});
        }
      }
    }
  }
  return CandidateSet(configs);
}

std::vector<Case> Workload(const CandidateSet& candidates) {
  origami::Model model;
  std::vector<Case> cases;
  for (const testing::Row& row : testing::ReadVectors("workload.csv")) {
    const Device device = testing::VectorDevice(row.Text("device"));
    const DataType type = row.Type("dtype");
    const origami::Machine machine =
        origami::MakeMachine(device, device.figures.cu_count);
    cases.push_back(
        {device,
         model
             .Prepare(machine, {{type}, {type}, DataType::kBf16, type},
                      candidates)
             .value(),
         {row.Int("m"), row.Int("n"), row.Int("k")}});
  }
  return cases;
}

double Microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

double TimeOurs(const std::vector<Case>& cases, int64_t top_k,
                std::vector<Leaders>& answers) {
  const Clock::time_point start = Clock::now();
  for (size_t i = 0; i < cases.size(); ++i) {
    answers[i] = cases[i].set->RankBest(cases[i].shape, top_k).value();
  }
  return Microseconds(Clock::now() - start) / Real(std::ssize(cases));
}

double TimePeer(const std::vector<Case>& cases, int64_t top_k,
                std::vector<Leaders>& answers) {
  Clock::duration total{};
  for (size_t i = 0; i < cases.size(); ++i) {
    const Peer peer(cases[i].device, *cases[i].set, cases[i].shape);
    const Clock::time_point start = Clock::now();
    answers[i] = peer.Select(top_k);
    total += Clock::now() - start;
  }
  return Microseconds(total) / Real(std::ssize(cases));
}

// Below the pick, latencies that are equal on paper may come in either order.
bool Agree(const Leaders& ours, const Leaders& theirs) {
  return ours[0].index == theirs[0].index &&
         std::ranges::equal(ours, theirs, [](const auto& a, const auto& b) {
           return std::abs(a.cycles - b.cycles) <= 1e-9 * b.cycles;
         });
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Prints one row, and returns whether every answer agreed.
bool Compare(const char* name, const CandidateSet& candidates, int64_t top_k) {
  const std::vector<Case> cases = Workload(candidates);
  std::vector<Leaders> ours(cases.size());
  std::vector<Leaders> theirs(cases.size());
  std::vector<double> our_us(kRounds);
  std::vector<double> their_us(kRounds);
  std::vector<double> ratios(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    their_us[round] = TimePeer(cases, top_k, theirs);
    our_us[round] = TimeOurs(cases, top_k, ours);
    ratios[round] = their_us[round] / our_us[round];
  }
  size_t agreed = 0;
  for (size_t i = 0; i < cases.size(); ++i)
    agreed += Agree(ours[i], theirs[i]) ? 1 : 0;
  absl::PrintF("%-24s %12.1f %12.2f %7.1fx %9d of %d\n", name, Median(their_us),
               Median(our_us), Median(ratios), agreed, cases.size());
  return agreed == cases.size();
}

}  // namespace
}  // namespace tileplan::bench

int main() {
  using tileplan::CandidateSet;
  using tileplan::bench::Compare;
  absl::PrintF("%-24s %12s %12s %8s %17s\n", "for each problem", "upstream us",
               "tileplan us", "ratio", "answers agree");
  bool agreed = Compare("pick, pow2", CandidateSet::Pow2(), 1);
  agreed &= Compare("top 5, pow2", CandidateSet::Pow2(), 5);
  agreed &= Compare("pick, 2048 candidates", tileplan::bench::DenseSet(), 1);
  return agreed ? EXIT_SUCCESS : EXIT_FAILURE;
}
