#include "server/report/sizing_page.h"

#include "absl/strings/str_cat.h"
#include "server/report/bars.h"
#include "server/report/frontier_chart.h"
#include "server/report/page.h"
#include "server/report/serving_text.h"
#include "server/report/sizing_text.h"

namespace tileplan::report {

Html ChoiceDetails(const Subject& subject, const v1::SizedDeployment& choice) {
  Html details;
  for (const Instruction& instruction : InstructionsFor(subject, choice))
    details += Tag("p", instruction.lead) + Commands(instruction.lines);
  return details + Warnings(choice.warnings()) +
         Tag("p", "Where a step's time goes, in predicted milliseconds:") +
         StepChart(choice.serving());
}

Html FrontierSection(const v1::SizeDeploymentRequest& request,
                     const v1::SizeDeploymentResponse& sizing) {
  if (sizing.frontier().empty()) return {};
  return Section("frontier", "One user's speed against throughput for each GPU",
                 FrontierChart(request, sizing));
}

std::string SizingPage(const Subject& subject,
                       const v1::SizeDeploymentRequest& request,
                       const v1::SizeDeploymentResponse& sizing) {
  const bool has_choices = !sizing.choices().empty();
  Html body = Tag("h1", subject.model) +
              Tag("div", "aside", Heading(subject, sizing.model())) +
              Tag("p", has_choices ? "verdict" : "verdict bad",
                  GoalText(request) +
                      (has_choices ? "" : " No deployment meets this."));
  if (has_choices)
    body += Section("choices", "Choices",
                    ToTable(ChoiceCells(request, sizing)) +
                        Tag("p", "aside", ChoiceLegend(sizing)));
  body += List(sizing.notes());
  body += FrontierSection(request, sizing);
  Html details;
  for (int i = 0; i < sizing.choices_size(); ++i) {
    const v1::SizedDeployment& choice = sizing.choices(i);
    const Html content = Tag("summary", absl::StrCat("Choice ", i + 1, ": ",
                                                     ChoiceName(choice))) +
                         ChoiceDetails(subject, choice);
    details += i == 0 ? Html::Element("details", {{"open", ""}}, content)
                      : Tag("details", content);
  }
  if (has_choices) body += Section("commands", "Commands", details);
  return Page(subject.model, body + Section("assumptions", "Assumptions",
                                            List(sizing.assumptions())));
}

}  // namespace tileplan::report
