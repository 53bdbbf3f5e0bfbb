#ifndef TILEPLAN_SERVER_LOCAL_AITER_CONFIGS_H_
#define TILEPLAN_SERVER_LOCAL_AITER_CONFIGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tileplan::local {

struct AiterConfig {
  std::string name;  // Under the folder.
  std::string content;
};

// The files of aiter's two tables for dense block FP8, from its configs folder.
absl::StatusOr<std::vector<AiterConfig>> ReadAiterConfigs(
    const std::string& folder);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_AITER_CONFIGS_H_
