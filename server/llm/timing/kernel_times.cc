#include "server/llm/timing/kernel_times.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/base/portable_math.h"
#include "server/hardware/profiles.h"

namespace tileplan::llm {
namespace {

constexpr double kActivationBytes = 2;
constexpr double kBytesPerUsPerGbPerS = 1000;

// Usual figures for RDMA between GPUs. No measured run has a second node.
constexpr double kNetworkFloorUs = 20;
constexpr double kNetworkShare = 0.8;

double GemmFlopsPerUs(const GpuSpeeds& gpu, Multiply multiply) {
  const ServingConstants& fit = *gpu.fit;
  if (multiply == Multiply::k4Bit) return gpu.flops_4_per_us * fit.gemm_flops_4;
  if (multiply == Multiply::kBlock8Bit)
    return gpu.flops_8_per_us * fit.gemm_flops_block;
  if (multiply == Multiply::k8Bit) return gpu.flops_8_per_us * fit.gemm_flops_8;
  return gpu.flops_16_per_us * fit.gemm_flops_16;
}

double ExpertFlopsPerUs(const GpuSpeeds& gpu, Multiply multiply) {
  const ServingConstants& fit = *gpu.fit;
  if (multiply == Multiply::k4Bit)
    return gpu.flops_4_per_us * fit.expert_flops_4;
  if (multiply >= Multiply::k8Bit)
    return gpu.flops_8_per_us * fit.expert_flops_8;
  return gpu.flops_16_per_us * fit.expert_flops_16;
}

// The expected largest of `count` normal draws is about 0.8 (ln count)^0.75.
double LargestDeviation(double count) {
  if (count <= 1) return 0;
  const double root = std::sqrt(PortableLog(count));
  return 0.8 * root * std::sqrt(root);
}

double AttentionFlopsPerUs(const GpuSpeeds& gpu) {
  return gpu.flops_16_per_us * gpu.fit->attention_flops;
}

double NodeBytesPerUs(const GpuSpeeds& gpu, int64_t group_size) {
  const Links& links = gpu.links;
  const double used_share =
      links.point_to_point && group_size < links.gpus_per_node
          ? Real(group_size - 1) / Real(links.gpus_per_node - 1)
          : 1;
  return kBytesPerUsPerGbPerS * links.node_gb_per_s * used_share *
         gpu.fit->link_share;
}

double NetworkUs(const GpuSpeeds& gpu, double bytes) {
  return kNetworkFloorUs + bytes / (kBytesPerUsPerGbPerS *
                                    gpu.links.network_gb_per_s * kNetworkShare);
}

// What each member of a ring sends, for each byte that is summed.
double RingShare(double size) { return 2 * (size - 1) / size; }

}  // namespace

GpuSpeeds::GpuSpeeds(const Device& device, const ServingConstants& constants)
    : bytes_per_us(kBytesPerUsPerGbPerS * Real(device.figures.memory_gb_per_s)),
      links(device.links),
      fit(&constants) {
  const double cycles_per_us =
      Real(device.figures.cu_count * MatrixMhz(device));
  flops_16_per_us = cycles_per_us * Real(device.rates.at_16_bits);
  flops_8_per_us =
      std::max(flops_16_per_us, cycles_per_us * Real(device.rates.at_8_bits));
  flops_4_per_us =
      std::max(flops_8_per_us, cycles_per_us * Real(device.rates.at_4_bits));
}

double GemmUs(const GpuSpeeds& gpu, const LinearShape& shape, double tokens) {
  const ServingConstants& fit = *gpu.fit;
  const auto& [n, k, weight_bytes, multiply] = shape;
  const double memory_share = multiply == Multiply::kBlock8Bit
                                  ? fit.gemm_memory_block
                                  : fit.gemm_memory;
  const double memory_us =
      (weight_bytes + kActivationBytes * tokens * (n + k)) /
      (gpu.bytes_per_us * memory_share);
  const double compute_us = 2 * tokens * n * k / GemmFlopsPerUs(gpu, multiply);
  // However few tiles there are, each walks the whole of k.
  return fit.gemm_floor_us + fit.gemm_depth_us * k / 1024 +
         Blend(memory_us, compute_us);
}

ExpertLoad BusiestRank(const ExpertShape& shape, double tokens,
                       double evenness) {
  // The deal may be uneven, and may even leave some ranks with none.
  const double local_count = std::ceil(shape.count / shape.part_count);
  double touched_share = 1;
  if (shape.per_token < shape.count) {
    const double hits =
        -tokens * PortableLog(1 - shape.per_token / shape.count);
    touched_share -= PortableExp(
        std::max(-evenness * PortableLog(1 + hits / evenness), -100.0));
  }
  const double touched = local_count * touched_share;
  const double rows = tokens * shape.per_token * local_count / shape.count;
  const double deviations =
      LargestDeviation(std::min(shape.part_count, shape.count));
  return {
      std::min(local_count,
               touched + deviations * std::sqrt(touched * (1 - touched_share))),
      rows + deviations *
                 std::sqrt(rows + rows * rows / (evenness * local_count))};
}

double ExpertsUs(const GpuSpeeds& gpu, const ExpertShape& shape,
                 const ExpertLoad& load) {
  const ServingConstants& fit = *gpu.fit;
  const double memory_share = shape.multiply == Multiply::kUnpacked
                                  ? fit.expert_memory_unpacked
                                  : fit.expert_memory;
  const double memory_us = load.touched_count * shape.weight_bytes /
                           (gpu.bytes_per_us * memory_share);
  const double compute_us = 2 * load.row_count * shape.value_count /
                            ExpertFlopsPerUs(gpu, shape.multiply);
  // Rows are sorted by expert, and then summed back.
  const double shuffle_us = fit.expert_row_passes * load.row_count *
                            kActivationBytes * shape.input_size /
                            gpu.bytes_per_us;
  return fit.expert_floor_us + Blend(memory_us, compute_us) + shuffle_us;
}

double DecodeAttentionUs(const GpuSpeeds& gpu, double pairs, double token_bytes,
                         double pair_madds, bool is_latent) {
  const ServingConstants& fit = *gpu.fit;
  const double memory_share =
      is_latent ? fit.latent_memory : fit.attention_memory;
  return fit.attention_floor_us +
         pairs * Blend(token_bytes / (gpu.bytes_per_us * memory_share),
                       2 * pair_madds / AttentionFlopsPerUs(gpu));
}

double PrefillAttentionUs(const GpuSpeeds& gpu, double tokens,
                          double seen_tokens, double pair_madds) {
  // Tiles on the mask's edge are worked out whole.
  const double pairs = tokens * (seen_tokens + gpu.fit->attention_edge_tokens);
  return gpu.fit->attention_floor_us +
         2 * pairs * pair_madds / AttentionFlopsPerUs(gpu);
}

double MeanSeenTokens(double first, double end, double limit) {
  const double corner = std::clamp(limit, first, end);
  const double rising_pairs = (corner - first) * (corner + first) / 2;
  return (rising_pairs + (end - corner) * std::min(limit, end)) / (end - first);
}

double DecodeStateUs(const GpuSpeeds& gpu, double requests,
                     double state_bytes) {
  // Each is read, and written back.
  return gpu.fit->linear_floor_us +
         2 * requests * state_bytes /
             (gpu.bytes_per_us * gpu.fit->linear_memory);
}

double PrefillStateUs(const GpuSpeeds& gpu, double tokens,
                      double state_values) {
  constexpr double kFlopsPerValue = 8;  // The delta rule's four products.
  return gpu.fit->attention_floor_us +
         kFlopsPerValue * tokens * state_values /
             (gpu.flops_16_per_us * gpu.fit->linear_flops);
}

double AllReduceUs(const GpuSpeeds& gpu, const RankGroup& group, double bytes) {
  if (group.size == 1) return 0;
  const double node_size = Real(group.node_size);
  double time_us = gpu.fit->link_floor_us + gpu.fit->link_peer_us * node_size;
  if (group.node_size > 1)
    time_us +=
        RingShare(node_size) * bytes / NodeBytesPerUs(gpu, group.node_size);
  // Each GPU of a node then takes its slice round the nodes.
  if (const int64_t node_count = CeilDiv(group.size, group.node_size);
      node_count > 1)
    time_us += NetworkUs(gpu, RingShare(Real(node_count)) * bytes / node_size);
  return time_us;
}

double SendUs(const GpuSpeeds& gpu, double bytes, bool leaves_node) {
  return gpu.fit->link_floor_us +
         (leaves_node ? NetworkUs(gpu, bytes) : bytes / NodeBytesPerUs(gpu, 2));
}

}  // namespace tileplan::llm
