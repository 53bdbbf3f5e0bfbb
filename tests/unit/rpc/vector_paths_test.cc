// Replicas on different processors must give the same bytes.

#include <algorithm>

#include "gtest/gtest.h"
#include "server/base/vectors.h"
#include "server/gemm/models/models.h"
#include "server/rpc/handlers/methods.h"
#include "tests/support/vectors.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan {
namespace {

void ExpectTheSameOnEachPath(absl::string_view method,
                             const google::protobuf::Message& request) {
  std::vector<std::string> replies;
  for (const bool is_wide : {false, true}) {
    uses_avx2 = is_wide;
    Models models;
    const DeviceCatalog devices(std::nullopt, {});
    const Limits limits;
    WorkBudget budget(limits.max_work_units);
    Call call = {devices, models, limits, "", budget};
    replies.push_back(std::ranges::find(AllMethods(), method, &Method::name)
                          ->answer(call, request.SerializeAsString())
                          .value());
  }
  EXPECT_TRUE(replies[0] == replies[1]) << method;
}

TEST(VectorPathsTest, GiveTheSameBytes) {
  if (!HasAvx2()) GTEST_SKIP() << "this processor has only the portable path";
  const std::vector<testing::Row> workload =
      testing::ReadVectors("workload.csv");
  for (const v1::Kernel kernel :
       {v1::KERNEL_UNSPECIFIED, v1::KERNEL_TRITON, v1::KERNEL_TRITON_MOE}) {
    v1::SelectKernelsRequest batch;
    batch.mutable_selection()->mutable_device()->set_name(
        kernel == v1::KERNEL_TRITON ? "h100" : "mi300x");
    batch.mutable_selection()->set_kernel(kernel);
    for (const testing::Row& row : workload) {
      v1::Problem& problem = *batch.add_problems();
      problem.set_m(row.Int("m"));
      problem.set_n(row.Int("n"));
      problem.set_k(row.Int("k") + batch.problems_size() % 2);
      problem.set_a_dtype(row.Text("dtype"));
      problem.set_expert_count(kernel == v1::KERNEL_TRITON_MOE ? 128 : 0);
      problem.set_experts_per_token(problem.expert_count() / 16);
    }
    for (const int top_k : {1, 5}) {
      batch.set_top_k(top_k);
      ExpectTheSameOnEachPath("SelectKernels", batch);
    }
    v1::PlanKernelTableRequest table;
    *table.mutable_selection() = batch.selection();
    *table.mutable_problem() = batch.problems(1);
    table.mutable_problem()->set_m(3000);
    table.set_max_configs(3);
    ExpectTheSameOnEachPath("PlanKernelTable", table);
  }
}

}  // namespace
}  // namespace tileplan
