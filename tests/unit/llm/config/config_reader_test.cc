#include "server/llm/config/config_reader.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/checks.h"

namespace tileplan::llm {
namespace {

TEST(ConfigReaderTest, SectionsShareTheFirstError) {
  const ConfigReader file("config_json", R"({"text": {"a": "x", "b": 0}})");
  const ConfigReader text = file.Section("text").value();
  EXPECT_EQ(text.Width("a"), 1);
  text.Width("b");
  EXPECT_TRUE(testing::Refuses(file.status(), "INVALID_FIELD",
                               "config_json.text.a", "a whole number"));
}

TEST(ConfigReaderTest, AReaderApartKeepsItsErrorsAndOutlivesTheFile) {
  std::optional<ConfigReader> file(std::in_place, "config_json",
                                   R"({"a": "x", "b": 4.0})");
  const ConfigReader trial = file->Apart();
  trial.Width("a");
  EXPECT_FALSE(trial.status().ok());
  EXPECT_TRUE(file->status().ok());
  file.reset();
  EXPECT_EQ(trial.Width("b"), 4);
}

}  // namespace
}  // namespace tileplan::llm
