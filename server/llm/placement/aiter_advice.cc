#include "server/llm/placement/aiter_advice.h"

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/placement/breaches.h"

namespace tileplan::llm {

std::optional<Deployment> WithAiterSwitched(const Model& model,
                                            const Deployment& deployment) {
  if (!HasAiterKernels(deployment.device.arch) || model.routing.fused ||
      model.description)
    return std::nullopt;
  Deployment other = deployment;
  other.aiter = !deployment.aiter;
  other.aiter_moe.reset();
  if (Ranks(model, other).aiter == Ranks(model, deployment).aiter)
    return std::nullopt;
  return other;
}

absl::StatusOr<std::string> AdviseOnAiter(const Ranks& ranks,
                                          const Memory& memory,
                                          WorkBudget& budget) {
  // Whoever has not asked for it, and fits, need not hear of it.
  if (!memory.fits || (*memory.fits && !ranks.aiter)) return "";
  const std::optional<Deployment> other =
      WithAiterSwitched(ranks.model, ranks.deployment);
  if (!other) return "";
  const Ranks switched(ranks.model, *other);
  if (!FindBreaches(switched).empty()) return "";
  TILEPLAN_ASSIGN_OR_RETURN(const Memory theirs, PlanMemory(switched, budget));
  if (theirs.fits == memory.fits) return "";
  const bool needs_aiter = *memory.fits == ranks.aiter;
  const auto gib = [&](bool with_aiter) {
    return Real((with_aiter == ranks.aiter ? memory : theirs).weight_bytes) /
           0x1p30;
  };
  return absl::StrFormat(
      "This layout fits only %s aiter: a rank's weights take %.1f GiB with it, "
      "and %.1f GiB without.",
      needs_aiter ? "with" : "without", gib(true), gib(false));
}

}  // namespace tileplan::llm
