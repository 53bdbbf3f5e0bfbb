#include "server/report/model_page.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/report/bars.h"
#include "server/report/html.h"
#include "server/report/layout_list.h"
#include "server/report/memory_text.h"
#include "server/report/model_charts.h"
#include "server/report/page.h"
#include "server/report/serving_text.h"

namespace tileplan::report {
namespace {

Html Answer(const Subject& subject, const v1::PlanModelResponse& plan) {
  const bool is_good = plan.violations().empty() && MayStart(plan.memory());
  Html answer = Tag("p", is_good ? "verdict" : "verdict bad",
                    absl::StrJoin(Verdict(plan), " "));
  for (const v1::Violation& violation : plan.violations())
    answer += ViolationText(violation);
  answer += Warnings(plan.warnings());
  if (is_good) answer += Commands(CommandLines(subject, plan.launch()));
  return answer;
}

Html MemoryParts(const v1::ModelMemory& memory) {
  if (memory.parts().empty()) return {};
  return Tag("p", "On the tightest rank:") +
         ToTable(MemoryPartCells(memory.parts())) +
         Tag("p", LimitsSentence(memory));
}

Html Layouts(const Subject& subject, const v1::PlanModelResponse* plan,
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
              Tag("p", "aside", LayoutLegend(search)) +
              LayoutList(subject, search);
  }
  content += RejectedList(search);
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
  if (is_legal && plan->has_serving()) {
    body +=
        Section("steps", "Where a step's time goes, in predicted milliseconds",
                StepChart(plan->serving()) + Tag("p", "aside", kTimesLegend) +
                    Tag("p", BenchmarkLead("the server")) +
                    Commands({BenchmarkLine(subject, plan->serving())}));
  }
  body += Layouts(subject, plan, search);
  if (is_legal) {
    body += Section("gemms", rank + "'s GEMMs: predicted time in one layer",
                    TimeCharts(*plan));
    body +=
        Section("weights", rank + "'s weights", ToTable(WeightCells(*plan)));
  }
  body += Section("assumptions", "Assumptions", List(search.assumptions()));
  return Page(subject.model, body);
}

}  // namespace tileplan::report
