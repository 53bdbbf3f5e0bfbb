// Tables for people, and JSON for scripts.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_OUTPUT_H_
#define TILEPLAN_CLIENT_CLI_RENDER_OUTPUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace tileplan::cli {

class Table {
 public:
  // A heading that starts with '>' marks a column of numbers, aligned right.
  explicit Table(const std::vector<std::string>& headings);

  void AddRow(std::vector<std::string> cells);
  void Print(absl::string_view indent = "") const;

 private:
  std::vector<bool> aligns_right_;
  std::vector<std::vector<std::string>> rows_;
};

// Protobuf's standard JSON, with the field names of the .proto files.
std::string ToJson(const google::protobuf::Message& message);
void PrintJson(const google::protobuf::Message& message);

// "64 KiB", "1.5 GiB".
std::string FormatBytes(int64_t bytes);

// "dram", from "RESOURCE_DRAM" and "RESOURCE_".
std::string ShortEnumName(absl::string_view name, absl::string_view prefix);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_OUTPUT_H_
