// Reads the reference vectors in tests/data.

#ifndef TILEPLAN_TESTS_SUPPORT_VECTORS_H_
#define TILEPLAN_TESTS_SUPPORT_VECTORS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "server/gemm/config.h"
#include "server/gemm/problem.h"
#include "server/hardware/device.h"

namespace tileplan::testing {

// A missing column or a bad value throws, which fails the test.
struct Row {
  std::string label;  // File and line.
  std::map<std::string, std::string> cells;

  const std::string& Text(const std::string& column) const {
    return cells.at(column);
  }
  int64_t Int(const std::string& column) const {
    return std::stoll(Text(column));
  }
  int32_t Int32(const std::string& column) const {
    return std::stoi(Text(column));
  }
  double Double(const std::string& column) const {
    return std::stod(Text(column));
  }
  DataType Type(const std::string& column) const;
  Mnk Sides(const std::string& column) const;
};

std::vector<Row> ReadVectors(const std::string& file,
                             const std::string& folder = "origami");

// The profile of that name, or else the invented device of devices.csv.
Device VectorDevice(const std::string& name);

GridStrategy StrategyNamed(const std::string& name);

// Of a file under tests/data.
std::string DataPath(const std::string& name);

}  // namespace tileplan::testing

#endif  // TILEPLAN_TESTS_SUPPORT_VECTORS_H_
