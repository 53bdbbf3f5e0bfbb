// The benchmark's C++ rows. Each prints a line of JSON, for bench.py to show.

#ifndef TILEPLAN_TESTS_BENCH_ROWS_H_
#define TILEPLAN_TESTS_BENCH_ROWS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/base/work_budget.h"
#include "server/gemm/origami/ranking.h"
#include "server/gemm/selector.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan::bench {

// Set under callgrind, which gets a sample of the workload and one round.
inline bool is_counting = false;

// Microseconds. Callgrind counts the instructions inside it, and no others.
double Timed(absl::FunctionRef<void()> work);

// Does one round, and returns its microseconds.
using Side = std::function<double()>;

// The sides take turns, so that both meet the same machine. The ratio is the
// median over the rounds of `theirs` over `ours`.
void Compare(const std::string& name, int64_t items, const Side& ours,
             const Side& theirs);

void Report(const std::string& name, double ours, double theirs, double ratio);

// Ends the run with the message, if a check of the answers fails.
void Require(bool holds, const std::string& message);

double Quantile(std::vector<double> values, double share);

// One of the workload's GEMMs.
struct Case {
  Device device;
  std::shared_ptr<const origami::PreparedSet> set;
  Problem problem;
};

std::vector<Case> Workload(const CandidateSet& candidates);
CandidateSet DenseSet();  // Of 2,048.

// Upstream's pick for each of `cases`, which must outlive it.
Side PeerPicks(const std::vector<Case>& cases);

// A request for each device of `cases`, with `count` of its problems, round and
// round from `first`.
std::vector<v1::SelectKernelsRequest> Batches(const std::vector<Case>& cases,
                                              int count, int first);
void AddCandidates(const CandidateSet& candidates, v1::Selection& selection);

// A request's handler, with its decoding and encoding, in this process.
std::string Answer(absl::string_view method, const std::string& request,
                   Helpers* helpers = nullptr);

void SelectionRows();
void ScalingRows();

// These call the servers that bench.py starts.
void ServerRows(const std::string& address, int pid);
void ThreadRow(const std::string& one_thread, const std::string& two_threads);
void FloodRow(const std::string& address);
void Soak(const std::string& address);

}  // namespace tileplan::bench

#endif  // TILEPLAN_TESTS_BENCH_ROWS_H_
