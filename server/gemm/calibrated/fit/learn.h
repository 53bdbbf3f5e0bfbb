// Turns measurements into calibrations, whole or with a fold held out.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LEARN_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LEARN_H_

#include <cstdint>
#include <span>
#include <vector>

#include "server/gemm/calibrated/fit/measurements.h"

namespace tileplan::calibrated {

enum class Fitting : uint8_t {
  kNone,
  kRefit,        // Starts from the built-in constants.
  kFromScratch,  // Uses nothing that is built in.
};

// What a calibration file would hold.
Calibration Learn(const Measurements& measurements, Fitting fitting);

// For each fold, a calibration ready to serve that has seen no weight of that
// fold.
std::vector<Calibration> LearnByFold(const Measurements& measurements,
                                     Fitting fitting);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LEARN_H_
