// Problems and configs, which the C++ client reads too. What is parsed is also
// checked.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_PROBLEM_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_PROBLEM_CONVERT_H_

#include <optional>

#include "absl/status/statusor.h"
#include "server/gemm/config.h"
#include "server/gemm/kernel.h"
#include "server/gemm/problem.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan {

absl::StatusOr<Problem> ParseProblem(const v1::Problem& problem);
absl::StatusOr<KernelConfig> ParseConfig(const v1::KernelConfig& config);
std::optional<Kernel> FromProto(v1::Kernel kernel);

void ToProto(const Mnk& sides, v1::Mnk& out);
void ToProto(const KernelConfig& config, v1::KernelConfig& out);
std::optional<GridStrategy> FromProto(v1::GridStrategy strategy);

v1::Kernel ToProto(std::optional<Kernel> kernel);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_PROBLEM_CONVERT_H_
