#include "server/report/bars.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/report/format.h"
#include "server/report/page.h"
#include "server/report/serving_text.h"

namespace tileplan::report {
namespace {

const char* StyleOfPart(const std::string& name) {
  if (name == "weights" || name == "tower" || name == "buffers")
    return "weights";
  if (name == "cache") return "cache";
  return name == "outside" ? "spare" : "padding";
}

Html StepBar(const char* name,
             const google::protobuf::RepeatedPtrField<v1::StepPart>& parts) {
  std::vector<Segment> segments;
  double total_us = 0;
  for (const v1::StepPart& part : parts) {
    segments.push_back(
        {absl::StrCat("series", segments.size()),
         absl::StrCat(part.name(), ": ", TwoFigures(part.predicted_us() / 1000),
                      " ms"),
         part.predicted_us()});
    total_us += part.predicted_us();
  }
  return Tag("span",
             absl::StrCat(name, ", ", TwoFigures(total_us / 1000), " ms")) +
         Bar(segments, total_us);
}

}  // namespace

Html Bar(const std::vector<Segment>& segments, double full) {
  Html pieces;
  std::string spoken;
  for (const Segment& segment : segments) {
    if (segment.amount <= 0) continue;
    pieces += Html::Element(
        "i", {{"class", segment.style},
              {"style",
               absl::StrFormat("width:%.2f%%", 100 * segment.amount / full)},
              {"title", segment.tip}});
    absl::StrAppend(&spoken, spoken.empty() ? "" : ", ", segment.tip);
  }
  return Html::Element(
      "span", {{"class", "bar"}, {"role", "img"}, {"aria-label", spoken}},
      pieces);
}

Html MemoryBar(const v1::LegalLayout& layout, const v1::Device& device) {
  std::vector<Segment> segments;
  double total_bytes = 0;
  for (const v1::MemoryPart& part : layout.memory_parts()) {
    const std::string style = StyleOfPart(part.name());
    segments.push_back(
        {style == "weights" && !layout.fits() ? "over" : style,
         absl::StrCat(part.name(), ": ", FormatBytes(part.bytes())),
         Real(part.bytes())});
    total_bytes += Real(part.bytes());
  }
  return Bar(segments, std::max(total_bytes, Real(device.memory_bytes())));
}

Html MemoryBarKeys() {
  return Tag("p", "keys",
             Key("weights", "weights") +
                 Key("over", "weights, where it does not fit") +
                 Key("padding", "working memory") + Key("cache", "KV cache") +
                 Key("spare", "outside the engine's share"));
}

Html StepChart(const v1::ServingPoint& point) {
  Html keys;
  for (int i = 0; i < point.decode_step_size(); ++i)
    keys += Key(absl::StrCat("series", i), point.decode_step(i).name());
  return Tag("p", "keys", keys) +
         Tag("div", "bars steps",
             StepBar("decode", point.decode_step()) +
                 StepBar("prefill", point.prefill_step())) +
         ToTable(StepCells(point));
}

}  // namespace tileplan::report
