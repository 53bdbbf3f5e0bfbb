// Every engine release that tileplan has rules for.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_CATALOG_CATALOG_H_
#define TILEPLAN_SERVER_LLM_ENGINE_CATALOG_CATALOG_H_

#include <span>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/llm/engine/rules.h"

namespace tileplan::llm {

// The default release of each engine.
std::span<const EngineRules* const> DefaultEngines();

// The newest release that is no newer than `version`, or else the oldest. An
// empty version means the default. Whatever follows its numbers is ignored, as
// in "0.35.1rc2.dev7+rocm".
absl::StatusOr<const EngineRules*> FindRelease(Engine engine,
                                               absl::string_view version);

// Whether the rules were made for just this version.
bool IsRelease(const EngineRules& rules, absl::string_view version);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_CATALOG_CATALOG_H_
