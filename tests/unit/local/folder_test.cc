#include "server/local/folder.h"

#include <unistd.h>

#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace tileplan::local {
namespace {

// No tileplan server sends such paths, so the command's tests cannot reach
// this.
TEST(FolderTest, RefusesPathsThatLeadOut) {
  const std::filesystem::path scratch =
      absl::StrCat(::testing::TempDir(), "/tileplan-folder-", getpid());
  for (const std::string& path :
       {std::string("../x"), std::string("a/../../x"), std::string("../out2/x"),
        std::string("a/.."), std::string("a\nb"), std::string(),
        (scratch / "x").string()}) {
    EXPECT_FALSE(Folder::Open(scratch / "out")
                     ->Write({{"fine", "1"}, {path, "2"}}, {}, /*force=*/true)
                     .ok())
        << path;
  }
  EXPECT_EQ(std::filesystem::remove_all(scratch), 2U);  // Two empty folders.
}

}  // namespace
}  // namespace tileplan::local
