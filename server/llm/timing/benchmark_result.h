// Reads what the engines' serving benchmarks write.

#ifndef TILEPLAN_SERVER_LLM_TIMING_BENCHMARK_RESULT_H_
#define TILEPLAN_SERVER_LLM_TIMING_BENCHMARK_RESULT_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/llm/timing/user_runs.h"

namespace tileplan::llm {

// `json` is one object of a result file. What it records replaces what `run`
// has.
absl::StatusOr<UserRun> ReadBenchmarkResult(absl::string_view json,
                                            UserRun run);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_BENCHMARK_RESULT_H_
