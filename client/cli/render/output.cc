#include "client/cli/render/output.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "google/protobuf/util/json_util.h"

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

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;

#if GOOGLE_PROTOBUF_VERSION < 5026000
  options.always_print_primitive_fields = true;
#else
  options.always_print_fields_with_no_presence = true;
#endif
  std::string json;
  // Printing fails only for types, such as Any, that the API does not use.
  (void)google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

void PrintJson(const google::protobuf::Message& message) {
  absl::PrintF("%s\n", ToJson(message));
}

std::string FormatBytes(int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (amount < 1024) return absl::StrFormat("%.4g %s", amount, unit);
    amount /= 1024;
  }
  return absl::StrFormat("%.4g TiB", amount);
}

std::string ShortEnumName(absl::string_view name, absl::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(name, prefix));
}

}  // namespace tileplan::cli
