// A model's JSON files, from the Hugging Face Hub or from its local cache. The
// variables and the cache's layout are huggingface_hub's.

#ifndef TILEPLAN_SERVER_LOCAL_HUB_H_
#define TILEPLAN_SERVER_LOCAL_HUB_H_

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan::local {

// In the order in which they are stored, so that a snapshot with a config is
// whole.
inline constexpr const char* kModelFileNames[] = {
    "hf_quant_config.json", "quant_config.json", "quantize_config.json",
    "quantization_config.json", "config.json"};

struct HubModel {
  std::string name;      // "Qwen/Qwen3-8B".
  std::string revision;  // Checked. Empty means main.
};

std::filesystem::path HubCache();

// The folder that has its config.json. Nothing if it must be fetched.
absl::StatusOr<std::optional<std::filesystem::path>> FindInCache(
    const HubModel& model);

// Those of the files that it has, by name. They are put in the cache too, if
// that can be written. `tell` hears what is about to be asked for, and of whom.
absl::StatusOr<std::map<std::string, std::string>> FetchFromHub(
    const HubModel& model, const std::function<void(absl::string_view)>& tell);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_HUB_H_
