// Tables for people, and JSON for scripts.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_OUTPUT_H_
#define TILEPLAN_CLIENT_CLI_RENDER_OUTPUT_H_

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

void PrintJson(const google::protobuf::Message& message);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_OUTPUT_H_
