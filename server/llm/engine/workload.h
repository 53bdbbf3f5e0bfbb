// What clients ask of a server.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_WORKLOAD_H_
#define TILEPLAN_SERVER_LLM_ENGINE_WORKLOAD_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "server/base/arithmetic.h"

namespace tileplan::llm {

// A benchmark's clients each send this many requests, and mean times are over
// them all.
inline constexpr int64_t kRequestsPerClient = 10;

// Lengths that are not equal lie this share to either side of their mean, as in
// the measured runs.
inline constexpr double kLengthSpread = 0.1;

// A closed loop: each client sends a request, waits for all of its answer, and
// sends the next.
struct Workload {
  int64_t SequenceTokens() const { return input_tokens + output_tokens; }
  // An engine always works out a prompt's last token afresh.
  int64_t CachedTokens() const {
    return std::min<int64_t>(
        std::llround(cached_input_share * Real(input_tokens)),
        input_tokens - 1);
  }

  int64_t input_tokens = 0;
  int64_t output_tokens = 0;
  int64_t concurrency = 0;
  double cached_input_share = 0;
  bool equal_lengths = false;
  double accepted_length = 0;  // Tokens from a speculative step. 0 if unknown.
};

// What a server does with a request.
enum class Duty : uint8_t { kBoth, kPrefill, kDecode };

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_WORKLOAD_H_
