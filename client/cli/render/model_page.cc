#include "client/cli/render/model_page.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/render/html.h"
#include "client/cli/render/memory_text.h"
#include "client/cli/render/model_charts.h"

namespace tileplan::cli {
namespace {

// The colours are Okabe and Ito's, which the colour-blind can tell apart.
constexpr char kHead[] = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --rule: #8884; --wash: #8881; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; }
small, .aside { opacity: .75; }
small { display: block; font-size: .75rem; }
.verdict { font-size: 1.1rem; border-left: 4px solid #009e73; padding: .25rem .75rem; }
.verdict.bad { border-color: #d55e00; }
pre { background: var(--wash); padding: .75rem; white-space: pre-wrap; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .25rem .6rem; border-bottom: 1px solid var(--rule); white-space: nowrap; }
td:last-child { white-space: normal; overflow-wrap: normal; }
.number { text-align: right; }
.planned { background: #56b4e933; font-weight: 600; }
.keys span { display: inline-block; margin-right: 1rem; font-size: .85rem; }
.keys i { display: inline-block; width: .8em; height: .8em; margin-right: .35em; }
.bars { display: grid; grid-template-columns: auto 1fr; gap: .3rem .75rem; margin-bottom: 1rem; }
.bar { display: flex; min-height: 1.4rem; }
i { background: currentColor; }
.weights, .tunable { color: #0072b2; }
.padding { color: #e69f00; }
.over { color: #d55e00; }
.cache { color: #009e73; }
.spare { color: #8885; }
.fixed { color: #888; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: 1.25rem; }
figure { margin: 0; }
svg line { stroke: var(--rule); }
svg text { font-size: 10px; fill: currentColor; opacity: .75; }
polyline { fill: none; stroke: currentColor; stroke-width: 2; }
circle { fill: currentColor; }
</style>
)";

template <typename Texts>
Html List(const Texts& texts) {
  Html items;
  for (const std::string& text : texts) items += Tag("li", text);
  return Tag("ul", items);
}

// Marks the row that starts with `marked`.
Html ToTable(const Cells& cells, const std::string& marked = "") {
  const auto row_of = [&](const char* tag,
                          const std::vector<std::string>& texts) {
    Html row;
    for (size_t i = 0; i < texts.size(); ++i) {
      const std::string text(absl::StripPrefix(texts[i], ">"));
      row += cells.headings[i][0] == '>' ? Tag(tag, "number", text)
                                         : Tag(tag, text);
    }
    return texts[0] == marked ? Tag("tr", "planned", row) : Tag("tr", row);
  };
  Html body;
  for (const auto& row : cells.rows) body += row_of("td", row);
  return Tag("div", "scroll",
             Tag("table", Tag("thead", row_of("th", cells.headings)) +
                              Tag("tbody", body)));
}

Html Section(const char* id, const std::string& title, const Html& content) {
  return Html::Element("section", {{"id", id}}, Tag("h2", title) + content);
}

Html Answer(const Subject& subject, const v1::PlanModelResponse& plan) {
  const bool is_good = plan.violations().empty() && MayStart(plan.memory());
  Html answer = Tag("p", is_good ? "verdict" : "verdict bad",
                    absl::StrJoin(Verdict(plan), " "));
  for (const v1::Violation& violation : plan.violations()) {
    Html ways;
    for (const auto& way : violation.ways_out())
      ways += Tag("li", way.description());
    answer +=
        Tag("p", Tag("b", violation.rule() + ": ") + violation.message()) +
        Tag("ul", ways);
  }
  for (const std::string& warning : plan.warnings()) {
    answer += Tag("p", Tag("b", "Warning: ") + warning);
  }
  if (is_good)
    answer +=
        Tag("pre", absl::StrJoin(CommandLines(subject, plan.launch()), "\n"));
  return answer;
}

Html MemoryParts(const v1::ModelMemory& memory) {
  if (memory.parts().empty()) return {};
  return Tag("p", "On the tightest rank:") + ToTable(MemoryPartCells(memory)) +
         Tag("p", LimitsSentence(memory));
}

Html Layouts(const v1::PlanModelResponse* plan,
             const v1::SearchLayoutsResponse& search) {
  Html content = Tag("p", "None is legal.");
  if (!search.layouts().empty()) {
    v1::ParallelLayout planned = plan ? plan->layout() : v1::ParallelLayout();
    // The search spells out SGLang's expert-parallel size.
    const auto is_sized = [](const v1::LegalLayout& legal) {
      return legal.layout().expert_parallel_size() > 0;
    };
    if (planned.expert_parallel_size() == 0 &&
        std::ranges::any_of(search.layouts(), is_sized)) {
      planned.set_expert_parallel_size(planned.tensor_parallel());
    }
    content = Tag("p", search.ordering()) +
              ToTable(LayoutCells(search), LayoutText(planned)) +
              Tag("p", "aside", LayoutLegend(search) + " " + kNotTimed);
  }
  Html rejected;
  for (const Rejection& rejection : Rejections(search)) {
    rejected +=
        Tag("li", Tag("b", rejection.layouts) + List(rejection.reasons));
  }
  if (search.rejected_count() > 0) {
    content +=
        Tag("p", Counted(search.rejected_count(), "layout") + " rejected:") +
        Tag("ul", rejected);
  }
  return Section("layouts", "Layouts on " + Counted(search.gpu_count(), "GPU"),
                 content);
}

}  // namespace

std::string ModelPage(const Subject& subject, const v1::PlanModelResponse* plan,
                      const v1::SearchLayoutsResponse& search) {
  const bool is_legal = plan != nullptr && plan->violations().empty();
  const std::string rank = absl::StrCat("Rank ", subject.rank);
  Html body = Tag("h1", subject.model) +
              Tag("div", "aside",
                  Heading(subject, search.model(), search.device(),
                          search.gpu_count()));
  if (plan != nullptr) body += Answer(subject, *plan);
  if (is_legal) {
    body += Section("memory", "Memory of each rank",
                    MemoryChart(*plan) + ToTable(MemoryCells(plan->memory())) +
                        MemoryParts(plan->memory()));
  }
  body += Layouts(plan, search);
  if (is_legal) {
    body += Section("gemms", rank + "'s GEMMs: predicted time in one layer",
                    TimeCharts(*plan));
    body +=
        Section("weights", rank + "'s weights", ToTable(WeightCells(*plan)));
  }
  body += Section("assumptions", "Assumptions", List(search.assumptions()));
  return absl::StrCat(kHead,
                      Tag("title", "tileplan: " + subject.model).markup(), "\n",
                      Tag("body", body).markup(), "\n</html>\n");
}

bool IsModelPage(absl::string_view text) {
  const absl::string_view head = kHead;
  return absl::StartsWith(text, head.substr(0, head.find("<style>"))) &&
         absl::StrContains(text, "</style>\n<title>tileplan: ");
}

}  // namespace tileplan::cli
