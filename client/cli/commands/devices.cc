#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/connection.h"
#include "client/cli/render/output.h"
#include "server/base/error.h"
#include "server/report/format.h"
#include "tileplan/v1/device.pb.h"

namespace tileplan::cli {
namespace {

std::vector<std::string> Row(const v1::Device& device) {
  const auto marked = [&](const char* field, const absl::AlphaNum& value) {
    const bool unconfirmed =
        std::ranges::count(device.unconfirmed(), field) > 0;
    return absl::StrCat(value, unconfirmed ? "?" : " ");
  };
  return {device.name(),
          report::ShortEnumName(v1::DeviceSource_Name(device.source()),
                                "DEVICE_SOURCE_"),
          device.arch(),
          marked("cu_count", device.cu_count()),
          marked("xcd_count", device.xcd_count()),
          marked("lds_bytes", report::FormatBytes(device.lds_bytes())),
          marked("l2_bytes", report::FormatBytes(device.l2_bytes())),
          marked("core_mhz", device.core_mhz()),
          marked("memory_mhz", device.memory_mhz()),
          marked("memory_bytes", report::FormatBytes(device.memory_bytes())),
          marked("memory_gb_per_s", device.memory_gb_per_s()),
          marked("flops_per_cycle",
                 std::llround(1e-6 * device.cu_count() * device.core_mhz() *
                              device.flops_per_cycle().at_16_bits()))};
}

}  // namespace

absl::Status RunDevices(const CommonFlags& common) {
  Connection connection(common);
  TILEPLAN_ASSIGN_OR_RETURN(const auto devices, connection->ListDevices());
  if (common.json) {
    PrintJson(devices);
    return absl::OkStatus();
  }
  TILEPLAN_ASSIGN_OR_RETURN(const auto info, connection->GetServerInfo());
  Table table({"name", "source", "arch", ">CUs ", ">dies ", ">LDS ", ">L2 ",
               ">core MHz ", ">memory MHz ", ">memory ", ">GB/s ",
               ">TFLOP/s "});
  const v1::Device& fallback = devices.default_device();
  if (devices.detected().empty() && devices.has_default_device() &&
      fallback.source() != v1::DEVICE_SOURCE_PROFILE) {
    table.AddRow(Row(fallback));
  }
  for (const v1::Device& device : devices.detected()) table.AddRow(Row(device));
  for (const v1::Device& device : devices.profiles()) table.AddRow(Row(device));
  table.Print();
  absl::PrintF(
      "\n? marks an unconfirmed figure. TFLOP/s is the peak in 16 bits.\n");
  if (devices.has_default_device()) {
    absl::PrintF("The default device is %s.\n", fallback.name());
  } else {
    absl::PrintF("No GPU was detected, so name a profile with --device.\n");
  }
  for (const std::string& note : info.probe().notes())
    absl::PrintF("  %s\n", note);
  return absl::OkStatus();
}

}  // namespace tileplan::cli
