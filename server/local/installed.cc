#include "server/local/installed.h"

#include "absl/strings/str_cat.h"
#include "server/hardware/child_process.h"

namespace tileplan::local {
namespace {

// The empty entry of the path is the working folder, where no engine is
// installed.
constexpr char kPreamble[] =
    "import sys; sys.path = [each for each in sys.path if each]; ";

std::optional<std::string> AskPython(const char* program,
                                     absl::string_view package_name,
                                     const std::string& argument) {
  const ChildResult result = RunChild(
      {"/usr/bin/env", "python3", "-c", absl::StrCat(kPreamble, program),
       std::string(package_name), argument},
      absl::Seconds(10), {});
  if (!result.output.ok()) return std::nullopt;
  return *result.output;
}

}  // namespace

std::optional<std::string> FindEngine(absl::string_view package_name) {
  return AskPython(
      "import importlib.util as u; "
      "print(u.find_spec(sys.argv[1]).origin.rpartition('/')[0], end='')",
      package_name, "");
}

std::optional<std::string> FindEngineVersion(
    absl::string_view package_name, const std::string& package_folder) {
  return AskPython(
      "import importlib.metadata as m, os; _, name, folder = sys.argv; "
      "path = [os.path.dirname(os.path.abspath(folder))] if folder else "
      "sys.path; "
      "print(next(iter(m.distributions(name=name, path=path))).version, "
      "end='')",
      package_name, package_folder);
}

}  // namespace tileplan::local
