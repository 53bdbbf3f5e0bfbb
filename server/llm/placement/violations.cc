#include "server/llm/placement/violations.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/placement/memory.h"
#include "server/llm/placement/other_ways.h"

namespace tileplan::llm {
namespace {

constexpr char kWaysTask[] = "looking for ways out";
constexpr int64_t kMaxPaddingFactor = 4;  // Nobody would rewrite for more.

// Layouts that differ from the given one in one way, nearest first.
using Line = std::vector<Layout>;

Layout With(Layout layout, int64_t Layout::*field, int64_t value) {
  layout.*field = value;
  if (field == &Layout::pipeline_parallel) layout.layer_partition.clear();
  layout.expert_parallel_size =
      std::min(layout.expert_parallel_size, layout.tensor_parallel);
  return layout;
}

Line ExpertLine(const Deployment& deployment) {
  Layout layout = deployment.layout;
  layout.expert_parallel = !layout.expert_parallel;
  layout.expert_parallel_size = 0;
  if (!deployment.engine->layout.sizes_expert_parallelism) return {layout};
  const Layout off = With(layout, &Layout::expert_parallel_size, 0);
  Line line;
  layout.expert_parallel = true;
  for (int64_t size = layout.tensor_parallel; size > 1; --size) {
    if (!Divides(size, layout.tensor_parallel)) continue;
    line.push_back(With(layout, &Layout::expert_parallel_size, size));
  }
  if (!off.expert_parallel) line.push_back(off);
  return line;
}

// Keeps the GPUs, and hands some from tensor parallelism to `field`.
Line TradeLine(const Layout& layout, int64_t Layout::*field) {
  Line line;
  const int64_t product = layout.tensor_parallel * layout.*field;
  for (int64_t tp = layout.tensor_parallel - 1; tp >= 1; --tp) {
    if (!Divides(tp, product)) continue;
    line.push_back(
        With(With(layout, &Layout::tensor_parallel, tp), field, product / tp));
  }
  return line;
}

std::vector<Line> LinesFrom(const Model& model, const Deployment& deployment) {
  Layout layout = deployment.layout;
  // No size can mend expert parallelism without experts.
  if (model.routing.expert_count == 0) {
    layout.expert_parallel = false;
    layout.expert_parallel_size = 0;
  }
  std::vector<Line> lines = {ExpertLine(deployment),
                             TradeLine(layout, &Layout::pipeline_parallel)};
  if (layout.data_parallel_attention && layout.expert_parallel) {
    // The widest, in which only the experts are shared out.
    lines.push_back(
        {With(With(layout, &Layout::data_parallel, layout.tensor_parallel),
              &Layout::expert_parallel_size, 0)});
  }
  if (layout.pipeline_parallel > 1) {
    // The same GPUs with no pipeline.
    const Layout flat = With(layout, &Layout::pipeline_parallel, 1);
    lines.push_back({With(flat, &Layout::tensor_parallel,
                          layout.tensor_parallel * layout.pipeline_parallel)});
  }
  if (!layout.data_parallel_attention) {
    lines.push_back(TradeLine(layout, &Layout::data_parallel));
  }
  for (const auto field : {&Layout::tensor_parallel, &Layout::pipeline_parallel,
                           &Layout::data_parallel}) {
    Line below;
    Line above;
    for (int64_t size = layout.*field - 1; size >= 1; --size) {
      below.push_back(With(layout, field, size));
    }
    for (int64_t size = layout.*field + 1; size <= 2 * layout.*field; ++size) {
      const Layout larger = With(layout, field, size);
      if (larger.GpuCount() <= kMaxGpus) above.push_back(larger);
    }
    lines.push_back(std::move(below));
    lines.push_back(std::move(above));
  }
  return lines;
}

bool Contains(const std::vector<Breach>& breaches, const Breach& breach) {
  return std::ranges::any_of(
      breaches, [&](const Breach& other) { return other.IsSameAs(breach); });
}

std::string Outcome(const WayOut& way) {
  if (!way.legal) return "; other rules stay broken";
  return way.fits == false ? "; legal, but it does not fit" : "";
}

class Finder {
 public:
  Finder(const Model& model, const Deployment& deployment,
         const std::vector<Breach>& breaches, WorkBudget& budget)
      : model_(model),
        given_(deployment),
        breaches_(breaches),
        budget_(budget) {}

  // Takes the line's nearest legal layout for every rule. If it has none, each
  // rule takes the nearest layout that mends it.
  absl::Status AddLayouts(const Line& line, std::vector<Violation>& out) const {
    Deployment trial = given_;
    std::vector<const Layout*> menders(breaches_.size());
    WayOut way;
    for (const Layout& layout : line) {
      TILEPLAN_RETURN_IF_ERROR(budget_.Spend(BreachWork(model_), kWaysTask));
      trial.layout = layout;
      const std::vector<Breach> left = FindBreaches({model_, trial});
      if (left.empty()) {
        TILEPLAN_RETURN_IF_ERROR(MarkLegal(model_, trial, way));
        std::ranges::fill(menders, &layout);
        break;
      }
      for (size_t i = 0; i < breaches_.size(); ++i) {
        if (!menders[i] && Mends(left, breaches_[i])) menders[i] = &layout;
      }
    }
    for (size_t i = 0; i < breaches_.size(); ++i) {
      if (menders[i] == nullptr) continue;
      way.layout = *menders[i];
      const int64_t gpus = way.layout.GpuCount();
      way.description =
          absl::StrFormat("use %s on %d GPU%s%s", ToString(way.layout), gpus,
                          gpus == 1 ? "" : "s", Outcome(way));
      if (std::ranges::count(out[i].ways_out, way.layout, &WayOut::layout) ==
          0) {
        out[i].ways_out.push_back(way);
      }
    }
    return absl::OkStatus();
  }

