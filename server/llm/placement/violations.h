// Broken rules, each with the nearest ways out. Every way is tried against the
// rules before it is offered: it mends its rule, and breaks no other.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_VIOLATIONS_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_VIOLATIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/engine/deployment.h"
#include "server/llm/placement/breaches.h"

namespace tileplan::llm {

// Zero rows in gate and up, and zero columns in down, change no output. No
// engine adds them, so someone must rewrite the checkpoint.
struct CheckpointPadding {
  std::string key;  // Its path in the config.
  int64_t width = 0;
  int64_t padded_width = 0;
};

struct WayOut {
  Layout layout;  // The deployment's own, if `padding` or `field` is set.
  std::optional<CheckpointPadding> padding;
  absl::string_view field;   // Of the deployment, if that is what must change.
  bool legal = false;        // Whether it leaves no other rule broken.
  std::optional<bool> fits;  // Known only if it is legal.
  std::string description;
};

struct Violation {
  Rule rule;
  std::string subject;
  std::string message;
  std::vector<WayOut> ways_out;  // Best first.
};

// With no ways out.
Violation ToViolation(const Breach& breach);

absl::StatusOr<std::vector<Violation>> FindViolations(const Ranks& ranks,
                                                      WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_VIOLATIONS_H_
