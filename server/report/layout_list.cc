#include "server/report/layout_list.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "server/report/bars.h"
#include "server/report/memory_text.h"
#include "server/report/page.h"
#include "server/report/serving_text.h"

namespace tileplan::report {
namespace {

bool MayFit(const v1::LegalLayout& legal) {
  return legal.fits() || !legal.has_fits();
}

std::string Standing(const v1::LegalLayout& legal) {
  if (!MayFit(legal)) return "does not fit";
  if (!legal.has_serving()) return "";
  return absl::StrCat(TwoFigures(legal.serving().output_tokens_per_second()),
                      " tokens/s, TPOT ",
                      TwoFigures(legal.serving().time_per_output_token_ms()),
                      " ms");
}

Html LayoutDetails(const Subject& subject, const v1::LegalLayout& legal) {
  Html details = Warnings(legal.warnings());
  if (MayFit(legal)) {
    details +=
        legal.launch().nodes().empty()
            ? Tag("p", "For its commands, give this layout to tileplan plan.")
            : Commands(CommandLines(subject, legal.launch()));
  }
  if (MayFit(legal) && legal.has_serving())
    details +=
        Tag("p", ServingSentence(legal.serving())) + StepChart(legal.serving());
  if (!legal.memory_parts().empty())
    details += ToTable(MemoryPartCells(legal.memory_parts()));
  return details;
}

}  // namespace

Html LayoutList(const Subject& subject,
                const v1::SearchLayoutsResponse& search) {
  Html list = MemoryBarKeys();
  for (const v1::LegalLayout& legal : search.layouts()) {
    list += Tag("details", "layout",
                Tag("summary", Tag("b", LayoutText(legal.layout())) +
                                   MemoryBar(legal, search.device()) +
                                   Tag("span", "number", Standing(legal))) +
                    LayoutDetails(subject, legal));
  }
  return list;
}

Html RejectedList(const v1::SearchLayoutsResponse& search) {
  if (search.rejected_count() == 0) return {};
  Html rejected;
  for (const Rejection& rejection : Rejections(search))
    rejected +=
        Tag("li", Tag("b", rejection.layouts) + List(rejection.reasons));
  const std::string first =
      search.rejected_size() < search.rejected_count()
          ? absl::StrCat(", of which these are the first ",
                         search.rejected_size())
          : "";
  const v1::Violation* beyond = FirstBeyondLayout(search);
  return Tag("p", absl::StrCat(Counted(search.rejected_count(), "layout"),
                               " rejected", first, ":")) +
         Tag("ul", "rejected", rejected) +
         (beyond ? ViolationText(*beyond) : Html());
}

Html ViolationText(const v1::Violation& violation) {
  Html ways;
  for (const auto& way : violation.ways_out())
    ways += Tag("li", way.description());
  return Tag("p", Tag("b", violation.rule() + ": ") + violation.message()) +
         Tag("ul", ways);
}

}  // namespace tileplan::report