  // One key can size several weights, and each may ask for its own multiple.
  absl::Status AddPadding(const Breach& breach, Violation& out) const {
    if (!IsPaddable(breach)) return absl::OkStatus();
    const std::string& key = breach.extent->key;
    const int64_t width = breach.extent->count / breach.extent->key_factor;
    const int64_t most = std::min(kMaxPaddingFactor * width, kMaxWidth);
    for (int64_t multiple = KeyMultiple(breach); multiple <= most;) {
      const int64_t padded = CeilDiv(width, multiple) * multiple;
      if (padded > most) break;
      TILEPLAN_RETURN_IF_ERROR(
          budget_.Spend(4 * BreachWork(model_), kWaysTask));
      const Model rewritten = WithWidth(model_, key, padded);
      const std::vector<Breach> left = FindBreaches({rewritten, given_});
      const auto next = std::ranges::find_if(left, [&](const Breach& other) {
        return IsPaddable(other) && other.extent->key == key &&
               !Divides(KeyMultiple(other), multiple);
      });
      if (next != left.end()) {
        multiple = std::lcm(multiple, KeyMultiple(*next));
        continue;
      }
      if (!Mends(left, breach)) break;
      WayOut way = {given_.layout, CheckpointPadding{key, width, padded}};
      if (left.empty()) {
        TILEPLAN_RETURN_IF_ERROR(MarkLegal(rewritten, given_, way));
      }
      way.description = absl::StrFormat(
          "rewrite the checkpoint with zeros that pad %s to %d (+%.2f%%)%s",
          key, padded, 100 * Real(padded - width) / Real(width), Outcome(way));
      out.ways_out.push_back(std::move(way));
      break;
    }
    return absl::OkStatus();
  }

 private:
  static bool IsPaddable(const Breach& breach) {
    return breach.extent != nullptr &&
           breach.extent->kind == Extent::Kind::kWidth;
  }

  static int64_t KeyMultiple(const Breach& breach) {
    return breach.sufficient_multiple /
           std::gcd(breach.sufficient_multiple, breach.extent->key_factor);
  }

  bool Mends(const std::vector<Breach>& left, const Breach& breach) const {
    return !Contains(left, breach) &&
           std::ranges::all_of(left, [&](const Breach& other) {
             return Contains(breaches_, other);
           });
  }

  absl::Status MarkLegal(const Model& model, const Deployment& deployment,
                         WayOut& way) const {
    TILEPLAN_ASSIGN_OR_RETURN(const Memory memory,
                              PlanMemory({model, deployment}, budget_));
    way.legal = true;
    way.fits = memory.fits;
    return absl::OkStatus();
  }

  const Model& model_;
  const Deployment& given_;
  const std::vector<Breach>& breaches_;
  WorkBudget& budget_;
};

// Once some layout works outright, lesser ones are noise. Padding stays, since
// it alone keeps the layout.
void KeepTheBest(std::vector<WayOut>& ways) {
  const auto grade = [](const WayOut& way) {
    return !way.legal ? 2 : way.fits == false ? 1 : 0;
  };
  std::ranges::stable_sort(ways, {}, grade);
  const auto works = [&](const WayOut& way) {
    return !way.padding && grade(way) == 0;
  };
  if (std::ranges::none_of(ways, works)) return;
  std::erase_if(ways,
                [&](const WayOut& way) { return !way.padding && !works(way); });
}

}  // namespace

Violation ToViolation(const Breach& breach) {
  return {breach.rule, std::string(breach.subject), Describe(breach)};
}

absl::StatusOr<std::vector<Violation>> FindViolations(const Ranks& ranks,
                                                      WorkBudget& budget) {
  const std::vector<Breach> breaches = FindBreaches(ranks);
  std::vector<Violation> violations(breaches.size());
  if (breaches.empty()) return violations;
  std::ranges::transform(breaches, violations.begin(), ToViolation);
  const Finder finder(ranks.model, ranks.deployment, breaches, budget);
  for (const Line& line : LinesFrom(ranks.model, ranks.deployment)) {
    TILEPLAN_RETURN_IF_ERROR(finder.AddLayouts(line, violations));
  }
  for (size_t i = 0; i < breaches.size(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(finder.AddPadding(breaches[i], violations[i]));
    KeepTheBest(violations[i].ways_out);
    AddOtherWays(ranks, breaches[i], violations[i].ways_out);
  }
  return violations;
}

}  // namespace tileplan::llm
