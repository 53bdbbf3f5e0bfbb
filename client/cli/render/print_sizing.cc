#include "client/cli/render/print_sizing.h"

#include <map>
#include <string>

#include "absl/strings/str_format.h"
#include "client/cli/render/print_text.h"
#include "server/report/sizing_text.h"

namespace tileplan::cli {
namespace {

void PrintInstructions(const report::Subject& subject,
                       const v1::SizedDeployment& choice, int number) {
  absl::PrintF("\nChoice %d: %s\n", number, report::ChoiceName(choice));
  for (const report::Instruction& instruction :
       report::InstructionsFor(subject, choice)) {
    absl::PrintF("%s\n", instruction.lead);
    PrintEach("", instruction.lines);
  }
  PrintEach("Warning: ", choice.warnings());
}

// Every device is shown, however dear.
void KeepFirstOfEachDevice(v1::SizeDeploymentResponse& sizing) {
  constexpr int kShownOfEach = 2;
  std::map<std::string, int> counts;
  auto& choices = *sizing.mutable_choices();
  for (auto each = choices.begin(); each != choices.end();) {
    each = ++counts[each->device().name()] > kShownOfEach ? choices.erase(each)
                                                          : each + 1;
  }
}

}  // namespace

void PrintSizing(const report::Subject& subject, const LayoutsView& view,
                 const v1::SizeDeploymentRequest& request,
                 const v1::SizeDeploymentResponse& sizing) {
  absl::PrintF("%s\n%s\n\n", report::Heading(subject, sizing.model()),
               report::GoalText(request));
  if (!sizing.choices().empty()) {
    v1::SizeDeploymentResponse shown = sizing;
    if (!view.all) KeepFirstOfEachDevice(shown);
    Print(report::ChoiceCells(request, shown));
    if (const int hidden = sizing.choices_size() - shown.choices_size();
        hidden > 0)
      absl::PrintF("and %d more, which --all shows\n", hidden);
    absl::PrintF("\n%s\n", report::ChoiceLegend(sizing));
    for (int i = 0; i < (view.all ? sizing.choices_size() : 1); ++i)
      PrintInstructions(subject, sizing.choices(i), i + 1);
    absl::PrintF("\n");
  }
  PrintEach("- ", sizing.notes());
  if (view.assumptions) PrintAssumptions(sizing);
}

}  // namespace tileplan::cli
