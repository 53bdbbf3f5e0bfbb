#include "client/cli/render/output.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "server/report/format.h"

namespace tileplan::cli {

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
  for (absl::string_view heading : headings) {
    aligns_right_.push_back(absl::ConsumePrefix(&heading, ">"));
    rows_[0].emplace_back(heading);
  }
}

void Table::AddRow(std::vector<std::string> cells) {
  cells.resize(aligns_right_.size());
  rows_.push_back(std::move(cells));
}

void Table::Print(absl::string_view indent) const {
  std::vector<int> widths(aligns_right_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
  }
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "%*s  ",
                            aligns_right_[i] ? widths[i] : -widths[i], row[i]);
    }
    absl::PrintF("%s\n", absl::StripTrailingAsciiWhitespace(line));
  }
}

void PrintJson(const google::protobuf::Message& message) {
  absl::PrintF("%s\n", report::ToJson(message));
}

}  // namespace tileplan::cli
