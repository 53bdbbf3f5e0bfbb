#include "server/llm/timing/correction.h"

#include <algorithm>
#include <cstddef>

#include "server/base/arithmetic.h"
#include "server/base/portable_math.h"

namespace tileplan::llm {
namespace {

constexpr double kTrustedDistance =
    3;  // One run this far away gives half of its correction.
constexpr double kLeastSquaredDistance = 1e-9;

}  // namespace

Correction::Place Correction::PlaceOf(int64_t gpu_count,
                                      const Workload& workload) {
  return {PortableLog(Real(gpu_count)), PortableLog(Real(workload.concurrency)),
          PortableLog(Real(workload.input_tokens)),
          PortableLog(Real(workload.output_tokens))};
}

double Correction::FactorAt(const Place& place,
                            const std::vector<Sample>& samples) {
  double sum = 0;
  double total_weight = 1 / (kTrustedDistance * kTrustedDistance);
  for (const Sample& sample : samples) {
    double squared = kLeastSquaredDistance;
    for (size_t i = 0; i < place.size(); ++i)
      squared += PortablePow(place[i] - sample.place[i], 2);
    sum += sample.log_ratio / squared;
    total_weight += 1 / squared;
  }
  return PortableExp(sum / total_weight);
}

bool Correction::AddRun(int64_t gpu_count, const ServingPoint& predicted,
                        double first_token_ms, double token_ms) {
  ++run_count_;
  bool is_near = true;
  const auto add = [&](double ratio, std::vector<Sample>& samples) {
    if (ratio == 0) return;
    const double kept = std::clamp(ratio, 1 / kLargestRatio, kLargestRatio);
    is_near &= kept == ratio;
    samples.push_back(
        {PlaceOf(gpu_count, predicted.workload), PortableLog(kept)});
  };
  add(first_token_ms / predicted.first_token_ms, first_token_);
  add(token_ms / predicted.token_ms, token_);
  return is_near;
}

void Correction::Apply(int64_t gpu_count, ServingPoint& point) const {
  if (run_count_ == 0) return;
  const Place place = PlaceOf(gpu_count, point.workload);
  point.first_token_ms *= FactorAt(place, first_token_);
  point.token_ms *= FactorAt(place, token_);
}

}  // namespace tileplan::llm
