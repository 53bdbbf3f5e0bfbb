// The names of the measured files that each known release of an engine ships.

#ifndef TILEPLAN_SERVER_EXPORT_SHIPPED_NAMES_H_
#define TILEPLAN_SERVER_EXPORT_SHIPPED_NAMES_H_

#include <string>
#include <vector>

#include "server/export/files.h"
#include "server/llm/engine/rules.h"

namespace tileplan::exports {

// The paths of those `files`, and of their `_down` partners, that it has too.
std::vector<std::string> ShippedPaths(const llm::EngineRules& engine,
                                      const std::vector<File>& files);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_SHIPPED_NAMES_H_
