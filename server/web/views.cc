#include "server/web/views.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/report/layout_list.h"
#include "server/report/page.h"
#include "server/report/serving_text.h"
#include "server/report/sizing_page.h"
#include "server/report/sizing_text.h"
#include "server/rpc/convert/deployment_convert.h"

namespace tileplan::web {
namespace {

using report::Counted;
using report::Html;
using report::Section;
using report::Subject;
using report::Tag;

Html Folded(const char* title, const Html& content) {
  return Tag("details", Tag("summary", title) + content);
}

std::string Outcome(const v1::SizedDeployment& choice) {
  return absl::StrCat(
      report::WithCommas(choice.gpu_count()), " x ", choice.device().name(),
      ", as ", Counted(choice.replica_count(), "replica"), " of ",
      report::LayoutText(choice.layout()),
      choice.has_price_per_hour()
          ? absl::StrFormat(", for %.2f an hour", choice.price_per_hour())
          : "",
      ". Predicted: ", report::TwoFigures(choice.requests_per_second()),
      " requests a second, with a typical error of ",
      report::ErrorText(choice.serving()), " in TPOT.");
}

// The script shows the details of the choice that is checked, and asks for the
// other layouts of its replica.
Html ChoiceButton(const v1::SizedDeployment& choice) {
  return Html::Element(
      "input",
      {{"type", "radio"},
       {"name", "choice"},
       {"value", report::ChoiceName(choice)},
       {"aria-label", report::ChoiceName(choice)},
       {"data-device", choice.device().name()},
       {"data-gpus", ParseLayout(choice.layout()).GpuCount()},
       {"data-concurrency", choice.serving().workload().concurrency()}});
}

Html Show(const Subject& subject, const v1::SizeDeploymentRequest& request,
          const v1::SizeDeploymentResponse& sizing) {
  Html view = Tag("p", "aside",
                  absl::StrCat(report::Heading(subject, sizing.model()), ". ",
                               report::GoalText(request)));
  if (sizing.choices().empty()) {
    view += Tag("p", "verdict bad", "No deployment meets this.");
  } else {
    const auto button = [&](size_t i) {
      return ChoiceButton(sizing.choices(static_cast<int>(i)));
    };
    view += Tag("p", "verdict", Outcome(sizing.choices(0))) +
            Section("choices", "Choices",
                    report::ToTable(report::ChoiceCells(request, sizing), "",
                                    button) +
                        Tag("p", "aside", report::ChoiceLegend(sizing)));
  }
  view += report::List(sizing.notes());
  for (const v1::SizedDeployment& choice : sizing.choices()) {
    view += Tag("section", "choice",
                Tag("h2", "Commands for " + report::ChoiceName(choice)) +
                    report::ChoiceDetails(subject, choice));
  }
  view += report::FrontierSection(request, sizing);
  if (sizing.assumptions().empty()) return view;
  return view + Folded("What the choices take for granted",
                       report::List(sizing.assumptions()));
}

Html Show(const Subject& subject, const v1::SearchLayoutsRequest& /*request*/,
          const v1::SearchLayoutsResponse& search) {
  Html view = Tag("h3", absl::StrCat("On ", search.gpu_count(), " x ",
                                     search.device().name())) +
              report::Warnings(search.warnings());
  if (search.layouts().empty()) {
    view += Tag("p", "None is legal.");
  } else {
    view +=
        Tag("p", "aside", search.ordering() + " Open one for its commands.") +
        report::LayoutList(subject, search) +
        Folded("Side by side",
               report::ToTable(report::LayoutCells(search)) +
                   Tag("p", "aside", report::LayoutLegend(search)));
  }
  return view + report::RejectedList(search) +
         Folded("What the layouts take for granted",
                report::List(search.assumptions()));
}

template <typename Request, typename Response>
std::string ViewAs(const std::string& model,
                   const google::protobuf::Message& asked,
                   const google::protobuf::Message& answered) {
  const auto& request = static_cast<const Request&>(asked);
  const auto& response = static_cast<const Response&>(answered);
  const Subject subject = {model.empty() ? "config.json" : model,
                           RulesOf(request.deployment().engine()),
                           response.engine_release()};
  return Show(subject, request, response).markup();
}

}  // namespace

View ViewOf(absl::string_view method) {
  if (method == "SizeDeployment")
    return ViewAs<v1::SizeDeploymentRequest, v1::SizeDeploymentResponse>;
  if (method == "SearchLayouts")
    return ViewAs<v1::SearchLayoutsRequest, v1::SearchLayoutsResponse>;
  return nullptr;
}

}  // namespace tileplan::web
