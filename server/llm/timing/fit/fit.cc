#include "server/llm/timing/fit/fit.h"

#include <cminpack.h>

#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <utility>

namespace tileplan::llm::fit {
namespace {

using C = ServingConstants;

// One factor on some constants: on `start`, or if that is 0 on what they are.
struct Unknown {
  std::vector<ServingConstant> members;
  double start = 0;
  double spread_pull =
      0;  // Holds each architecture to the others. 0 if all share one value.
};

// Chosen by cross-validation. A pull weighs a logarithm's change against one
// run's error.
constexpr double kKernelPull = 0.05;
constexpr double kKernelSpreadPull = 0.3;
constexpr double kRunPull = 0.6;
constexpr double kRunSpreadPull = 0.8;
constexpr double kFirstTokenWeight = 0.4;

std::vector<Unknown> KernelUnknowns(size_t kind) {
  const std::vector<std::pair<ServingConstant, double>> starts[] = {
      {{&C::gemm_floor_us, 4},
       {&C::gemm_depth_us, 0.5},
       {&C::gemm_memory, 0.8},
       {&C::gemm_memory_block, 0.7},
       {&C::gemm_flops_16, 0.6},
       {&C::gemm_flops_8, 0.6},
       {&C::gemm_flops_block, 0.5},
       {&C::gemm_flops_4, 0.5}},
      {{&C::expert_floor_us, 20},
       {&C::expert_memory, 0.8},
       {&C::expert_memory_unpacked, 0.6},
       {&C::expert_flops_16, 0.5},
       {&C::expert_flops_8, 0.5},
       {&C::expert_flops_4, 0.4},
       {&C::expert_row_passes, 4}},
      {{&C::attention_floor_us, 10},
       {&C::attention_memory, 0.8},
       {&C::latent_memory, 0.6},
       {&C::attention_flops, 0.5},
       {&C::attention_edge_tokens, 200},
       {&C::linear_floor_us, 4},
       {&C::linear_memory, 0.7},
       {&C::linear_flops, 0.05}},
      {{&C::link_floor_us, 6}, {&C::link_peer_us, 0.3}, {&C::link_share, 0.7}}};
  std::vector<Unknown> unknowns;
  for (const auto& [member, start] : starts[kind])
    unknowns.push_back({{member}, start, kKernelSpreadPull});
  return unknowns;
}

// Memory shares are not scaled, since they would trade off against `evenness`.
std::vector<Unknown> RunUnknowns() {
  constexpr double kApart = kRunSpreadPull;
  return {// Inside an engine, kernels overlap and fuse.
          {{&C::gemm_floor_us, &C::gemm_depth_us, &C::expert_floor_us,
            &C::attention_floor_us},
           0,
           kApart},
          {{&C::gemm_flops_16, &C::gemm_flops_8, &C::gemm_flops_block,
            &C::gemm_flops_4, &C::expert_flops_16, &C::expert_flops_8,
            &C::expert_flops_4},
           0,
           kApart},
          {{&C::link_share}, 0, kApart},
          {{&C::link_floor_us, &C::link_peer_us}, 0, kApart},
          // What no kernel's time shows.
          {{&C::layer_us}, 15, kApart},
          // On gfx942 every such run is slow and the others are not, so this is
          // left free to differ.
          {{&C::block_expert_kernels}, 0.3, 0.3},
          {{&C::latent_attention_scale}, 1, 0.6},
          {{&C::decode_attention_scale}, 1, kApart},
          {{&C::mixed_launch_us}, 300, kApart},
          {{&C::prefill_launch_us}, 600, kApart},
          {{&C::step_us}, 500},
          {{&C::request_us}, 10},
          {{&C::token_passes}, 10},
          {{&C::evenness}, 1},
          {{&C::sparse_cost}, 1},
          {{&C::index_cost}, 3},
          {{&C::latent_kernels}, 0.5},
          {{&C::sparse_kernels}, 1},
          {{&C::block_kernels}, 0.5},
          {{&C::expert_kernels}, 0.5},
          {{&C::linear_kernels}, 0.5},
          {{&C::queue_share}, 1},
          {{&C::wave_steps}, 3},
          {{&C::admit_steps}, 2},
          {{&C::front_us}, 10'000},
          {{&C::front_token_us}, 3}};
}

// An error above a tenth counts by its size, and not by its square.
double SoftError(double predicted, double measured) {
  constexpr double kScale = 0.1;
  const double error = std::log(predicted / measured);
  return error / std::sqrt(Blend(1, error / kScale));
}

// Levenberg-Marquardt on the logarithms of the unknowns.
struct Solver {
  // MINPACK sizes its steps by the variables, so they should not be near 0.
  static constexpr double kOrigin = 10;

  // Also writes each variable's pull toward its start.
  ServingConstantSets At(const double* variables, double* pulls) const {
    ServingConstantSets sets = base;
    const auto next = [&](double strength) {
      const double offset = *variables++ - kOrigin;
      *pulls++ = strength * offset;
      return std::exp(offset);
    };
    for (const auto& [members, start, spread_pull] : unknowns) {
      const double common = next(pull);
      for (ServingConstants& set : sets) {
        const double factor =
            common * (spread_pull > 0 ? next(spread_pull) : 1);
        for (const ServingConstant member : members)
          set.*member = (start > 0 ? start : set.*member) * factor;
      }
    }
    return sets;
  }

  static int Evaluate(void* self, int /*rows*/, int count,
                      const double* variables, double* residuals,
                      int /*flag*/) {
    const auto& solver = *static_cast<const Solver*>(self);
    solver.write_errors(solver.At(variables, residuals), residuals + count);
    return 0;
  }

  ServingConstantSets Solve() {
    constexpr double kTolerance = 1e-5;
    constexpr int kMaxSteps = 60;
    constexpr double kSquaredDifferenceStep = 1e-12;
    constexpr int kUseGivenScales = 2;
    size_t count = 0;
    for (const Unknown& unknown : unknowns)
      count += 1 + (unknown.spread_pull > 0 ? base.size() : 0);
    const size_t rows = count + error_count;
    std::vector<double> variables(count, kOrigin), scales(count, 1),
        residuals(rows), scratch(rows), jacobian(rows * count);
    std::array<std::vector<double>, 4> work;
    work.fill(std::vector<double>(count));
    std::vector<int> pivots(count);
    int evaluations = 0;
    const double first_step =
        1 / (kOrigin *
             std::sqrt(static_cast<double>(count)));  // Of the variables' norm.
    const int m = static_cast<int>(rows);
    const int n = static_cast<int>(count);
    // However it ends, the variables are the best that it saw.
    lmdif(Evaluate, this, m, n, variables.data(), residuals.data(), kTolerance,
          0, 0, kMaxSteps * (n + 1), kSquaredDifferenceStep, scales.data(),
          kUseGivenScales, first_step, 0, &evaluations, jacobian.data(), m,
          pivots.data(), work[0].data(), work[1].data(), work[2].data(),
          work[3].data(), scratch.data());
    return At(variables.data(), residuals.data());
  }

  ServingConstantSets base;
  std::vector<Unknown> unknowns;
  double pull = 0;  // Holds each unknown to its start.
  size_t error_count = 0;
  std::function<void(const ServingConstantSets&, double*)> write_errors;
};

// A model that was measured often on one device must not outvote the rest.
std::vector<double> RunWeights(std::span<const Run* const> runs) {
  constexpr double kUsualCount = 40;
  std::map<std::pair<std::string, std::string>, double> counts;
  for (const Run* run : runs) ++counts[{run->model, run->device}];
  std::vector<double> weights;
  for (const Run* run : runs)
    weights.push_back(
        std::pow(kUsualCount / counts[{run->model, run->device}], 0.25));
  return weights;
}

}  // namespace

ServingConstantSets FitKernels(const KernelTables& tables) {
  ServingConstantSets sets;
  for (size_t kind = 0; kind < tables.size(); ++kind) {
    const auto write_errors = [&](const ServingConstantSets& tried,
                                  double* errors) {
      for (const KernelTime& row : tables[kind]) {
        GpuSpeeds gpu = row.gpu;
        gpu.fit = &tried[row.set];
        *errors++ = SoftError(row.predict(gpu), row.time_us);
      }
    };
    sets = Solver{sets, KernelUnknowns(kind), kKernelPull, tables[kind].size(),
                  write_errors}
               .Solve();
  }
  return sets;
}

ServingConstantSets FitRuns(const ServingConstantSets& kernels,
                            std::span<const Run* const> runs) {
  const std::vector<double> weights = RunWeights(runs);
  const auto write_errors = [&](const ServingConstantSets& tried,
                                double* errors) {
    for (size_t i = 0; i < runs.size(); ++i) {
      const Run& run = *runs[i];
      const ServingPoint point = run.Predict(tried);
      const auto write = [&](double weight, double predicted, double measured) {
        *errors++ = measured > 0
                        ? weights[i] * weight * SoftError(predicted, measured)
                        : 0;
      };
      write(run.has_budget ? kFirstTokenWeight : 0, point.first_token_ms,
            run.first_token_ms);
      write(run.has_budget ? 1 : 0, point.token_ms, run.token_ms);
      write(1, point.TokensPerSecond(), run.tokens_per_second);
    }
  };
  return Solver{kernels, RunUnknowns(), kRunPull, 3 * runs.size(), write_errors}
      .Solve();
}

}  // namespace tileplan::llm::fit
