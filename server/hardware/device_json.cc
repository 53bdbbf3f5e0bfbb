#include "server/hardware/device_json.h"

#include <algorithm>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "nlohmann/json.hpp"
#include "server/base/data_type.h"
#include "server/base/error.h"
#include "server/base/file.h"

namespace tileplan {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReportVersion = 1;
constexpr int64_t kMaxFileBytes = 1 << 16;

absl::StatusOr<Json> ParseObject(absl::string_view text) {
  // The parser would let the last of two equal keys win, silently.
  std::vector<std::set<std::string>> open_objects;
  absl::Status repeated_key;
  const auto watch_keys = [&](int, Json::parse_event_t event, Json& token) {
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !open_objects.back().insert(token.get<std::string>()).second) {
      repeated_key = absl::InvalidArgumentError(absl::StrCat(
          "the key ", Quoted(token.get<std::string>()), " appears twice"));
    }
    return true;
  };
  try {
    Json json = Json::parse(text, watch_keys, /*allow_exceptions=*/true,
                            /*ignore_comments=*/true);
    TILEPLAN_RETURN_IF_ERROR(repeated_key);
    if (json.is_object()) return json;
    return absl::InvalidArgumentError(
        absl::StrCat("expected a JSON object, found ", json.type_name()));
  } catch (const Json::exception& error) {
    absl::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);  // The exception's id.
    return absl::InvalidArgumentError(absl::StrCat(
        "not JSON in UTF-8: ",
        absl::CHexEscape(cause.substr(0, cause.find("; last read")))));
  }
}

std::string Shown(const Json& value) {
  if (value.is_string()) return Quoted(value.get<std::string>());
  return value.is_primitive() ? value.dump() : value.type_name();
}

// Protobuf's JSON, which `tileplan devices --json` prints, quotes large types.
absl::StatusOr<int64_t> ParseInteger(const Json& value) {
  int64_t integer = 0;
  if (value.is_string() &&
      absl::SimpleAtoi(value.get<std::string>(), &integer)) {
    return integer;
  }
  if (value.is_number() && CanHold(DataType::kI64, value.get<double>())) {
    return value.get<int64_t>();
  }
  return InvalidField(
      "", absl::StrCat("is ", Shown(value), "; set it to a whole number"));
}

absl::StatusOr<std::string> ParseText(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return InvalidField("",
                      absl::StrCat("is ", Shown(value), "; set it to text"));
}

absl::StatusOr<MatrixRates> ParseRates(const Json& object) {
  if (!object.is_object())
    return InvalidField("",
                        R"(must be an object, such as {"at_16_bits": 4096})");
  MatrixRates rates;
  for (const auto& item : object.items()) {
    const auto* rate = std::ranges::find(kRates, item.key(), &RateInfo::name);
    if (rate == std::end(kRates)) {
      return InvalidField(
          "", absl::StrCat("has the key ", Quoted(item.key()),
                           "; it takes at_16_bits, at_8_bits and at_4_bits"));
    }
    TILEPLAN_ASSIGN_WITHIN(rate->name, rates.*rate->member,
                           ParseInteger(item.value()));
  }
  return rates;
}

absl::StatusOr<Links> ParseLinks(const Json& object) {
  if (!object.is_object())
    return InvalidField("",
                        R"(must be an object, such as {"node_gb_per_s": 448})");
  Links links;
  for (const auto& item : object.items()) {
    const std::string& key = item.key();
    const Json& value = item.value();
    if (value.is_null()) continue;
    if (key == "gpus_per_node") {
      TILEPLAN_ASSIGN_WITHIN(key, links.gpus_per_node, ParseInteger(value));
    } else if (key == "point_to_point") {
      if (!value.is_boolean())
        return InvalidField(key, absl::StrCat("is ", Shown(value),
                                              "; set it to true or false"));
      links.point_to_point = value.get<bool>();
    } else if (key == "node_gb_per_s" || key == "network_gb_per_s") {
      if (!value.is_number())
        return InvalidField(
            key, absl::StrCat("is ", Shown(value), "; set it to a number"));
      (key == "node_gb_per_s" ? links.node_gb_per_s : links.network_gb_per_s) =
          value.get<double>();
    } else {
      return InvalidField(
          "", absl::StrCat("has the key ", Quoted(key),
                           "; it takes gpus_per_node, node_gb_per_s, "
                           "network_gb_per_s and point_to_point"));
    }
  }
  return links;
}

