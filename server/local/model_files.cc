#include "server/local/model_files.h"

#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/llm/config/config_reader.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::StatusOr<std::string> ReadModelFile(const fs::path& path) {
  absl::StatusOr<std::string> text = ReadFile(path, llm::kMaxConfigBytes);
  if (text.ok()) return text;
  return InFile("cannot read", path.string(), text.status());
}

// The one that lies beside the config under any of `names`. Empty if none does.
absl::StatusOr<std::string> ReadBeside(
    const fs::path& config, std::initializer_list<const char*> names) {
  std::string content;
  for (const char* name : names) {
    const fs::path path = config.parent_path() / name;
    std::error_code ignored;
    // A link to nothing counts: a download that was cut short leaves one.
    if (!fs::exists(fs::symlink_status(path, ignored))) continue;
    TILEPLAN_ASSIGN_OR_RETURN(std::string text, ReadModelFile(path));
    if (text.empty() || (!content.empty() && content != text)) {
      return InFile(
          "cannot use", path.string(),
          absl::InvalidArgumentError(
              text.empty() ? "it is empty; fetch it again, or remove it if the "
                             "model is not quantised"
                           : "another file beside it also says how the model "
                             "is stored; remove the wrong one"));
    }
    content = std::move(text);
  }
  return content;
}

// In huggingface_hub's order.
fs::path HubCache() {
  for (const auto& [variable, below] : {std::pair("HF_HUB_CACHE", ""),
                                        {"HUGGINGFACE_HUB_CACHE", ""},
                                        {"HF_HOME", "hub"},
                                        {"XDG_CACHE_HOME", "huggingface/hub"},
                                        {"HOME", ".cache/huggingface/hub"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / below;
  }
  return {};
}

absl::StatusOr<fs::path> FindConfig(const std::string& model) {
  std::error_code ignored;
  if (fs::is_directory(model, ignored)) return fs::path(model) / "config.json";
  if (Exists(model)) return model;
  const fs::path repository =
      HubCache() / ("models--" + absl::StrReplaceAll(model, {{"/", "--"}}));
  if (const auto commit = ReadModelFile(repository / "refs/main");
      commit.ok()) {
    return repository / "snapshots" /
           std::string(absl::StripAsciiWhitespace(*commit)) / "config.json";
  }
  // A download of one commit leaves no ref.
  const std::vector<fs::path> snapshots(
      fs::directory_iterator(repository / "snapshots", ignored), {});
  if (snapshots.size() == 1) return snapshots[0] / "config.json";
  return absl::NotFoundError(
      snapshots.empty()
          ? absl::StrCat(Quoted(model),
                         " is not a file, a folder, or a model in ",
                         HubCache().string(),
                         "; tileplan downloads nothing, so fetch its "
                         "config.json first")
          : absl::StrCat(repository.string(),
                         " has several snapshots and no main; give the folder "
                         "of one"));
}

}  // namespace

absl::StatusOr<ModelFiles> ReadModelFiles(const std::string& model) {
  TILEPLAN_ASSIGN_OR_RETURN(const fs::path config, FindConfig(model));
  ModelFiles files;
  TILEPLAN_ASSIGN_OR_RETURN(files.config_json, ReadModelFile(config));
  TILEPLAN_ASSIGN_OR_RETURN(files.hf_quant_config_json,
                            ReadBeside(config, {"hf_quant_config.json"}));
  TILEPLAN_ASSIGN_OR_RETURN(
      files.quantize_config_json,
      ReadBeside(config, {"quant_config.json", "quantize_config.json"}));
  if (files.quantize_config_json.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(files.quantize_config_json,
                              ReadBeside(config, {"quantization_config.json"}));
  }
  return files;
}

}  // namespace tileplan::local
