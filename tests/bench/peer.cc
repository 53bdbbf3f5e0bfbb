#include "tests/bench/peer.h"

#include <string>

#include "origami/origami.hpp"
#include "server/base/arithmetic.h"
#include "server/gemm/origami/eligibility.h"

namespace tileplan::bench {
namespace {

namespace upstream = ::origami;

upstream::dim3_t Convert(const Mnk& sides) {
  return {static_cast<size_t>(sides.m), static_cast<size_t>(sides.n),
          static_cast<size_t>(sides.k)};
}

// The types of the workload.
upstream::data_type_t Convert(DataType type) {
  if (type == DataType::kF8Fnuz) return upstream::data_type_t::Float8_fnuz;
  return upstream::string_to_datatype(std::string(DataTypeName(type)));
}

upstream::hardware_t Convert(const Device& device) {
  const auto arch = upstream::hardware_t::arch_name_to_enum(
      std::string(InfoOf(device.arch).name));
  const DeviceFigures& figures = device.figures;
  return {arch,
          static_cast<size_t>(figures.cu_count),
          static_cast<size_t>(figures.lds_bytes),
          upstream::hardware_t::get_arch_constants(arch),
          static_cast<size_t>(figures.l2_bytes),
          Real(figures.core_mhz) / 1000,
          Real(figures.memory_mhz) / 1000};
}

}  // namespace

struct Peer::Inputs {
  upstream::hardware_t hardware;
  upstream::problem_t problem;
  std::vector<upstream::config_t> configs;
};

Peer::Peer(const Device& device, const origami::PreparedSet& set,
           const GemmShape& shape)
    : inputs_(new Inputs{Convert(device)}) {
  const GemmFormat& format = set.setting().format;
  upstream::problem_t& problem = inputs_->problem;
  problem.size = Convert(Mnk{shape.m, shape.n, shape.k});
  problem.a_transpose = upstream::transpose_t::T;
  problem.b_transpose = upstream::transpose_t::N;
  problem.a_dtype = Convert(format.a.type);
  problem.b_dtype = Convert(format.b.type);
  problem.c_dtype = problem.d_dtype = Convert(format.out_type);
  problem.mi_dtype = Convert(set.setting().instruction_type);
  const upstream::dim3_t instruction =
      inputs_->hardware.get_recommended_matrix_instruction(problem.mi_dtype);
  for (const origami::Tile& tile : set.tiles()) {
    const origami::CacheHints hints =
        origami::ResolveHints(format, shape, tile.config);
    upstream::config_t config;
    config.mt = Convert(tile.config.tile);
    config.mi = instruction;
    config.occupancy = tile.config.occupancy;
    config.cache_hints_a = hints.a;
    config.cache_hints_b = hints.b;
    config.index = inputs_->configs.size();
    inputs_->configs.push_back(config);
  }
}

Peer::~Peer() = default;

std::vector<origami::Score> Peer::Select(int64_t top_k) const {
  const auto& [hardware, problem, configs] = *inputs_;
  const auto convert = [](const upstream::prediction_result_t& result) {
    return origami::Score{static_cast<int32_t>(result.config.index),
                          result.latency};
  };
  if (top_k == 1)
    return {convert(upstream::select_config(problem, hardware, configs))};
  std::vector<origami::Score> scores;
  for (const auto& result :
       upstream::select_topk_configs(problem, hardware, configs, top_k)) {
    scores.push_back(convert(result));
  }
  return scores;
}

}  // namespace tileplan::bench
