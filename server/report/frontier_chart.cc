#include "server/report/frontier_chart.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/report/page.h"
#include "server/report/serving_text.h"
#include "server/report/sizing_text.h"

namespace tileplan::report {
namespace {

constexpr size_t kSeriesColours = 8;

// From 0 to a round figure.
struct LinearAxis {
  LinearAxis(double start, double end, double largest)
      : start(start),
        end(end),
        step(std::pow(10, std::floor(std::log10(largest)) - 1)) {
    constexpr double kMostTicks = 8;
    for (const double factor : {2.0, 2.5, 2.0, 2.0}) {
      if (largest / step > kMostTicks) step *= factor;
    }
    tick_count = static_cast<int>(std::ceil(largest / step));
  }

  double Pixel(double value) const {
    return start + (end - start) * value / (step * tick_count);
  }

  double start;
  double end;
  double step;
  int tick_count = 0;
};

double UserSpeed(const v1::SizedDeployment& sized) {
  return 1000 / sized.serving().time_per_output_token_ms();
}

double GpuThroughput(const v1::SizedDeployment& sized) {
  return sized.serving().output_tokens_per_second() * sized.replica_count() /
         sized.gpu_count();
}

Html FrontierAxes(const LinearAxis& x, const LinearAxis& y) {
  Html axes;
  for (int tick = 0; tick <= y.tick_count; ++tick) {
    const double at = y.Pixel(tick * y.step);
    axes += Html::Element(
        "line", {{"x1", x.start}, {"x2", x.end}, {"y1", at}, {"y2", at}});
    axes += Label(x.start - 8, at + 4, "end", absl::StrCat(tick * y.step));
  }
  for (int tick = 0; tick <= x.tick_count; ++tick)
    axes += Label(x.Pixel(tick * x.step), y.start + 18, "middle",
                  absl::StrCat(tick * x.step));
  return axes +
         Label((x.start + x.end) / 2, y.start + 44, "middle",
               "tokens a second for one user") +
         Label(0, y.end - 20, "start", "output tokens a second for each GPU");
}

Html Dot(const v1::SizedDeployment& sized, const LinearAxis& x,
         const LinearAxis& y, bool is_chosen) {
  const v1::ServingPoint& point = sized.serving();
  return Html::Element("circle",
                       {{"class", is_chosen ? "chosen" : "point"},
                        {"cx", x.Pixel(UserSpeed(sized))},
                        {"cy", y.Pixel(GpuThroughput(sized))},
                        {"r", is_chosen ? 7 : 3}},
                       Tag("title", absl::StrCat(ChoiceName(sized), ". ",
                                                 ServingSentence(point))));
}

Html DeviceLine(const std::string& name,
                const v1::SizeDeploymentResponse& sizing, const LinearAxis& x,
                const LinearAxis& y) {
  std::string points;
  Html dots;
  for (const v1::SizedDeployment& sized : sizing.frontier()) {
    if (sized.device().name() != name) continue;
    absl::StrAppendFormat(&points, "%.1f,%.1f ", x.Pixel(UserSpeed(sized)),
                          y.Pixel(GpuThroughput(sized)));
    dots += Dot(sized, x, y, /*is_chosen=*/false);
  }
  const auto best = std::ranges::find_if(
      sizing.choices(),
      [&](const auto& choice) { return choice.device().name() == name; });
  if (best != sizing.choices().end())
    dots += Dot(*best, x, y, /*is_chosen=*/true);
  return Html::Element("polyline", {{"points", points}}) + dots;
}

}  // namespace

Html FrontierChart(const v1::SizeDeploymentRequest& request,
                   const v1::SizeDeploymentResponse& sizing) {
  double most_speed = 0;
  double most_throughput = 0;
  std::vector<std::string> names;
  for (const auto* list : {&sizing.frontier(), &sizing.choices()}) {
    for (const v1::SizedDeployment& sized : *list) {
      most_speed = std::max(most_speed, UserSpeed(sized));
      most_throughput = std::max(most_throughput, GpuThroughput(sized));
      if (std::ranges::count(names, sized.device().name()) == 0)
        names.push_back(sized.device().name());
    }
  }
  const LinearAxis x(60, 780, most_speed);
  const LinearAxis y(370, 30, most_throughput);
  Html plot = FrontierAxes(x, y);
  if (const double ms = request.max_time_per_output_token_ms();
      ms > 0 && x.Pixel(1000 / ms) <= x.end) {
    const double at = x.Pixel(1000 / ms);
    plot += Html::Element("line", {{"class", "limit"},
                                   {"x1", at},
                                   {"x2", at},
                                   {"y1", y.start},
                                   {"y2", y.end}});
  }
  Html keys;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_dashed = i >= kSeriesColours;
    const std::string style =
        absl::StrCat("series", i % kSeriesColours, is_dashed ? " dashed" : "");
    keys += Key(style, names[i] + (is_dashed ? " (dashed)" : ""));
    plot += Tag("g", style.c_str(), DeviceLine(names[i], sizing, x, y));
  }
  return Tag("p", "keys", keys) +
         Html::Element(
             "svg",
             {{"class", "wide"},
              {"viewBox", "0 0 800 420"},
              {"role", "img"},
              {"aria-label",
               "Predicted speed for one user against throughput for each GPU"}},
             plot) +
         Tag("p", "aside",
             "Each point is a layout at some number of requests in flight, as "
             "predicted; hover over it to see which. "
             "A ring is a device's best choice, and a dotted line the limit on "
             "TPOT. The lines ignore the limit on TTFT.");
}

}  // namespace tileplan::report
