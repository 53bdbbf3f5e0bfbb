#include "server/report/sizing_text.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/report/serving_text.h"
#include "server/rpc/convert/deployment_convert.h"

namespace tileplan::report {
namespace {

// By what put the first first.
bool TiesWithBest(const v1::SizeDeploymentRequest& request,
                  const v1::SizedDeployment& best,
                  const v1::SizedDeployment& choice) {
  if (&best == &choice ||
      best.has_price_per_hour() != choice.has_price_per_hour())
    return false;
  const auto measure = [&](const v1::SizedDeployment& each) {
    if (each.has_price_per_hour())
      return each.price_per_million_output_tokens();
    return request.max_gpu_count() > 0 ? each.requests_per_second()
                                       : each.gpu_count();
  };
  return std::abs(measure(choice) / measure(best) - 1) <= kTieShare;
}

std::string ChoiceNotes(const v1::SizedDeployment& choice, bool is_tie) {
  std::vector<std::string> notes;
  if (is_tie) notes.emplace_back("tie");
  if (choice.serving().extrapolated()) notes.emplace_back("unmeasured");
  if (choice.has_prefill())
    notes.push_back(absl::StrCat("prefill on ",
                                 choice.prefill().replica_count(), " x ",
                                 LayoutText(choice.prefill().layout())));
  if (!choice.warnings().empty())
    notes.push_back(Counted(choice.warnings_size(), "warning"));
  return absl::StrJoin(notes, "; ");
}

template <typename Pool>
Instruction StartInstruction(const Subject& subject, const Pool& pool,
                             const std::string& noun, int64_t gpus_per_node) {
  const bool may_share_node =
      pool.replica_count() > 1 &&
      2 * ParseLayout(pool.layout()).GpuCount() <= gpus_per_node;
  return {absl::StrCat(
              "Start ", Counted(pool.replica_count(), noun),
              pool.replica_count() > 1 ? " behind a load balancer, each" : "",
              " like this",
              may_share_node
                  ? ". Those on one node need GPUs and a --port of their own:"
                  : ":"),
          CommandLines(subject, pool.launch())};
}

}  // namespace

std::string GoalText(const v1::SizeDeploymentRequest& request) {
  std::string text =
      request.max_gpu_count() > 0
          ? absl::StrCat("On up to ", Counted(request.max_gpu_count(), "GPU"),
                         ", requests of ")
          : absl::StrCat(
                request.requests_per_second(),
                request.requests_per_second() == 1 ? " request" : " requests",
                " a second, of ");
  text += LengthsText(request.workload());
  std::vector<std::string> limits;
  if (const double ms = request.max_time_to_first_token_ms(); ms > 0)
    limits.push_back(absl::StrCat("TTFT within ", ms, " ms"));
  if (const double ms = request.max_time_per_output_token_ms(); ms > 0)
    limits.push_back(absl::StrCat("TPOT within ", ms, " ms"));
  return absl::StrCat(
      text, ", with ",
      limits.empty() ? "no limit on time" : absl::StrJoin(limits, " and "),
      ".");
}

Cells ChoiceCells(const v1::SizeDeploymentRequest& request,
                  const v1::SizeDeploymentResponse& sizing) {
  Cells cells = {{"device", "layout", ">replicas", ">GPUs", ">in flight",
                  ">TTFT ms", ">TPOT ms", ">requests/s", ">error"}};
  const bool has_prices = sizing.choices(0).has_price_per_hour();
  if (has_prices)
    cells.headings.insert(cells.headings.end(),
                          {">price/hour", ">price/M tokens"});
  cells.headings.emplace_back("notes");
  for (const v1::SizedDeployment& choice : sizing.choices()) {
    const v1::ServingPoint& point = choice.serving();
    std::vector<std::string> row = {
        choice.device().name(),
        LayoutText(choice.layout()),
        WithCommas(choice.replica_count()),
        WithCommas(choice.gpu_count()),
        WithCommas(point.workload().concurrency()),
        TwoFigures(point.time_to_first_token_ms()),
        TwoFigures(point.time_per_output_token_ms()),
        TwoFigures(choice.requests_per_second()),
        ErrorText(point)};
    if (choice.has_price_per_hour()) {
      row.insert(row.end(),
                 {absl::StrFormat("%.2f", choice.price_per_hour()),
                  TwoFigures(choice.price_per_million_output_tokens())});
    } else if (has_prices) {
      row.insert(row.end(), {"-", "-"});
    }
    row.push_back(
        ChoiceNotes(choice, TiesWithBest(request, sizing.choices(0), choice)));
    cells.rows.push_back(std::move(row));
  }
  return cells;
}

std::string ChoiceLegend(const v1::SizeDeploymentResponse& sizing) {
  return absl::StrCat(
      kTimesLegend,
      " They are predicted, with that typical error,\n"
      "at the most requests in flight on one replica that keep the limits. "
      "Requests/s is what all the replicas then carry.\n",
      sizing.choices(0).has_price_per_hour()
          ? "The last price is for a million output tokens. "
          : "",
      "A tie is within 5% of the first.");
}

std::string ChoiceName(const v1::SizedDeployment& choice) {
  return absl::StrCat(choice.device().name(), ", ",
                      LayoutText(choice.layout()));
}

std::vector<Instruction> InstructionsFor(const Subject& subject,
                                         const v1::SizedDeployment& choice) {
  const int64_t gpus_per_node = choice.device().links().gpus_per_node();
  if (choice.has_prefill()) {
    return {StartInstruction(subject, choice.prefill(), "prefill server",
                             gpus_per_node),
            StartInstruction(subject, choice, "decode server", gpus_per_node)};
  }
  return {StartInstruction(subject, choice, "replica", gpus_per_node),
          {BenchmarkLead("one replica"),
           {BenchmarkLine(subject, choice.serving())}}};
}

}  // namespace tileplan::report
