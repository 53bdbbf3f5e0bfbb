#include "server/llm/engine/rules.h"

#include "absl/strings/str_cat.h"

namespace tileplan::llm {

const PlatformRules& EngineRules::On(Arch arch) const {
  return InfoOf(arch).is_nvidia ? cuda : rocm;
}

std::string EngineRules::ConfigNote(const BackendInfo& backend) const {
  switch (backend.route) {
    case ConfigRoute::kFolder:
      return absl::StrCat("a JSON file ",
                          folder.has_subfolders ? "under" : "in", " $",
                          folder.variable);
    case ConfigRoute::kPackage:
      return "a JSON file inside the engine's installed package";
    case ConfigRoute::kLibrary:
      return "none: the library picks among its own kernels";
    case ConfigRoute::kAiterTables:
      return "none: aiter's own tuners pick among its kernels";
    case ConfigRoute::kFixed:
      return "none: this kernel reads no config";
  }
  __builtin_unreachable();
}

}  // namespace tileplan::llm
