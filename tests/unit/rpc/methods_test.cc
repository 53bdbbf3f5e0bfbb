#include "server/rpc/handlers/methods.h"

#include "absl/strings/ascii.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/base/enum_values.h"
#include "server/gemm/models/models.h"
#include "server/llm/placement/breaches.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan {
namespace {

// This program does not link gRPC.
absl::StatusOr<std::string> AnswerTo(absl::string_view method,
                                     const std::string& request) {
  Models models;
  const DeviceCatalog devices(std::nullopt, {});
  const Limits limits;
  WorkBudget budget(limits.max_work_units);
  Call call = {devices, models, limits, "", budget};
  return std::ranges::find(AllMethods(), method, &Method::name)
      ->answer(call, request);
}

TEST(MethodsTest, TakeBytesAndGiveBytes) {
  v1::PlanModelRequest request;
  request.mutable_deployment()->set_config_json(testing::ConfigOf("phi-4"));
  request.mutable_deployment()->mutable_device()->set_name("h100");
  request.mutable_deployment()->set_engine(v1::ENGINE_SGLANG);
  v1::PlanModelResponse plan;
  ASSERT_TRUE(plan.ParseFromString(
      AnswerTo("PlanModel", request.SerializeAsString()).value()));
  EXPECT_EQ(plan.launch().flags(0), "--tp-size");
  request.set_rank(1);
  EXPECT_TRUE(testing::Refuses(
      AnswerTo("PlanModel", request.SerializeAsString()).status(),
      "INVALID_FIELD", "rank", "is 1"));
}

TEST(MirrorsTest, EachBackendHasTheApisName) {
  AllEnumerators<llm::Backend>([](llm::Backend backend) {
    v1::GemmBackend parsed;
    EXPECT_TRUE(v1::GemmBackend_Parse(
        "GEMM_BACKEND_" + absl::AsciiStrToUpper(InfoOf(backend).name), &parsed))
        << InfoOf(backend).name;
    return true;
  });
}

// These travel as text, so the API's list of them is in its comments.
TEST(MirrorsTest, TheApiListsEveryNameThatItSends) {
  std::string text;
  for (const char* name : {"device", "error", "kernel", "layout", "model"})
    text += testing::ReadProto(name);
  const auto is_listed = [&](absl::string_view word) {
    EXPECT_TRUE(::testing::Value(text, ::testing::ContainsRegex(absl::StrCat(
                                           "[ `\"]", word, "[^A-Za-z_0-9]"))))
        << word;
    return true;
  };
  AllEnumerators<llm::Rule>(
      [&](llm::Rule rule) { return is_listed(RuleName(rule)); });
  AllEnumerators<llm::StoredType>(
      [&](llm::StoredType type) { return is_listed(InfoOf(type).name); });
  AllEnumerators<Reason>([&](Reason reason) {
    return is_listed(ReasonOf(CallError(reason, "")));
  });
}

}  // namespace
}  // namespace tileplan
