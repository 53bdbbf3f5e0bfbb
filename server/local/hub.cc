#include "server/local/hub.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/llm/config/config_reader.h"
#include "server/local/drafts.h"
#include "server/local/http.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxLineBytes = 4096;  // Of a token or a ref.

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : std::string(absl::StripAsciiWhitespace(value));
}

// The first of these variables that is set, with the path that goes below it.
fs::path FirstPath(
    std::initializer_list<std::pair<const char*, const char*>> choices) {
  for (const auto& [variable, below] : choices) {
    const fs::path value = Variable(variable);
    if (!value.empty()) return *below == '\0' ? value : value / below;
  }
  return {};
}

std::string LineIn(const fs::path& path) {
  return std::string(
      absl::StripAsciiWhitespace(ReadFile(path, kMaxLineBytes).value_or("")));
}

bool IsSwitchedOn(const char* name) {
  const std::string value = absl::AsciiStrToLower(Variable(name));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

absl::StatusOr<std::string> HubToken() {
  if (IsSwitchedOn("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  std::string token = Variable("HF_TOKEN");
  if (token.empty()) {
    token = LineIn(FirstPath({{"HF_TOKEN_PATH", ""},
                              {"HF_HOME", "token"},
                              {"XDG_CACHE_HOME", "huggingface/token"},
                              {"HOME", ".cache/huggingface/token"}}));
  }
  if (std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return absl::InvalidArgumentError(
      "the Hugging Face token has a space or a control character in it");
}

fs::path RepositoryOf(const HubModel& model) {
  return HubCache() /
         ("models--" + absl::StrReplaceAll(model.name, {{"/", "--"}}));
}

std::string RevisionOf(const HubModel& model) {
  return model.revision.empty() ? "main" : model.revision;
}

absl::Status Refused(const HttpReply& reply, const HubModel& model,
                     bool has_token) {
  const std::string code = reply.Header("X-Error-Code");
  const char* token_advice =
      has_token ? "check that HF_TOKEN may read it" : "set HF_TOKEN";
  if (code == "RevisionNotFound")
    return absl::NotFoundError(
        absl::StrCat("it has no revision ", RevisionOf(model)));
  if (code == "EntryNotFound")
    return absl::NotFoundError("it has no config.json");
  if (code == "GatedRepo")
    return absl::PermissionDeniedError(absl::StrCat(
        "it is gated; accept its terms on the Hub, and ", token_advice));
  if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
    return absl::NotFoundError(absl::StrCat(
        "the Hub has no such model (HTTP ", reply.status,
        "); check the name, and if it is private, ", token_advice));
  }
  return absl::UnavailableError(
      absl::StrCat("the Hub answered with HTTP ", reply.status));
}

absl::Status Store(const HubModel& model, const std::string& commit,
                   const std::map<std::string, std::string>& files) {
  const fs::path repository = RepositoryOf(model);
  const fs::path snapshot = repository / "snapshots" / commit;
  const fs::path ref = repository / "refs" / RevisionOf(model);
  std::error_code ignored;  // The drafts then fail, and say why.
  fs::create_directories(snapshot, ignored);
  if (model.revision != commit)
    fs::create_directories(ref.parent_path(), ignored);
  TILEPLAN_ASSIGN_OR_RETURN(const std::unique_ptr<Drafts> drafts,
                            Drafts::Lock(repository));
  for (const char* name : kModelFileNames) {
    if (files.contains(name) && !fs::exists(snapshot / name, ignored))
      TILEPLAN_RETURN_IF_ERROR(drafts->Add(snapshot / name, files.at(name)));
  }
  // Moving a ref would cut its owner off from the weights that it points to.
  if (model.revision != commit && !fs::exists(ref, ignored))
    TILEPLAN_RETURN_IF_ERROR(drafts->Add(ref, commit));
  return drafts->Commit();
}

}  // namespace

fs::path HubCache() {
  return FirstPath({{"HF_HUB_CACHE", ""},
                    {"HUGGINGFACE_HUB_CACHE", ""},
                    {"HF_HOME", "hub"},
                    {"XDG_CACHE_HOME", "huggingface/hub"},
                    {"HOME", ".cache/huggingface/hub"}});
}

absl::StatusOr<std::optional<fs::path>> FindInCache(const HubModel& model) {
  const fs::path repository = RepositoryOf(model);
  std::error_code ignored;
  const std::string commit = LineIn(repository / "refs" / RevisionOf(model));
  fs::path snapshot =
      repository / "snapshots" / (commit.empty() ? RevisionOf(model) : commit);
  // A download of one commit leaves no ref. One that a ref names is not main.
  if (commit.empty() && model.revision.empty() &&
      fs::directory_iterator(repository / "refs", ignored) ==
          fs::directory_iterator()) {
    const std::vector<fs::path> snapshots(
        fs::directory_iterator(repository / "snapshots", ignored), {});
    if (snapshots.size() > 1) {
      return absl::NotFoundError(
          absl::StrCat(repository.string(),
                       " has several snapshots and no main; give the folder of "
                       "one, or its --revision"));
    }
    if (!snapshots.empty()) snapshot = snapshots[0];
  }
  if (!fs::exists(snapshot / "config.json", ignored)) return std::nullopt;
  return snapshot;
}

absl::StatusOr<std::map<std::string, std::string>> FetchFromHub(
    const HubModel& model, const std::function<void(absl::string_view)>& tell) {
  if (IsSwitchedOn("HF_HUB_OFFLINE") || IsSwitchedOn("TRANSFORMERS_OFFLINE"))
    return absl::FailedPreconditionError(
        "HF_HUB_OFFLINE is set, so tileplan downloads nothing");
  std::string endpoint(absl::StripSuffix(Variable("HF_ENDPOINT"), "/"));
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  TILEPLAN_ASSIGN_OR_RETURN(const std::string token, HubToken());
  std::string shown = endpoint;
  RE2::Replace(&shown, "//[^/]*@", "//");  // A password.
  tell(
      absl::StrCat("fetching its config.json, and any files that say how it is "
                   "quantised, from ",
                   shown));

  std::string revision = absl::StrReplaceAll(RevisionOf(model), {{"/", "%2F"}});
  const auto get = [&](const char* file) {
    return HttpGet(absl::StrCat(endpoint, "/", model.name, "/resolve/",
                                revision, "/", file),
                   token, llm::kMaxConfigBytes);
  };
  TILEPLAN_ASSIGN_OR_RETURN(HttpReply config, get("config.json"));
  if (config.status != 200) return Refused(config, model, !token.empty());
  const std::string commit = config.Header("X-Repo-Commit");
  const bool has_commit = RE2::FullMatch(commit, "[0-9a-f]{40}");
  if (has_commit) revision = commit;  // The branch may move.
  std::map<std::string, std::string> files = {
      {"config.json", std::move(config.body)}};
  for (const char* name : kModelFileNames) {
    if (files.contains(name)) continue;
    TILEPLAN_ASSIGN_OR_RETURN(HttpReply reply, get(name));
    if (reply.status == 404) continue;
    // Without it the model would be planned in the wrong format.
    if (reply.status != 200)
      return absl::UnavailableError(absl::StrCat("the Hub answered with HTTP ",
                                                 reply.status, " for ", name));
    files[name] = std::move(reply.body);
  }
  if (has_commit) Store(model, commit, files).IgnoreError();
  return files;
}

}  // namespace tileplan::local
