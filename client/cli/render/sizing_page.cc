#include "client/cli/render/sizing_page.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/render/frontier_chart.h"
#include "client/cli/render/page.h"
#include "client/cli/render/serving_text.h"
#include "client/cli/render/sizing_text.h"

namespace tileplan::cli {
namespace {

Html ChoiceDetails(const Subject& subject, const v1::SizedDeployment& choice,
                   int number) {
  Html content =
      Tag("summary", absl::StrCat("Choice ", number, ": ", ChoiceName(choice)));
  for (const Instruction& instruction : InstructionsFor(subject, choice))
    content += Tag("p", instruction.lead) +
               Tag("pre", absl::StrJoin(instruction.lines, "\n"));
  for (const std::string& warning : choice.warnings())
    content += Tag("p", Tag("b", "Warning: ") + warning);
  content += Tag("p", "Where a step's time goes, in predicted milliseconds:") +
             ToTable(StepCells(choice.serving()));
  return number == 1 ? Html::Element("details", {{"open", ""}}, content)
                     : Tag("details", content);
}

}  // namespace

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
  if (!sizing.frontier().empty())
    body +=
        Section("frontier", "One user's speed against throughput for each GPU",
                FrontierChart(request, sizing));
  Html details;
  for (int i = 0; i < sizing.choices_size(); ++i)
    details += ChoiceDetails(subject, sizing.choices(i), i + 1);
  if (has_choices) body += Section("commands", "Commands", details);
  return Page(subject.model, body + Section("assumptions", "Assumptions",
                                            List(sizing.assumptions())));
}

}  // namespace tileplan::cli
