// aiter changes how weights are padded and stored, and so what fits.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_AITER_ADVICE_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_AITER_ADVICE_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/placement/memory.h"

namespace tileplan::llm {

// The same with aiter switched the other way. Nothing if there is no choice.
std::optional<Deployment> WithAiterSwitched(const Model& model,
                                            const Deployment& deployment);

// A sentence if the layout fits only one way, and else empty.
absl::StatusOr<std::string> AdviseOnAiter(const Ranks& ranks,
                                          const Memory& memory,
                                          WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_AITER_ADVICE_H_
