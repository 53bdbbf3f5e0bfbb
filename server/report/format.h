// The API's values as text.

#ifndef TILEPLAN_SERVER_REPORT_FORMAT_H_
#define TILEPLAN_SERVER_REPORT_FORMAT_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace tileplan::report {

// Protobuf's standard JSON, with the field names of the .proto files, and with
// zeros spelt out.
std::string ToJson(const google::protobuf::Message& message);

// "64 KiB", "1.5 GiB".
std::string FormatBytes(int64_t bytes);

// "dram", from "RESOURCE_DRAM" and "RESOURCE_".
std::string ShortEnumName(absl::string_view name, absl::string_view prefix);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_FORMAT_H_
