// A sizing in words and cells, for both the terminal and the page.

#ifndef TILEPLAN_SERVER_REPORT_SIZING_TEXT_H_
#define TILEPLAN_SERVER_REPORT_SIZING_TEXT_H_

#include <string>
#include <vector>

#include "server/report/model_text.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan::report {

// The load and the limits, in a sentence or two.
std::string GoalText(const v1::SizeDeploymentRequest& request);

// There is at least one choice.
Cells ChoiceCells(const v1::SizeDeploymentRequest& request,
                  const v1::SizeDeploymentResponse& sizing);
std::string ChoiceLegend(const v1::SizeDeploymentResponse& sizing);

// "mi300x, tp 8".
std::string ChoiceName(const v1::SizedDeployment& choice);

struct Instruction {
  std::string lead;
  std::vector<std::string> lines;  // Ready for a shell.
};

// How to start a choice, and then how to check it.
std::vector<Instruction> InstructionsFor(const Subject& subject,
                                         const v1::SizedDeployment& choice);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_SIZING_TEXT_H_
