// What is fitted, for each architecture and kind of kernel.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_CONSTANTS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_CONSTANTS_H_

#include <utility>

namespace tileplan::calibrated {

// The defaults are where a fit starts. The fitted sets are in
// data/constants.json.
struct Constants {
  double launch_us = 4;
  double matrix_loss = 0.4;
  double lds_cycles = 0.3;   // For 128 bytes.
  double load_cycles = 0.7;  // For 64 bytes.
  double run_bytes = 50;
  double warp_cycles = 12;
  double odd_tile_loss = 0.08;
  double latency_cycles = 400;
  double serial_share = 0.5;
  double start_cycles = 1500;
  double store_cycles = 0.2;  // For an element.
  double tail_odds = 3;
  double hbm_loss = 0.2;
  double reread_cost = 0.15;
  double atomic_cost = 2;
  double split_us = 3;
};

inline constexpr std::pair<const char*, double Constants::*> kConstantFields[] =
    {
        {"launch_us", &Constants::launch_us},
        {"matrix_loss", &Constants::matrix_loss},
        {"lds_cycles", &Constants::lds_cycles},
        {"load_cycles", &Constants::load_cycles},
        {"run_bytes", &Constants::run_bytes},
        {"warp_cycles", &Constants::warp_cycles},
        {"odd_tile_loss", &Constants::odd_tile_loss},
        {"latency_cycles", &Constants::latency_cycles},
        {"serial_share", &Constants::serial_share},
        {"start_cycles", &Constants::start_cycles},
        {"store_cycles", &Constants::store_cycles},
        {"tail_odds", &Constants::tail_odds},
        {"hbm_loss", &Constants::hbm_loss},
        {"reread_cost", &Constants::reread_cost},
        {"atomic_cost", &Constants::atomic_cost},
        {"split_us", &Constants::split_us},
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_CONSTANTS_H_
