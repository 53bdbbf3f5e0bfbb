// How a handler's time and memory grow with its request.

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "server/base/arithmetic.h"
#include "tests/bench/rows.h"
#include "tileplan/v1/layout.pb.h"

namespace tileplan::bench {
namespace {

// Only one thread runs while it is set.
bool is_weighing = false;
int64_t held_bytes = 0;
int64_t peak_bytes = 0;

void Weigh(void* block, int sign) {
  if (!is_weighing) return;
  held_bytes += sign * static_cast<int64_t>(malloc_usable_size(block));
  peak_bytes = std::max(peak_bytes, held_bytes);
}

void ScalingRow(const std::string& name, const char* method,
                const std::function<std::string(int)>& request_of_size,
                int usual_size) {
  const std::string usual = request_of_size(usual_size);
  const std::string large = request_of_size(10 * usual_size);
  const auto time = [&](const std::string& request) {
    return [&] {
      Answer(method, request);
      return Timed([&] { Answer(method, request); });
    };
  };
  Compare(name, 1, time(usual), time(large));
  const auto peak_kib = [&](const std::string& request) {
    held_bytes = peak_bytes = 0;
    is_weighing = true;
    Answer(method, request);
    is_weighing = false;
    return Real(peak_bytes) / 1024;
  };
  const double usual_kib = peak_kib(usual);
  const double large_kib = peak_kib(large);
  Report(name + " memory", usual_kib, large_kib, large_kib / usual_kib);
}

}  // namespace

void ScalingRows() {
  const std::vector<Case> cases = Workload(CandidateSet::Pow2());
  ScalingRow(
      "problems", "SelectKernels",
      [&](int count) {
        v1::SelectKernelsRequest batch = Batches(cases, 400, 0)[0];
        for (int i = 400; i < count; ++i)
          *batch.add_problems() = batch.problems(i % 400);
        return batch.SerializeAsString();
      },
      400);
  ScalingRow(
      "candidates", "SelectKernels",
      [&](int count) {
        // Each further set differs in its depths, and so is as hard to prune.
        std::vector<KernelConfig> configs(count);
        const CandidateSet dense = DenseSet();
        for (int i = 0; i < count; ++i) {
          configs[i] = dense.configs()[i % 1600 * 2048 / 1600];
          configs[i].tile.k += int64_t{16} * (i / 1600);
        }
        v1::SelectKernelsRequest batch = Batches(cases, 64, 0)[0];
        AddCandidates(CandidateSet(configs), *batch.mutable_selection());
        return batch.SerializeAsString();
      },
      1600);
  ScalingRow(
      "shards", "PlanShards",
      [](int count) {
        v1::PlanShardsRequest request;
        request.add_shape(int64_t{128} * count);
        request.add_shape(8192);
        request.add_mesh(count);
        request.add_placements()->set_shard_dim(0);
        return request.SerializeAsString();
      },
      1600);
}

}  // namespace tileplan::bench

[[gnu::noinline]] void* operator new(size_t size) {
  void* block = std::malloc(size);
  tileplan::bench::Weigh(block, 1);
  return block;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  tileplan::bench::Weigh(block, -1);
  std::free(block);
}

void operator delete(void* block, size_t /*size*/) noexcept {
  operator delete(block);
}
