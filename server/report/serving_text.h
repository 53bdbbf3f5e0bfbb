// Predicted serving times in words and cells, for both the terminal and the
// page.

#ifndef TILEPLAN_SERVER_REPORT_SERVING_TEXT_H_
#define TILEPLAN_SERVER_REPORT_SERVING_TEXT_H_

#include <string>

#include "server/report/model_text.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::report {

// Predictions that are this near say nothing of which is better.
inline constexpr double kTieShare = 0.05;

inline constexpr char kTimesLegend[] =
    "TTFT is the mean time to first token, and TPOT the mean time for each "
    "later one.";

// "0.51", "6.6", "27" or "1,500": all that a prediction can support.
std::string TwoFigures(double value);

// "18%".
std::string ErrorText(const v1::ServingPoint& point);

// "1,024 tokens in and 1,024 out".
std::string LengthsText(const v1::Workload& workload);

// The workload and its times, in a sentence.
std::string ServingSentence(const v1::ServingPoint& point);

Cells StepCells(const v1::ServingPoint& point);

// Ready for a shell.
std::string BenchmarkLine(const Subject& subject,
                          const v1::ServingPoint& point);

// What to do with that line, where `target` is what to run it against.
std::string BenchmarkLead(const std::string& target);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_SERVING_TEXT_H_
