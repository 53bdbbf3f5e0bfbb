#include "server/llm/quant/module_list.h"

#include <fnmatch.h>

#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/property.h"

namespace tileplan::llm {
namespace {

std::string Word(const std::string& letters) {
  return *rc::gen::resize(
      8, rc::gen::container<std::string>(rc::gen::elementOf(letters)));
}

bool GlobMatches(const std::string& glob, const std::string& path,
                 ModuleList::Match match) {
  return fnmatch(glob.c_str(), path.c_str(), 0) == 0 ||
         (match == ModuleList::Match::kParts &&
          fnmatch((glob + ".*").c_str(), path.c_str(), 0) == 0);
}

TEST(ModuleListTest, FindsTheFirstGlobAsFnmatchWould) {
  testing::CheckProperty(2000, [] {
    const auto match =
        *rc::gen::element(ModuleList::Match::kParts, ModuleList::Match::kWhole);
    const std::string path = Word("ab.");
    ModuleList list(match);
    WorkBudget budget(1 << 20);
    std::optional<int> first;
    for (int rank = 0; rank < 4; ++rank) {
      const std::string glob =
          Word("ab.").substr(0, 2) + "*" + Word("ab.*?").substr(0, 3);
      RC_ASSERT(list.Add(glob, budget, rank).ok());
      if (!first && GlobMatches(glob, path, match)) first = rank;
    }
    RC_ASSERT(list.First(path).value_or(-1) == first.value_or(-1));
  });
}

}  // namespace
}  // namespace tileplan::llm
