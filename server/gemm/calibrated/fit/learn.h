// Turns measurements into calibrations, whole or with a fold held out.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LEARN_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LEARN_H_

#include <cstdint>
#include <functional>
#include <span>

#include "server/gemm/calibrated/fit/measurements.h"

namespace tileplan::calibrated {

enum class Fitting : uint8_t {
  kNone,
  kRefit,        // Starts from the built-in constants.
  kFromScratch,  // Uses nothing that is built in.
};

// What a calibration file would hold.
Calibration Learn(const Measurements& measurements, Fitting fitting);

// Gives for each fold a calibration, ready to serve, that has seen no weight of
// that fold. Each is as large as the measurements, so it is made when asked
// for. `measurements` must outlive the result.
std::function<Calibration(int)> LearnByFold(const Measurements& measurements,
                                            Fitting fitting);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LEARN_H_
