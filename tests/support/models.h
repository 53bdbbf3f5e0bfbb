// The models of tests/data/models, and deployments of them.

#ifndef TILEPLAN_TESTS_SUPPORT_MODELS_H_
#define TILEPLAN_TESTS_SUPPORT_MODELS_H_

#include <string>

#include "server/llm/engine/deployment.h"
#include "server/llm/engine/sglang/sglang.h"
#include "server/llm/engine/vllm/vllm.h"
#include "server/llm/model/model.h"

namespace tileplan::testing {

std::string ConfigOf(const std::string& name);

// The text of one of the API's files, such as "model".
std::string ReadProto(const std::string& name);

llm::Model ModelFrom(const std::string& config_json);

inline llm::Model ModelNamed(const std::string& name) {
  return ModelFrom(ConfigOf(name));
}

llm::Deployment Deploy(const llm::EngineRules& engine, const char* profile,
                       llm::Layout layout = {});

}  // namespace tileplan::testing

#endif  // TILEPLAN_TESTS_SUPPORT_MODELS_H_
