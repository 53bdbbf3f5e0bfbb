// Bars of where a GPU's memory goes, and where a step's time goes.

#ifndef TILEPLAN_SERVER_REPORT_BARS_H_
#define TILEPLAN_SERVER_REPORT_BARS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "server/report/html.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::report {

struct Segment {
  std::string style;
  std::string tip;
  double amount = 0;
};

// As wide as its container, which stands for `full`.
Html Bar(const std::vector<Segment>& segments, double full);

// Of the rank with the most weights. Empty if the device's memory is unknown.
Html MemoryBar(const v1::LegalLayout& layout, const v1::Device& device);
Html MemoryBarKeys();

// A bar for decode and one for prefill, above their figures.
Html StepChart(const v1::ServingPoint& point);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_BARS_H_
