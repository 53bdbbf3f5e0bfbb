#include "server/local/model_files.h"

#include <filesystem>
#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/engine/deployment.h"
#include "server/local/hub.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::string> ReadModelFile(const fs::path& path) {
  absl::StatusOr<std::string> text = ReadFile(path, llm::kMaxConfigBytes);
  if (text.ok()) return text;
  return InFile("cannot read", path.string(), text.status());
}

using Files = std::map<std::string, std::string>;

absl::StatusOr<Files> ReadWithNeighbours(const fs::path& config) {
  Files files;
  TILEPLAN_ASSIGN_OR_RETURN(files["config.json"], ReadModelFile(config));
  for (const char* name : kModelFileNames) {
    const fs::path path = config.parent_path() / name;
    std::error_code ignored;
    // A link to nothing counts: a download that was cut short leaves one.
    if (files.contains(name) || !fs::exists(fs::symlink_status(path, ignored)))
      continue;
    // This one can be huge, and says nothing that the others do not.
    if (name == std::string("quantization_config.json") &&
        (files.contains("quant_config.json") ||
         files.contains("quantize_config.json")))
      continue;
    TILEPLAN_ASSIGN_OR_RETURN(files[name], ReadModelFile(path));
  }
  return files;
}

// The file of any of those names. Empty if there is none.
absl::StatusOr<std::string> OneOf(const Files& files, const fs::path& folder,
                                  std::initializer_list<const char*> names) {
  std::string content;
  for (const char* name : names) {
    if (!files.contains(name)) continue;
    const std::string& text = files.at(name);
    if (text.empty() || (!content.empty() && content != text)) {
      return InFile(
          "cannot use", (folder / name).string(),
          absl::InvalidArgumentError(
              text.empty() ? "it is empty; fetch it again, or remove it if the "
                             "model is not quantised"
                           : "another file beside it also says how the model "
                             "is stored; remove the wrong one"));
    }
    content = text;
  }
  return content;
}

absl::StatusOr<ModelFiles> Sorted(const Files& files, const fs::path& folder) {
  ModelFiles sorted = {files.at("config.json")};
  TILEPLAN_ASSIGN_OR_RETURN(sorted.hf_quant_config_json,
                            OneOf(files, folder, {"hf_quant_config.json"}));
  TILEPLAN_ASSIGN_OR_RETURN(
      sorted.quantize_config_json,
      OneOf(files, folder, {"quant_config.json", "quantize_config.json"}));
  if (sorted.quantize_config_json.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(
        sorted.quantize_config_json,
        OneOf(files, folder, {"quantization_config.json"}));
  }
  return sorted;
}

absl::StatusOr<ModelFiles> ReadLocal(const fs::path& config) {
  TILEPLAN_ASSIGN_OR_RETURN(const Files files, ReadWithNeighbours(config));
  return Sorted(files, config.parent_path());
}

// Why it is more likely a mistyped path, which must not be sent anywhere. Empty
// if it may be fetched.
std::string WhyNotAName(const HubModel& model) {
  if (!RE2::FullMatch(model.name, R"(\w[\w.-]{0,95}/\w[\w.-]{0,95})") ||
      model.name.ends_with(".json"))
    return "a name on the Hugging Face Hub is owner/model, so tileplan "
           "downloads nothing";
  const std::string owner = model.name.substr(0, model.name.find('/'));
  std::error_code ignored;
  if (!model.revision.empty() || !fs::is_directory(owner, ignored)) return "";
  return absl::StrCat(owner,
                      " is a folder here, so tileplan downloads nothing. For "
                      "the Hugging Face Hub's model, add --revision main");
}

}  // namespace

absl::StatusOr<ModelFiles> ReadModelFiles(
    const std::string& model, const std::string& revision,
    const std::function<void(absl::string_view)>& tell) {
  TILEPLAN_RETURN_IF_ERROR(Within("--revision", llm::CheckRevision(revision)));
  std::error_code ignored;
  if (fs::exists(model, ignored)) {
    if (!revision.empty())
      return InvalidField(
          "--revision",
          absl::StrCat("is for a name on the Hugging Face Hub, and ",
                       Quoted(model), " is a path here"));
    return ReadLocal(fs::is_directory(model, ignored)
                         ? fs::path(model) / "config.json"
                         : fs::path(model));
  }
  const HubModel named = {model, revision};
  TILEPLAN_ASSIGN_OR_RETURN(const std::optional<fs::path> snapshot,
                            FindInCache(named));
  if (snapshot) return ReadLocal(*snapshot / "config.json");
  const std::string absence =
      absl::StrCat(Quoted(model), " is not a file, a folder, or a model in ",
                   HubCache().string());
  if (const std::string reason = WhyNotAName(named); !reason.empty())
    return absl::NotFoundError(absl::StrCat(absence, "; ", reason));
  const absl::StatusOr<Files> files = FetchFromHub(
      named,
      [&](absl::string_view what) { tell(absl::StrCat(absence, "; ", what)); });
  if (files.ok()) return Sorted(*files, model);
  return absl::NotFoundError(absl::StrCat(
      absence, ", and cannot be fetched: ", files.status().message()));
}

}  // namespace tileplan::local