absl::StatusOr<DeviceSpec> ParseSpec(const Json& object) {
  DeviceSpec spec;
  for (const auto& item : object.items()) {
    const std::string& key = item.key();
    const Json& value = item.value();
    // A listed device has these two, and should be usable as it was printed.
    if (value.is_null() || key == "source" || key == "unconfirmed") continue;
    const auto* figure = std::ranges::find(kFigures, key, &FigureInfo::name);
    if (figure != std::end(kFigures)) {
      TILEPLAN_ASSIGN_WITHIN(key, spec.figures.*figure->member,
                             ParseInteger(value));
    } else if (key == kRatesName) {
      TILEPLAN_ASSIGN_WITHIN(key, spec.rates, ParseRates(value));
    } else if (key == kLinksName) {
      TILEPLAN_ASSIGN_WITHIN(key, spec.links, ParseLinks(value));
    } else if (key == "name") {
      TILEPLAN_ASSIGN_WITHIN(key, spec.name, ParseText(value));
    } else if (key == "arch") {
      TILEPLAN_ASSIGN_WITHIN(key, spec.arch, ParseText(value));
    } else if (key == "base_profile") {
      TILEPLAN_ASSIGN_WITHIN(key, spec.base_profile, ParseText(value));
    } else {
      std::string known = "name, arch, base_profile";
      for (const FigureInfo& info : kFigures) {
        absl::StrAppend(&known, ", ", info.name);
      }
      return absl::InvalidArgumentError(
          absl::StrCat("the key ", Quoted(key), " is unknown; a device has ",
                       known, ", ", kRatesName, ", ", kLinksName));
    }
  }
  return spec;
}

absl::StatusOr<ProbeReport> ParseReport(const Json& json) try {
  if (json.at("format_version") != kReportVersion) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the probe report has format_version %s, and this release reads %d",
        Shown(json.at("format_version")), kReportVersion));
  }
  ProbeReport report = {
      .source = json.at("source") == "kfd"    ? DeviceSource::kKfd
                : json.at("source") == "cuda" ? DeviceSource::kCuda
                                              : DeviceSource::kHip,
      .notes = json.at("notes").get<std::vector<std::string>>()};
  for (const Json& device : json.at("devices")) {
    TILEPLAN_ASSIGN_OR_RETURN(report.devices.emplace_back(), ParseSpec(device));
  }
  return report;
} catch (const Json::exception& error) {
  return absl::InvalidArgumentError(
      absl::StrCat("not a probe report: ", error.what()));
}

absl::StatusOr<Device> ParseDeviceFile(absl::string_view text) {
  TILEPLAN_ASSIGN_OR_RETURN(const Json json, ParseObject(text));
  if (!json.contains("format_version")) {
    TILEPLAN_ASSIGN_OR_RETURN(const DeviceSpec spec, ParseSpec(json));
    return MakeCustomDevice(spec);
  }
  TILEPLAN_ASSIGN_OR_RETURN(const ProbeReport report, ParseReport(json));
  absl::StatusOr<Device> device =
      absl::InvalidArgumentError("the probe report lists no device");
  for (const DeviceSpec& spec : report.devices) {
    device = MakeDetectedDevice(spec, report.source);
    if (device.ok()) break;
  }
  return device;
}

}  // namespace

std::string ToJson(const ProbeReport& report) {
  Json json = {{"format_version", kReportVersion},
               {"source", report.source == DeviceSource::kKfd    ? "kfd"
                          : report.source == DeviceSource::kCuda ? "cuda"
                                                                 : "hip"},
               {"devices", Json::array()},
               {"notes", report.notes}};
  for (const DeviceSpec& spec : report.devices) {
    Json device = {{"name", spec.name}, {"arch", spec.arch}};
    for (const FigureInfo& figure : kFigures) {
      const int64_t value = spec.figures.*figure.member;
      if (value != 0) device[figure.name] = value;
    }
    if (const Links& links = spec.links; links.node_gb_per_s > 0) {
      device[kLinksName] = {{"gpus_per_node", links.gpus_per_node},
                            {"node_gb_per_s", links.node_gb_per_s},
                            {"point_to_point", links.point_to_point}};
    }
    json["devices"].push_back(device);
  }
  return json.dump(2, ' ', /*ensure_ascii=*/true,
                   Json::error_handler_t::replace);
}

absl::StatusOr<ProbeReport> ParseProbeReport(absl::string_view json) {
  TILEPLAN_ASSIGN_OR_RETURN(const Json object, ParseObject(json));
  return ParseReport(object);
}

absl::StatusOr<Device> ReadDeviceFile(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxFileBytes);
  absl::StatusOr<Device> device =
      text.ok() ? ParseDeviceFile(*text) : text.status();
  if (device.ok()) return device;
  return InFile("device file", path, device.status());
}

}  // namespace tileplan
