#include "server/llm/search/layouts.h"

#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

// From the largest down.
std::vector<int64_t> Divisors(int64_t x) {
  std::vector<int64_t> divisors;
  for (int64_t divisor = x; divisor >= 1; --divisor) {
    if (Divides(divisor, x)) divisors.push_back(divisor);
  }
  return divisors;
}

void AddExpertChoices(const Model& model, const EngineRules& engine,
                      Layout layout, std::vector<Layout>& layouts) {
  layouts.push_back(layout);
  if (model.routing.expert_count == 0) return;
  layout.expert_parallel = true;
  if (!engine.layout.sizes_expert_parallelism) {
    if (layout.tensor_parallel * layout.data_parallel > 1) {
      layouts.push_back(layout);
    }
    return;
  }
  for (const int64_t size : Divisors(layout.tensor_parallel)) {
    layout.expert_parallel_size = size;
    if (size > 1) layouts.push_back(layout);
  }
}

}  // namespace

std::vector<Layout> LayoutsOn(const Model& model, const EngineRules& engine,
                              int64_t gpu_count) {
  const bool can_split_attention =
      engine.layout.splits_attention &&
      !engine.layout.never_split_attention.Has(model);
  std::vector<Layout> layouts;
  for (const int64_t tp : Divisors(gpu_count)) {
    for (const int64_t dp : Divisors(gpu_count / tp)) {
      AddExpertChoices(model, engine, {tp, gpu_count / tp / dp, dp}, layouts);
    }
    for (const int64_t dp : Divisors(can_split_attention ? tp : 1)) {
      if (dp == 1) continue;
      AddExpertChoices(model, engine,
                       {.tensor_parallel = tp,
                        .pipeline_parallel = gpu_count / tp,
                        .data_parallel = dp,
                        .data_parallel_attention = true},
                       layouts);
    }
  }
  return layouts;
}

}  // namespace tileplan::llm
