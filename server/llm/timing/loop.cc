#include "server/llm/timing/loop.h"

#include <algorithm>
#include <cmath>

#include "server/base/arithmetic.h"
#include "server/base/portable_math.h"

namespace tileplan::llm {
namespace {

// What prompts cost one request in its life.
struct PrefillCost {
  double stall_us = 0;  // In which it does not decode, for everyone's prompts.
  double wait_us = 0;   // The part of that before its own first token.
  StepTime step;
};

// Arrivals are taken for Poisson's, and this is their mean among the steps that
// have any.
double PromptsWhenAny(double prompts_per_step) {
  return prompts_per_step /
         (1 - PortableExp(-std::min(prompts_per_step, 100.0)));
}

PrefillCost CostOfPrompts(const GpuSpeeds& gpu, const RankWork& work,
                          const LoopLimits& limits, const Workload& workload,
                          double running, double step_count, double decode_us) {
  const ServingConstants& fit = *gpu.fit;
  const double new_tokens =
      Real(workload.input_tokens - workload.CachedTokens());
  const double group_prompts = limits.batched_tokens / new_tokens;
  const double most_prompts =
      std::min(running, work.group_count * group_prompts);
  const double prompts =
      workload.equal_lengths
          ? most_prompts
          : std::min(most_prompts, PromptsWhenAny(running / step_count));
  const double riders = work.mixes_phases ? running - 1 : 0;

  PrefillCost cost = {
      .step = TimeOfStep(gpu, work, BatchOf(workload, riders, prompts))};
  const double step_us = cost.step.TotalUs();
  const double full_step_us =
      TimeOfStep(gpu, work, BatchOf(workload, 0, most_prompts)).TotalUs();

  // A wave is every running request's prompt at once. The first of a run is
  // one, and with equal lengths so is each, unless decoding goes on and
  // staggers them.
  const double wave_us = running / most_prompts * full_step_us;
  constexpr double kFirstShare = 1.0 / kRequestsPerClient;
  const double wave_share =
      workload.equal_lengths && !work.mixes_phases ? 1 : kFirstShare;
  // Requests that ride in a step lose only what the prompts add to it.
  const double added_us = std::max(step_us - (riders > 0 ? decode_us : 0), 0.0);
  cost.stall_us = std::lerp(added_us * running / prompts, wave_us, wave_share);

  const double wave_wait_us =
      (wave_us +
       std::min(wave_us, full_step_us / std::min(most_prompts, 1.0))) /
      2;
  const double own_us = step_us / std::min(prompts, 1.0);
  double later_wait_us = wave_wait_us;
  if (!workload.equal_lengths) {
    // Another's prompt may be under way.
    const double stalled_share =
        cost.stall_us / (step_count * decode_us + cost.stall_us);
    later_wait_us =
        own_us * (1 + fit.queue_share * stalled_share * (1 - 1 / running));
  } else if (work.mixes_phases) {
    later_wait_us = std::min(wave_wait_us, fit.wave_steps * own_us);
  }
  // On average, no more than half of the other prompts go before its own.
  cost.wait_us = std::min(std::lerp(later_wait_us, wave_wait_us, kFirstShare),
                          own_us + std::max(cost.stall_us - own_us, 0.0) / 2);
  return cost;
}

// What it takes to get a request to the scheduler, and its first token out.
double FrontUs(const ServingConstants& fit, const Workload& workload) {
  return fit.front_us + fit.front_token_us * Real(workload.input_tokens);
}

// One copy with no queue.
ServingPoint PredictCopy(const GpuSpeeds& gpu, const RankWork& work,
                         const LoopLimits& limits, const Workload& workload,
                         Duty duty, double running) {
  const double output_tokens = Real(workload.output_tokens);
  const double step_count =
      output_tokens / std::max(workload.accepted_length, 1.0);
  const StepTime decode = TimeOfStep(gpu, work, BatchOf(workload, running, 0));
  const double decode_us = decode.TotalUs();
  const PrefillCost prompts =
      duty == Duty::kDecode ? PrefillCost()
                            : CostOfPrompts(gpu, work, limits, workload,
                                            running, step_count, decode_us);
  // The rest of the stall falls evenly on the tokens, the first among them.
  const double token_stall_us =
      std::max(prompts.stall_us - prompts.wait_us, 0.0) / output_tokens;
  return {.workload = workload,
          .first_token_ms =
              (prompts.wait_us + token_stall_us +
               gpu.fit->admit_steps * decode_us + FrontUs(*gpu.fit, workload)) /
              1000,
          .token_ms =
              (decode_us * step_count / output_tokens + token_stall_us) / 1000,
          .decode = decode,
          .prefill = prompts.step,
          .typical_error = gpu.fit->typical_error};
}

}  // namespace

Batch BatchOf(const Workload& workload, double requests, double prompts) {
  const double input_tokens = Real(workload.input_tokens);
  return {.requests = requests,
          .context_tokens = input_tokens + Real(workload.output_tokens) / 2,
          .prompts = prompts,
          .prompt_tokens = input_tokens,
          .cached_tokens = Real(workload.CachedTokens()),
          .speculates = workload.accepted_length > 0};
}

ServingPoint PredictLoop(const GpuSpeeds& gpu, const RankWork& work,
                         const LoopLimits& limits, const Workload& workload,
                         Duty duty) {
  const double clients = Real(workload.concurrency);
  const double all_running = std::min(
      clients, work.copy_count * work.group_count * limits.running_requests);
  // Each copy is a loop of its own, and so is each of the batches that a
  // pipeline has in flight.
  const double running =
      std::max(all_running / (work.copy_count * work.stage_count), 1.0);
  const bool is_partly_alone = running > 1 && running < 2;
  ServingPoint point = PredictCopy(gpu, work, limits, workload, duty,
                                   is_partly_alone ? 2 : running);
  if (is_partly_alone) {
    const ServingPoint alone =
        PredictCopy(gpu, work, limits, workload, duty, 1);
    point.first_token_ms =
        std::lerp(alone.first_token_ms, point.first_token_ms, running - 1);
    point.token_ms = std::lerp(alone.token_ms, point.token_ms, running - 1);
    for (const auto& [name, part] : kStepParts)
      point.decode.*part =
          std::lerp(alone.decode.*part, point.decode.*part, running - 1);
  }
  // The rest queue for a place.
  point.first_token_ms += (clients / all_running - 1) *
                          (point.first_token_ms +
                           Real(workload.output_tokens - 1) * point.token_ms);
  point.running_requests = std::llround(all_running);
  return point;
}

}  // namespace tileplan::llm
