#include "server/local/records.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "server/base/error.h"
#include "server/export/config_file.h"
#include "server/export/file_names.h"

namespace tileplan::local {
namespace {

using Json = nlohmann::ordered_json;

constexpr char kMeasured[] = "the engine's own";
constexpr char kUnrecorded[] = "an earlier export's";

// Null unless it is a record.
Json ParseRecord(const std::string& text) {
  Json record = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const bool is_record =
      record.is_object() && record["files"].is_object() &&
      std::ranges::all_of(record["files"],
                          [](const Json& entry) { return entry.is_object(); });
  return is_record ? record : Json();
}

// What a record says of the export that wrote it.
Json HeadOf(Json record) {
  record.erase("note");
  record.erase("files");
  return record;
}

bool IsSameModel(const Json& x, const Json& y) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{"model_sha256", "config_sha256"},
      [&](const char* key) {
        return x.contains(key) && y.contains(key) && x[key] == y[key];
      });
}

// An entry for each file that exports have left there, with its `exports`.
Json EarlierEntries(const Folder& folder, const std::string& record_path) {
  Json entries = Json::object();
  const auto& own = folder.own_files();
  const Json record =
      own.contains(record_path) ? ParseRecord(own.at(record_path)) : Json();
  if (!record.is_null()) {
    for (const auto& item : record["files"].items()) {
      if (!folder.Has(item.key())) continue;
      Json& entry = entries[item.key()] = item.value();
      if (!entry["exports"].is_array())
        entry["exports"] = Json::array({HeadOf(record)});
    }
  }
  for (const auto& [path, content] : own) {
    if (path == record_path) continue;
    Json& entry = entries[path];
    if (entry.is_null())
      entry = {{"source", kUnrecorded}, {"exports", Json::array()}};
    if (entry["source"] == kMeasured && exports::IsLaidOutAsOurs(content))
      entry["source"] = kUnrecorded;
  }
  return entries;
}

// The exports of other models that wrote a file.
Json OtherUsers(const Json& entries, const std::string& path,
                const Json& head) {
  Json others = Json::array();
  if (!entries.contains(path)) return others;
  for (const Json& user : entries[path]["exports"]) {
    if (user.is_object() && !IsSameModel(user, head)) others.push_back(user);
  }
  return others;
}

}  // namespace

absl::Status Reconcile(const Folder& folder, bool force, Changes& changes) {
  Json record = ParseRecord(changes.record.content);
  if (record.is_null())
    return absl::InternalError("the export has no record that can be read");
  const Json head = HeadOf(record);
  const auto& own = folder.own_files();
  Json earlier = EarlierEntries(folder, changes.record.path);
  Json& entries = record["files"];
  for (const std::string& path : changes.measured)
    entries[path] = {{"source", kMeasured}};
  const auto remove_own = [&](const std::string& path, bool only_prediction) {
    if (!own.contains(path) ||
        (only_prediction && !exports::IsLaidOutAsOurs(own.at(path))) ||
        !earlier.contains(path) || !OtherUsers(earlier, path, head).empty())
      return;
    changes.removed.push_back(path);
    earlier.erase(path);
  };
  for (const auto* dropped : {&changes.left_out, &changes.needless}) {
    for (const std::string& path : *dropped) {
      entries.erase(path);
      remove_own(path, /*only_prediction=*/true);
    }
  }
  for (const exports::File& file : changes.files) {
    if (file.kind == exports::FileKind::kExperts &&
        std::ranges::count(changes.measured, file.path) == 0)
      remove_own(exports::DownPath(file.path), /*only_prediction=*/false);
  }
  for (const exports::File& file : changes.files) {
    Json users = OtherUsers(earlier, file.path, head);
    earlier.erase(file.path);
    if (users.empty() || !own.contains(file.path)) continue;
    if (own.at(file.path) == file.content) {
      users.push_back(head);
      entries[file.path]["exports"] = users;
    } else if (!force) {
      return CannotWrite(
          file.path,
          absl::StrCat("the one in the folder is for another model, of type ",
                       users[0]["model_type"].dump(),
                       "; choose another folder, or replace it with --force"));
    }
  }
  entries.update(earlier);
  changes.record.content =
      record.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  return absl::OkStatus();
}

}  // namespace tileplan::local
