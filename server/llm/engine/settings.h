// The limits that an engine is started with, and what its memory then comes to.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_SETTINGS_H_
#define TILEPLAN_SERVER_LLM_ENGINE_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tileplan::llm {

// Whatever is unset is left to the engine, and so is not in the command.
struct Settings {
  bool operator==(const Settings&) const = default;

  int64_t sequence_tokens = 0;
  std::optional<int64_t> sequence_count;  // These two are of one
  std::optional<int64_t> batched_tokens;  // data-parallel group.
  std::optional<double> utilization;
  bool utilization_is_exact = false;  // The engine is not to lower it.
};

// The largest step of one data-parallel group.
struct StepLimits {
  bool operator==(const StepLimits&) const = default;

  int64_t batched_tokens = 0;
  int64_t sequence_count = 0;
};

// What a rank needs beside its weights and its cache.
struct Overhead {
  int64_t Total() const {
    return library_bytes + activation_bytes + workspace_bytes + graph_bytes +
           headroom_bytes;
  }

  int64_t library_bytes = 0;     // With communication buffers.
  int64_t activation_bytes = 0;  // At their peak.
  int64_t workspace_bytes = 0;   // Of experts, and of sparse attention.
  int64_t graph_bytes = 0;
  int64_t headroom_bytes = 0;  // What the engine insists on leaving free.
};

// What an engine makes of the bytes that are left for its cache.
struct Capacity {
  std::optional<int64_t>
      token_count;  // As it logs. Unset if nothing is cached.
  std::vector<std::optional<int64_t>>
      stage_token_counts;       // If each were alone.
  double concurrency = 0;       // Sequences of the greatest length.
  bool holds_sequence = false;  // One of those.
  int64_t sequence_count = 0;   // The most that it would run at once.
  // With a limit above this, it would stop.
  int64_t most_sequence_count = INT64_MAX;
  std::optional<int64_t> window_token_count;  // Of a pool for windows alone.
  std::optional<int64_t> state_slot_count;
  int64_t block_count = 0;  // If the cache is made of blocks.
};

// Made for one layout, and then asked about many settings.
class CachePlanner {
 public:
  virtual ~CachePlanner() = default;

  // `stage_bytes` is what the tightest rank of each stage has left, which may
  // be negative.
  virtual Capacity Divide(std::span<const int64_t> stage_bytes,
                          const Settings& settings,
                          const Overhead& overhead) const = 0;

  // The sequences of `tokens` that a cache holds while they decode. It caches
  // something.
  virtual double SequencesIn(const Capacity& capacity,
                             int64_t tokens) const = 0;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_SETTINGS_H_
