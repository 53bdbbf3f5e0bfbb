#include "tests/support/vectors.h"

#include <fstream>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/hardware/profiles.h"

namespace tileplan::testing {

DataType Row::Type(const std::string& column) const {
  return ParseDataType(Text(column)).value();
}

Mnk Row::Sides(const std::string& column) const {
  const std::vector<std::string> sides = absl::StrSplit(Text(column), 'x');
  return {std::stoll(sides.at(0)), std::stoll(sides.at(1)),
          std::stoll(sides.at(2))};
}

std::vector<Row> ReadVectors(const std::string& file,
                             const std::string& folder) {
  std::ifstream stream(absl::StrCat(TILEPLAN_TEST_DATA "/", folder, "/", file));
  std::vector<std::vector<std::string>> lines;
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(absl::StrSplit(absl::StripSuffix(line, "\r"), ','));
  }
  if (lines.size() < 2) throw std::runtime_error("no rows in " + file);
  std::vector<Row> rows(lines.size() - 1);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].label = absl::StrCat(file, ":", i + 2);
    for (size_t column = 0; column < lines[0].size(); ++column) {
      rows[i].cells[lines[0][column]] = lines[i + 1].at(column);
    }
  }
  return rows;
}

Device VectorDevice(const std::string& name) {
  if (const absl::StatusOr<Device> profile = FindProfile(name); profile.ok()) {
    return *profile;
  }
  static const auto* const kRows =
      new std::vector<Row>(ReadVectors("devices.csv"));
  for (const Row& row : *kRows) {
    if (row.Text("device") != name) continue;
    return MakeCustomDevice(
               {.name = name,
                .arch = row.Text("arch"),
                .figures = {row.Int("cus"), row.Int("xcds"),
                            row.Int("lds_bytes"), row.Int("l2_bytes"),
                            row.Int("core_mhz"), row.Int("memory_mhz")}})
        .value();
  }
  throw std::runtime_error("no device " + name);
}

GridStrategy StrategyNamed(const std::string& name) {
  using enum GridStrategy;
  return std::map<std::string, GridStrategy>{
      {"k_split_aware", kKSplitAware},
      {"data_parallel", kDataParallel},
      {"number_of_cus", kNumberOfCus},
      {"min_resources", kMinResources},
      {"energy_aware", kEnergyAware},
      {"reduction_cost_aware", kReductionCostAware},
      {"analytical", kAnalytical}}
      .at(name);
}

std::string DataPath(const std::string& name) {
  return TILEPLAN_TEST_DATA "/" + name;
}

}  // namespace tileplan::testing
