#include "server/export/shipped_names.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"
#include "server/export/file_names.h"

namespace tileplan::exports {
namespace {

// tests/engines/renew_shipped.py writes it.
constexpr char kShippedNames[] =
#include "shipped_names.inc"
    ;

// Each is "package release name".
std::set<std::string> ReadShippedNames() {
  std::set<std::string> known;
  const auto packages = nlohmann::json::parse(kShippedNames);
  for (const auto& package : packages.items()) {
    for (const auto& group : package.value().items()) {
      for (const absl::string_view release : absl::StrSplit(group.key(), ' ')) {
        for (const nlohmann::json& name : group.value())
          known.insert(absl::StrCat(package.key(), " ", release, " ",
                                    name.get<std::string>()));
      }
    }
  }
  return known;
}

}  // namespace

std::vector<std::string> ShippedPaths(const llm::EngineRules& engine,
                                      const std::vector<File>& files) {
  static const auto* const kKnown = new std::set(ReadShippedNames());
  std::vector<std::string> paths;
  for (const File& file : files) {
    for (const std::string& path : {file.path, DownPath(file.path)}) {
      if (kKnown->contains(absl::StrCat(engine.package, " ", engine.release,
                                        " ", path.substr(path.rfind('/') + 1))))
        paths.push_back(path);
    }
  }
  return paths;
}

}  // namespace tileplan::exports
