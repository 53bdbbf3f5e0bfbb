#include "tests/support/models.h"

#include <utility>

#include "server/base/file.h"
#include "server/hardware/profiles.h"
#include "server/llm/model/read_model.h"

namespace tileplan::testing {

std::string ConfigOf(const std::string& name) {
  return ReadFile(TILEPLAN_TEST_DATA "/models/" + name + "/config.json",
                  1 << 20)
      .value();
}

std::string ReadProto(const std::string& name) {
  return ReadFile(
             TILEPLAN_TEST_DATA "/../../proto/tileplan/v1/" + name + ".proto",
             1 << 20)
      .value();
}

llm::Model ModelFrom(const std::string& config_json) {
  WorkBudget budget(INT64_MAX);
  return llm::ReadModel({config_json}, budget).value();
}

llm::Deployment Deploy(const llm::EngineRules& engine, const char* profile,
                       llm::Layout layout) {
  return {FindProfile(profile).value(), &engine, "", std::move(layout)};
}

}  // namespace tileplan::testing
