#ifndef TILEPLAN_SERVER_EMBEDDED_LATENCY_CURVE_H_
#define TILEPLAN_SERVER_EMBEDDED_LATENCY_CURVE_H_

#include <optional>
#include <utility>

#include "server/gemm/origami/ranking.h"
#include "server/gemm/selector.h"

namespace tileplan::embedded {

// Origami's latency for one config, device and format, at any sizes. It is for
// compute_total_latency, where Protobuf would cost ten times the model.
class LatencyCurve {
 public:
  // Nothing unless the selection asks Origami itself about one candidate.
  static std::optional<LatencyCurve> Of(const Selection& selection,
                                        const Problem& problem);

  // The largest double if the config is not eligible, and nothing on an error.
  std::optional<double> Cycles(const Mnk& sizes) const;

 private:
  LatencyCurve(const Problem& problem, origami::PreparedSet set)
      : problem_(problem), set_(std::move(set)) {}

  Problem problem_;
  origami::PreparedSet set_;
};

}  // namespace tileplan::embedded

#endif  // TILEPLAN_SERVER_EMBEDDED_LATENCY_CURVE_H_
