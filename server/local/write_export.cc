#include "server/local/write_export.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/error.h"
#include "server/export/config_file.h"
#include "server/export/file_names.h"
#include "server/local/folder.h"
#include "server/local/records.h"

namespace tileplan::local {
namespace {

using exports::File;
using exports::FileKind;

// Leaving ours out would not do: SGLang reads only one folder.
absl::Status UseMeasured(const ShippedFiles& shipped, Changes& changes) {
  std::vector<File> downs;
  for (File& file : changes.files) {
    TILEPLAN_ASSIGN_OR_RETURN(std::optional<std::string> measured,
                              shipped.MeasuredAs(file.path));
    if (measured) {
      file.content = *std::move(measured);
      changes.measured.push_back(file.path);
    }
    if (file.kind != FileKind::kExperts) continue;
    const std::string down = exports::DownPath(file.path);
    TILEPLAN_ASSIGN_OR_RETURN(measured, shipped.MeasuredAs(down));
    if (measured) {
      downs.push_back({down, *std::move(measured)});
      changes.measured.push_back(down);
      // It was tuned beside the default, and not beside a prediction.
      if (std::ranges::count(changes.measured, file.path) == 0)
        changes.needless.push_back(file.path);
    }
  }
  std::erase_if(changes.files, [&](const File& file) {
    return std::ranges::count(changes.needless, file.path) > 0;
  });
  changes.files.insert(changes.files.end(), downs.begin(), downs.end());
  return absl::OkStatus();
}

void LeaveOut(const std::vector<std::string>& shipped_paths, Changes& changes) {
  changes.left_out = shipped_paths;
  std::erase_if(changes.files, [&](const File& file) {
    return std::ranges::count(shipped_paths, file.path) > 0;
  });
}

// vLLM finds a `_down` file by itself, and would pair it with a prediction.
std::vector<std::string> UnhidablePairs(
    const llm::EngineRules& engine,
    const std::vector<std::string>& shipped_paths) {
  std::vector<std::string> paths;
  for (const std::string& path : shipped_paths) {
    const std::string down = exports::DownPath(path);
    if (!engine.folder.hides_own_files &&
        std::ranges::count(shipped_paths, down) > 0)
      paths.insert(paths.end(), {path, down});
  }
  return paths;
}

// The measured files that the engine would miss, if it read the folder.
std::vector<std::string> HiddenFiles(const llm::EngineRules& engine,
                                     const Folder& folder,
                                     const Changes& changes) {
  std::vector<std::string> hidden;
  for (const std::string& path : changes.left_out) {
    if (path.starts_with(exports::kDenseFolder)) continue;
    const auto own = folder.own_files().find(path);
    if (own != folder.own_files().end()
            ? exports::IsLaidOutAsOurs(own->second)
            : engine.folder.hides_own_files && !folder.Has(path))
      hidden.push_back(path);
  }
  return hidden;
}

}  // namespace

absl::StatusOr<WrittenExport> WriteExport(const llm::EngineRules& engine,
                                          exports::Export made,
                                          const ExportSettings& settings) {
  if (made.weights_fit == false && !settings.force) {
    return absl::FailedPreconditionError(
        "this layout does not fit: a rank's weights alone are more than the "
        "engine can use of its GPU. `tileplan layouts` lists those that do, "
        "and --force exports this one anyway");
  }
  if (std::error_code ignored;
      !made.aiter_tuners.empty() &&
      absl::StrContains(
          std::filesystem::absolute(settings.folder, ignored).string(), ':'))
    return CannotWrite(
        settings.folder,
        "aiter would read a path with a colon as two; choose another folder");
  Changes changes = {.needless = made.default_paths};
  for (File& file : made.files) {
    (file.kind == FileKind::kRecord ? changes.record
                                    : changes.files.emplace_back()) =
        std::move(file);
  }
  WrittenExport written;
  if (settings.shipped) {
    TILEPLAN_RETURN_IF_ERROR(UseMeasured(*settings.shipped, changes));
  } else if (!settings.ignore_shipped) {
    LeaveOut(made.shipped_paths, changes);
  } else {
    LeaveOut(UnhidablePairs(engine, made.shipped_paths), changes);
    for (const std::string& path : made.shipped_paths) {
      if (std::ranges::count(changes.left_out, path) == 0)
        written.warnings.push_back(absl::StrCat(
            "This export hides ", engine.name, "'s measured file ", path));
    }
  }

  TILEPLAN_ASSIGN_OR_RETURN(Folder folder, Folder::Open(settings.folder));
  TILEPLAN_RETURN_IF_ERROR(Reconcile(folder, settings.force, changes));
  // The record goes first, so that no file is ever there without an owner.
  written.files = changes.files;
  changes.files.insert(changes.files.begin(), changes.record);
  TILEPLAN_RETURN_IF_ERROR(
      folder.Write(changes.files, changes.removed, settings.force));
  written.files.push_back(changes.record);

  for (const std::string& path : changes.measured)
    written.warnings.push_back("Kept the engine's own measured file as " +
                               path);
  for (const std::string& path : changes.left_out)
    written.warnings.push_back(
        absl::StrCat("Left out ", path, ": ", engine.name,
                     " ships a measured file of that name"));
  for (const std::string& path : changes.removed)
    written.warnings.push_back("Removed what an earlier export left as " +
                               path);
  if (std::ranges::count(written.files, FileKind::kExperts, &File::kind) == 0)
    return written;
  if (const auto hidden = HiddenFiles(engine, folder, changes);
      hidden.empty()) {
    written.folder_variable = made.folder_variable;
  } else {
    written.warnings.push_back(
        absl::StrCat("Do not set ", made.folder_variable,
                     " to this folder, as these measured files would be lost: ",
                     absl::StrJoin(hidden, "; "),
                     ". To keep them, export where python3 has the engine, or "
                     "give --engine-dir."));
  }
  return written;
}

}  // namespace tileplan::local
