#include "server/report/model_charts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/report/bars.h"
#include "server/report/format.h"
#include "server/report/model_text.h"
#include "server/report/page.h"

namespace tileplan::report {
namespace {

struct Share {
  const char* style;
  const char* label;
  int64_t bytes = 0;
};

std::vector<Share> SharesOf(const v1::PlanModelResponse& plan,
                            const v1::RankMemory& group) {
  const int64_t total = group.weight_bytes();
  const int64_t over = std::clamp<int64_t>(-group.free_bytes(), 0, total);
  const int64_t padding = std::min(group.padding_bytes(), total - over);
  const int64_t cache = std::max<int64_t>(group.free_bytes(), 0);
  return {{"weights", "weights", total - over - padding},
          {"padding", "padding", padding},
          {"over", "weights that do not fit", over},
          {"cache", "left for caches", cache},
          {"spare", "held back",
           std::max<int64_t>(plan.device().memory_bytes() - total - cache, 0)}};
}

// Maps whole powers of a base to pixels.
struct LogAxis {
  void Cover(double value) {
    const double power = std::log2(value) / std::log2(base);
    least = std::min(least, std::floor(power));
    most = std::max({most, std::ceil(power), least + 1});
  }

  double Pixel(double value) const {
    const double power = std::log2(value) / std::log2(base);
    return start + (end - start) * (power - least) / (most - least);
  }

  std::vector<double> Ticks(int step) const {
    std::vector<double> ticks;
    for (double power = least; power <= most; power += step) {
      ticks.push_back(std::pow(base, power));
    }
    return ticks;
  }

  double base;
  double start;
  double end;
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();
};

Html Grid(const LogAxis& x, const LogAxis& y) {
  Html grid;
  for (const double us : y.Ticks(1)) {
    const double at = y.Pixel(us);
    grid += Html::Element(
        "line", {{"x1", x.start}, {"x2", x.end}, {"y1", at}, {"y2", at}});
    grid += Label(
        x.start - 6, at + 3, "end",
        us < 1000 ? absl::StrCat(us, " µs") : absl::StrCat(us / 1000, " ms"));
  }
  for (const double tokens : x.Ticks(x.most - x.least > 4 ? 2 : 1)) {
    grid +=
        Label(x.Pixel(tokens), y.start + 15, "middle", absl::StrCat(tokens));
  }
  return grid + Label((x.start + x.end) / 2, y.start + 30, "middle", "tokens");
}

Html Curve(const v1::ModelGemm& gemm, const LogAxis& x, const LogAxis& y) {
  std::vector<v1::GemmPick> picks(gemm.picks().begin(), gemm.picks().end());
  std::ranges::sort(picks, {}, &v1::GemmPick::token_count);
  std::string points;
  Html dots;
  for (const v1::GemmPick& pick : picks) {
    const double across = x.Pixel(Real(pick.token_count()));
    const double up = y.Pixel(pick.predicted_us());
    absl::StrAppendFormat(&points, "%.1f,%.1f ", across, up);
    std::string tip = absl::StrFormat("%s: %.1f µs predicted",
                                      Counted(pick.token_count(), "token"),
                                      pick.predicted_us());
    if (const v1::Mnk& tile = pick.config().tile(); pick.has_config()) {
      absl::StrAppend(&tip, ", tile ", tile.m(), "x", tile.n(), "x", tile.k());
    }
    dots += Html::Element("circle", {{"cx", across}, {"cy", up}, {"r", 3}},
                          Tag("title", tip));
  }
  return Tag("g", gemm.takes_config() ? "tunable" : "fixed",
             Html::Element("polyline", {{"points", points}}) + dots);
}

}  // namespace

Html MemoryChart(const v1::PlanModelResponse& plan) {
  const v1::ModelMemory& memory = plan.memory();
  const double full =
      Real(std::max(plan.device().memory_bytes(), memory.weight_bytes()));
  Html bars;
  std::vector<const char*> shown;
  Html keys;
  for (const v1::RankMemory& group : memory.rank_groups()) {
    std::vector<Segment> segments;
    for (const auto& [style, label, bytes] : SharesOf(plan, group)) {
      if (bytes == 0) continue;
      segments.push_back(
          {style, absl::StrCat(label, ": ", FormatBytes(bytes)), Real(bytes)});
      if (std::ranges::count(shown, style) > 0) continue;
      shown.push_back(style);
      keys += Key(style, label);
    }
    bars += Tag("span", (group.ranks_size() > 1 ? "ranks " : "rank ") +
                            RanksText(group)) +
            Bar(segments, full);
  }
  return Tag("p", "keys", keys) + Tag("div", "bars", bars);
}

Html TimeCharts(const v1::PlanModelResponse& plan) {
  LogAxis x = {.base = 2, .start = 48, .end = 302};
  LogAxis y = {.base = 10, .start = 155, .end = 10};
  for (const v1::ModelGemm& gemm : plan.gemms()) {
    for (const v1::GemmPick& pick : gemm.picks()) {
      x.Cover(Real(pick.token_count()));
      y.Cover(pick.predicted_us());
    }
  }
  Html figures;
  for (const v1::ModelGemm& gemm : plan.gemms()) {
    const Html plot =
        gemm.picks().empty()
            ? Tag("p", "No kernel could be scored.")
            : Html::Element(
                  "svg",
                  {{"viewBox", "0 0 320 190"},
                   {"role", "img"},
                   {"aria-label", "Predicted time of " + gemm.name()}},
                  Grid(x, y) + Curve(gemm, x, y));
    const std::string facts =
        absl::StrCat(ShapeText(gemm.problem()), ", ", gemm.problem().b_dtype(),
                     ", ", Counted(gemm.layer_count(), "layer"), ", on ",
                     BackendText(gemm.backend()));
    figures +=
        Tag("figure",
            Tag("figcaption", Tag("b", gemm.name()) + Tag("small", facts)) +
                plot + Tag("small", "From " + gemm.time_basis()));
  }
  return Tag("p", "keys",
             Key("tunable", "a tile config can reach it") +
                 Key("fixed", "none can")) +
         Tag("div", "plots", figures);
}

}  // namespace tileplan::report
