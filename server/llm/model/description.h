// What vLLM built from a model's config, one layout at a time, as
// `python -m tileplan.describe` wrote it down.

#ifndef TILEPLAN_SERVER_LLM_MODEL_DESCRIPTION_H_
#define TILEPLAN_SERVER_LLM_MODEL_DESCRIPTION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/work_budget.h"
#include "server/hardware/architecture.h"
#include "server/llm/model/model.h"

namespace tileplan::llm {

inline constexpr char kDescriptionField[] = "description_json";

struct Description {
  struct Entry {
    int64_t tensor_parallel = 1;
    bool expert_parallel = false;
    std::string refusal;  // vLLM's. If it is set, the model is empty.
    Model model;
  };

  // Null if that layout was not tried.
  const Entry* Find(int64_t tensor_parallel, bool expert_parallel) const;

  // That writes another, for this GPU.
  std::string Command(absl::string_view device_name, bool with_aiter) const;

  std::string engine_version;
  Arch arch = Arch::kGfx942;
  bool aiter = false;
  bool pipelines = false;
  bool ran_own_code = false;
  std::vector<Entry> entries;
};

// `config_digest` is that of the files which the description must be of. Gives
// the model of its first legal layout, which owns the rest.
absl::StatusOr<Model> ReadDescription(absl::string_view text,
                                      absl::string_view config_digest,
                                      WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_DESCRIPTION_H_
