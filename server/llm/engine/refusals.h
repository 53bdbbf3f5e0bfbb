// The checkpoints and the attention that neither engine runs.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_REFUSALS_H_
#define TILEPLAN_SERVER_LLM_ENGINE_REFUSALS_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "server/llm/engine/ranks.h"

namespace tileplan::llm {

// `why_not` adds the engine's own reasons against a weight, and is empty if it
// has none.
std::optional<Refusal> FindRefusal(
    const Ranks& ranks,
    absl::string_view (*why_not)(const Ranks& ranks, const Matrix& matrix));

// Whether GPTQ's weights are of the kind that its loaders are now written for.
bool SuitsMarlin(const Format& format);

inline constexpr char kGptqRefusal[] =
    "loads gptq only with sym set, and a group_size of -1, 32, 64 or 128";

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_REFUSALS_H_
