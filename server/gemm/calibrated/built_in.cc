#include "server/gemm/calibrated/built_in.h"

#include <string>
#include <vector>

#include "nlohmann/json.hpp"
#include "server/gemm/calibrated/calibration_json.h"
#include "server/hardware/profiles.h"

namespace tileplan::calibrated {
namespace {

constexpr char kBuiltInConstants[] =
#include "constants.inc"
    ;
constexpr char kBuiltInWinners[] =
#include "winners.inc"
    ;

// The table keeps only widths.
std::vector<Winner> BuiltInWinners() {
  std::vector<Winner> winners;
  const auto table = nlohmann::json::parse(kBuiltInWinners);
  for (const nlohmann::json& weight : table.at("weights")) {
    const Device profile = *FindProfile(weight.at("board").get<std::string>());
    const absl::StatusOr<Board> board =
        Board::Named(profile.name, profile.arch, 0);
    if (!board.ok()) continue;
    const DataType type = *ParseDataType(weight.at("dtype").get<std::string>());
    Problem problem = {
        .shape = {.n = weight.at("n"), .k = weight.at("k")},
        .format = {.a = {type},
                   .b = {type},
                   .scale_block_k = weight.value("scale_block", 0)},
        .experts = {weight.value("experts", 0), weight.value("topk", 0)}};
    for (const nlohmann::json& row : weight.at("winners")) {
      problem.shape.m = row.at(0);
      const ConfigKey config({.tile = {row.at(1), row.at(2), row.at(3)},
                              .num_warps = row.at(4),
                              .num_stages = row.at(5)});
      winners.push_back(
          {*board,
           problem.experts.count > 0 ? Kernel::kTritonMoe : Kernel::kTriton,
           problem, config, weight.value("from_32", false)});
    }
  }
  return winners;
}

}  // namespace

const Calibration& BuiltIn() {
  static const auto* const kBuiltIn = new Calibration{
      .constants = ParseCalibration(kBuiltInConstants)->constants,
      .winners = BuiltInWinners()};
  return *kBuiltIn;
}

}  // namespace tileplan::calibrated
