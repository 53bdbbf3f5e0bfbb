#include "server/llm/timing/step_time.h"

#include <algorithm>

namespace tileplan::llm {
namespace {

// A batch, as one rank meets it.
struct StepTokens {
  StepTokens(const RankWork& work, const Batch& batch,
             double tokens_per_request)
      : own_requests(OwnShare(batch.requests, work)),
        own_prompts(OwnShare(batch.prompts, work)),
        own_prompt_tokens(own_prompts *
                          (batch.prompt_tokens - batch.cached_tokens)),
        per_request(tokens_per_request),
        own(own_requests * per_request + own_prompt_tokens),
        all(batch.requests * per_request +
            batch.prompts * (batch.prompt_tokens - batch.cached_tokens)),
        own_sampled(own_requests * per_request + own_prompts),
        all_sampled(batch.requests * per_request + batch.prompts) {}

  // A request or a prompt stays in one group, and the others wait for it.
  static double OwnShare(double count, const RankWork& work) {
    return std::max(count / work.group_count, std::min(count, 1.0));
  }

  double own_requests;
  double own_prompts;
  double own_prompt_tokens;
  double per_request;
  double own;
  double all;
  double own_sampled;
  double all_sampled;
};

double LinearUs(const GpuSpeeds& gpu, const LinearWork& linear,
                double own_tokens, double all_tokens) {
  const double tokens = linear.reach.has_all_groups
                            ? all_tokens
                            : own_tokens * linear.reach.share;
  return linear.layer_count * GemmUs(gpu, linear.shape, tokens);
}

double AllLinearsUs(const GpuSpeeds& gpu, const RankWork& work,
                    const StepTokens& tokens) {
  double time_us = work.dense_widening_bytes / gpu.bytes_per_us;
  for (const LinearWork& linear : work.linears)
    time_us += LinearUs(gpu, linear, tokens.own, tokens.all);
  return time_us;
}

double AllExpertsUs(const GpuSpeeds& gpu, const RankWork& work,
                    const StepTokens& tokens) {
  double time_us = work.expert_widening_bytes / gpu.bytes_per_us;
  for (const auto& [shape, layer_count, fused_count] : work.experts) {
    ExpertLoad load = BusiestRank(shape, tokens.all, gpu.fit->evenness);
    load.touched_count += fused_count;
    load.row_count += fused_count * tokens.all / shape.part_count;
    time_us += layer_count * ExpertsUs(gpu, shape, load);
  }
  return time_us;
}

// Drafted tokens share one reading of the cache.
double DecodeMixersUs(const GpuSpeeds& gpu, const RankWork& work,
                      const StepTokens& tokens, double context) {
  double time_us = 0;
  for (const AttentionWork& layer : work.attention) {
    const double seen =
        std::min(context, layer.span_tokens) +
        std::min(context * layer.summaries_per_token, layer.summary_limit);
    time_us += layer.layer_count *
               (layer.is_latent ? gpu.fit->latent_attention_scale : 1) *
               DecodeAttentionUs(
                   gpu, tokens.own_requests * seen, layer.token_bytes,
                   layer.decode_madds * tokens.per_request, layer.is_latent);
  }
  for (const StateWork& layer : work.states)
    time_us += layer.layer_count *
               DecodeStateUs(gpu, tokens.own_requests, layer.bytes);
  return time_us * gpu.fit->decode_attention_scale;
}

double PrefillMixersUs(const GpuSpeeds& gpu, const RankWork& work,
                       const StepTokens& tokens, const Batch& batch) {
  const double first = batch.cached_tokens;
  const double end = batch.prompt_tokens;
  double time_us = 0;
  for (const AttentionWork& layer : work.attention) {
    double seen = MeanSeenTokens(first, end, layer.span_tokens);
    if (const double rate = layer.summaries_per_token; rate > 0)
      seen += MeanSeenTokens(first * rate, end * rate, layer.summary_limit);
    const double madds =
        layer.prefill_madds * (layer.is_sparse ? gpu.fit->sparse_cost : 1);
    time_us += layer.layer_count *
               PrefillAttentionUs(gpu, tokens.own_prompt_tokens, seen, madds);
  }
  for (const StateWork& layer : work.states)
    time_us += layer.layer_count *
               PrefillStateUs(gpu, tokens.own_prompt_tokens, layer.value_count);
  return time_us;
}

// An indexer scores the whole context, in FP8, and every rank does all of it.
double IndexersUs(const GpuSpeeds& gpu, const RankWork& work,
                  const StepTokens& tokens, const Batch& batch) {
  const double decode_pairs = tokens.own_requests * batch.context_tokens;
  const double prefill_pairs = tokens.own_prompt_tokens *
                               (batch.prompt_tokens + batch.cached_tokens) / 2;
  double time_us = 0;
  for (const AttentionWork& layer : work.attention) {
    time_us += layer.layer_count *
               (decode_pairs * layer.index_bytes / gpu.bytes_per_us +
                2 * prefill_pairs * layer.index_madds / gpu.flops_8_per_us);
  }
  return time_us * gpu.fit->index_cost;
}

double AllMixersUs(const GpuSpeeds& gpu, const RankWork& work,
                   const StepTokens& tokens, const Batch& batch) {
  return (batch.requests > 0
              ? DecodeMixersUs(gpu, work, tokens, batch.context_tokens)
              : 0) +
         (batch.prompts > 0 ? PrefillMixersUs(gpu, work, tokens, batch) : 0) +
         IndexersUs(gpu, work, tokens, batch);
}

double ReductionsUs(const GpuSpeeds& gpu, const RankWork& work,
                    const StepTokens& tokens) {
  const double own_bytes = tokens.own * work.token_bytes;
  double time_us = 0;
  for (const auto& [group, layer_count, gathers_groups] : work.reductions) {
    // A gather and a scatter are the two halves of an all-reduce, launched
    // apart. Each group is padded to the busiest.
    time_us += layer_count *
               (gathers_groups
                    ? AllReduceUs(gpu, group, own_bytes * work.group_count) +
                          gpu.fit->link_floor_us
                    : AllReduceUs(gpu, group, own_bytes));
  }
  return time_us;
}

double StageSendsUs(const GpuSpeeds& gpu, const RankWork& work,
                    const StepTokens& tokens) {
  const double bytes = tokens.own * work.token_bytes;
  return (work.stage_count - 1 - work.network_hop_count) *
             SendUs(gpu, bytes, /*leaves_node=*/false) +
         work.network_hop_count * SendUs(gpu, bytes, /*leaves_node=*/true);
}

// Norms, rotations, routing and quantising, in units of a plain layer's.
double SmallKernelCount(const ServingConstants& fit,
                        const LayerCounts& layers) {
  return layers.all + fit.latent_kernels * layers.latent +
         fit.sparse_kernels * layers.indexed +
         fit.linear_kernels * layers.stateful +
         fit.block_kernels * layers.block_scaled +
         fit.expert_kernels * layers.expert +
         fit.block_expert_kernels * layers.block_expert;
}

double SmallKernelsUs(const GpuSpeeds& gpu, const RankWork& work,
                      const StepTokens& tokens) {
  const ServingConstants& fit = *gpu.fit;
  return fit.layer_us * SmallKernelCount(fit, work.layers) +
         fit.token_passes * work.layers.all * tokens.own * work.token_bytes /
             gpu.bytes_per_us;
}

// Adds `share` of the model's layers, and then lm_head, `count` times over.
void AddPasses(const GpuSpeeds& gpu, const RankWork& work,
               const StepTokens& tokens, const Batch& batch, double share,
               double count, StepTime& time) {
  const double layers = share * count;
  time.gemm_us +=
      layers * AllLinearsUs(gpu, work, tokens) +
      count * LinearUs(gpu, work.head, tokens.own_sampled, tokens.all_sampled);
  time.experts_us += layers * AllExpertsUs(gpu, work, tokens);
  time.attention_us += layers * AllMixersUs(gpu, work, tokens, batch);
  time.collectives_us += layers * ReductionsUs(gpu, work, tokens);
  time.overhead_us += layers * SmallKernelsUs(gpu, work, tokens);
}

// A step with a prompt is no replayed graph, so it cannot outrun the host that
// launches it.
double LaunchWaitUs(const ServingConstants& fit, const RankWork& work,
                    double busy_us) {
  const double each_us =
      work.mixes_phases ? fit.mixed_launch_us : fit.prefill_launch_us;
  return Blend(busy_us, each_us * SmallKernelCount(fit, work.layers)) - busy_us;
}

}  // namespace

StepTime TimeOfStep(const GpuSpeeds& gpu, const RankWork& work,
                    const Batch& batch) {
  const ServingConstants& fit = *gpu.fit;
  const double draft_tokens =
      batch.speculates && batch.requests > 0 ? work.draft_tokens : 0;
  const StepTokens tokens(work, batch, 1 + draft_tokens);
  StepTime time = {
      .collectives_us = StageSendsUs(gpu, work, tokens),
      .overhead_us = fit.step_us + fit.request_us * tokens.own_requests};
  AddPasses(gpu, work, tokens, batch, 1, 1, time);
  if (draft_tokens > 0) {
    // Each draft runs one layer, which is taken to be like the model's own.
    const Batch drafts = {batch.requests, batch.context_tokens};
    AddPasses(gpu, work, {work, drafts, 1}, drafts, 1 / work.layers.all,
              draft_tokens, time);
  }
  if (batch.prompts > 0)
    time.overhead_us += LaunchWaitUs(fit, work, time.TotalUs());
  // The other stages wait for the longest.
  time.overhead_us += (work.stage_imbalance - 1) * time.TotalUs();
  return time;
}

double PromptCacheBytes(const RankWork& work, double prompt_tokens) {
  double bytes = 0;
  for (const AttentionWork& layer : work.attention) {
    // A sparse layer keeps what it does not pick.
    const bool keeps_all = layer.is_sparse && layer.summaries_per_token == 0;
    const double kept = keeps_all
                            ? prompt_tokens
                            : std::min(prompt_tokens, layer.span_tokens) +
                                  prompt_tokens * layer.summaries_per_token;
    bytes += layer.layer_count *
             (kept * layer.token_bytes + prompt_tokens * layer.index_bytes);
  }
  for (const StateWork& layer : work.states)
    bytes += layer.layer_count * layer.bytes;
  return bytes;
}

}  // namespace tileplan::llm
