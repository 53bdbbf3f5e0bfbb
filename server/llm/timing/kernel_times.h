// How long the libraries that engines call take for one kernel: a floor, and
// then a blend of memory time and compute time. The tile models rank one
// kernel's configs, and stand in poorly for these.

#ifndef TILEPLAN_SERVER_LLM_TIMING_KERNEL_TIMES_H_
#define TILEPLAN_SERVER_LLM_TIMING_KERNEL_TIMES_H_

#include <cmath>
#include <cstdint>

#include "server/hardware/device.h"
#include "server/llm/timing/constants.h"

namespace tileplan::llm {

// What a GPU could do at best, and how near its kernels come.
struct GpuSpeeds {
  // The device's bandwidth is known.
  GpuSpeeds(const Device& device, const ServingConstants& constants);

  double bytes_per_us = 0;
  double flops_16_per_us = 0;
  double flops_8_per_us = 0;
  double flops_4_per_us = 0;
  Links links;
  const ServingConstants* fit = nullptr;
};

// How a weight meets the matrix units.
enum class Multiply : uint8_t {
  k16Bit,
  kUnpacked,  // Narrow weights that the kernel widens, and multiplies in 16
              // bits.
  k8Bit,
  kBlock8Bit,  // With a scale for each block.
  k4Bit,
};

struct LinearShape {
  double n = 0;
  double k = 0;
  double weight_bytes = 0;
  Multiply multiply = Multiply::k16Bit;
};

struct ExpertShape {
  double count = 0;  // Routed ones, on all ranks.
  double per_token = 0;
  double part_count = 1;  // That they are dealt into.
  double input_size = 0;
  double value_count =
      0;  // These two are of one expert on one rank, as padded.
  double weight_bytes = 0;
  Multiply multiply = Multiply::k16Bit;
};

// What the rank that all the others wait for has to do.
struct ExpertLoad {
  double touched_count = 0;  // Experts that it reads.
  double row_count = 0;      // Pairs of a token and an expert.
};

// Ranks that sum a tensor.
struct RankGroup {
  int64_t size = 1;
  int64_t node_size = 1;  // Those that share a node.
};

// The larger wins, with a rounded corner. std::hypot differs between
// processors.
inline double Blend(double a, double b) { return std::sqrt(a * a + b * b); }

double GemmUs(const GpuSpeeds& gpu, const LinearShape& shape, double tokens);

// The experts' popularity follows a gamma law of shape `evenness`.
ExpertLoad BusiestRank(const ExpertShape& shape, double tokens,
                       double evenness);
double ExpertsUs(const GpuSpeeds& gpu, const ExpertShape& shape,
                 const ExpertLoad& load);

// A pair is a token and one that it attends to. Its multiply-adds are over all
// a rank's heads.
double DecodeAttentionUs(const GpuSpeeds& gpu, double pairs, double token_bytes,
                         double pair_madds, bool is_latent);
double PrefillAttentionUs(const GpuSpeeds& gpu, double tokens,
                          double seen_tokens, double pair_madds);

// The mean number of tokens that positions `first` to `end` attend to, if each
// sees `limit` at most.
double MeanSeenTokens(double first, double end, double limit);

// For linear attention and state-space layers. A state is one sequence's on one
// rank.
double DecodeStateUs(const GpuSpeeds& gpu, double requests, double state_bytes);
double PrefillStateUs(const GpuSpeeds& gpu, double tokens, double state_values);

double AllReduceUs(const GpuSpeeds& gpu, const RankGroup& group, double bytes);

// From one GPU to one other.
double SendUs(const GpuSpeeds& gpu, double bytes, bool leaves_node);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_KERNEL_TIMES_H_
