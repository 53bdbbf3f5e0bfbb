#include "server/report/serving_text.h"

#include <cmath>
#include <cstdlib>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/llm/engine/launch_command.h"

namespace tileplan::report {

std::string TwoFigures(double value) {
  const double rounded =
      std::strtod(absl::StrFormat("%.1e", value).c_str(), nullptr);
  if (rounded >= 1e15) return absl::StrFormat("%.1e", rounded);
  if (rounded >= 10 || rounded <= 0) return WithCommas(std::llround(rounded));
  return absl::StrFormat("%#.2g", rounded);
}

std::string ErrorText(const v1::ServingPoint& point) {
  return absl::StrFormat("%.0f%%", 100 * point.typical_error());
}

std::string LengthsText(const v1::Workload& workload) {
  return absl::StrCat(WithCommas(workload.input_tokens()), " tokens in and ",
                      WithCommas(workload.output_tokens()), " out");
}

std::string ServingSentence(const v1::ServingPoint& point) {
  const int32_t queued =
      point.workload().concurrency() - point.running_requests();
  return absl::StrCat(
      "Predicted for ", Counted(point.workload().concurrency(), "request"),
      " of ", LengthsText(point.workload()),
      queued > 0 ? absl::StrCat(", of which ", queued, " queue") : "",
      ": TTFT ", TwoFigures(point.time_to_first_token_ms()), " ms, TPOT ",
      TwoFigures(point.time_per_output_token_ms()), " ms, ",
      TwoFigures(point.output_tokens_per_second()), " tokens/s; typical error ",
      ErrorText(point),
      point.extrapolated() ? ", but partly unmeasured." : ".");
}

Cells StepCells(const v1::ServingPoint& point) {
  Cells cells = {{"step"}};
  for (const v1::StepPart& part : point.decode_step())
    cells.headings.push_back(">" + part.name());
  cells.headings.emplace_back(">total");
  for (const auto* parts : {&point.decode_step(), &point.prefill_step()}) {
    std::vector<std::string>& row = cells.rows.emplace_back(
        1, parts == &point.decode_step() ? "decode" : "prefill");
    double total_us = 0;
    for (const v1::StepPart& part : *parts) {
      row.push_back(TwoFigures(part.predicted_us() / 1000));
      total_us += part.predicted_us();
    }
    row.push_back(TwoFigures(total_us / 1000));
  }
  return cells;
}

std::string BenchmarkLine(const Subject& subject,
                          const v1::ServingPoint& point) {
  return absl::StrJoin(point.benchmark_command(), " ",
                       [&](std::string* out, const std::string& word) {
                         *out += word == llm::kModelWord ? ModelWord(subject)
                                                         : ShellWord(word);
                       });
}

std::string BenchmarkLead(const std::string& target) {
  return absl::StrCat("To check the times, run this against ", target,
                      ", and then give tileplan --runs ", llm::kRunsFile, ":");
}

}  // namespace tileplan::report
