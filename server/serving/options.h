// How the serving layer is sized, and what it reports.

#ifndef TILEPLAN_SERVER_SERVING_OPTIONS_H_
#define TILEPLAN_SERVER_SERVING_OPTIONS_H_

#include <algorithm>
#include <cstdint>
#include <thread>

namespace tileplan {

struct ServingOptions {
  int64_t thread_count =
      std::max(std::thread::hardware_concurrency(), 1U);  // For costly calls.
  int64_t max_waiting_calls =
      1024;  // Distinct ones. Callers of an equal call join it.
  int64_t cache_bytes = 64 << 20;
};

enum class AnswerSource : uint8_t {
  kComputed,  // Or refused.
  kCache,
  kShared,  // With an equal call that was in flight.
};

struct ServingLoad {
  int64_t cache_bytes = 0;
  int64_t cache_entries = 0;
  int64_t waiting_calls =
      0;  // Distinct calls that are accepted, and not started.
  int64_t waiting_callers =
      0;  // Of all calls that are accepted, and not answered.
  int64_t busy_workers = 0;
  int64_t unsent_bytes = 0;
  int64_t dropped_replies = 0;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_SERVING_OPTIONS_H_
