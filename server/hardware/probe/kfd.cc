#include "server/hardware/probe/kfd.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/hardware/probe/visibility.h"

namespace tileplan {
namespace {

using Path = std::filesystem::path;
// A missing property reads as 0, which a DeviceSpec takes as unknown.
using Properties = std::map<std::string, int64_t>;

// Empty if unreadable, as for a GPU that was not passed into our container.
Properties ReadProperties(const Path& folder) {
  Properties properties;
  std::ifstream file(folder / "properties");
  for (std::string name, rest; file >> name && std::getline(file, rest);) {
    // Lists of siblings do not parse, nor do ids above 2^63: see UniqueId.
    int64_t value = 0;
    if (absl::SimpleAtoi(rest, &value) && value >= 0) properties[name] = value;
  }
  return properties;
}

// The one property that needs all 64 bits. 0 if the GPU has none.
uint64_t UniqueId(const Path& node) {
  std::ifstream file(node / "properties");
  for (std::string name, rest; file >> name && std::getline(file, rest);) {
    uint64_t id = 0;
    if (name == "unique_id" && absl::SimpleAtoi(rest, &id)) return id;
  }
  return 0;
}

// The driver names nodes and caches by number; 10 comes after 9.
std::vector<Path> NumberedFolders(const Path& parent) {
  std::map<int, Path> by_number;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(parent, missing)) {
    int number = 0;
    if (absl::SimpleAtoi(entry.path().filename().string(), &number)) {
      by_number[number] = entry.path();
    }
  }
  std::vector<Path> folders;
  folders.reserve(by_number.size());
  for (const auto& [number, folder] : by_number) folders.push_back(folder);
  return folders;
}

int64_t KibToBytes(int64_t kib) {
  return CheckedProduct(kib, 1024).value_or(0);
}

// 90010 is major 9, minor 0 and step 10: gfx90a.
std::string ArchName(int64_t target_version) {
  return absl::StrFormat("gfx%d%x%x", target_version / 10000,
                         target_version / 100 % 100, target_version % 100);
}

int64_t L2Bytes(const Path& node) {
  for (const Path& folder : NumberedFolders(node / "caches")) {
    Properties cache = ReadProperties(folder);
    if (cache["level"] == 2) return KibToBytes(cache["size"]);
  }
  return 0;
}

// From kfd_crat.h and kfd_crat.c. A weight is one hop's between two whole GPUs;
// partitions and longer routes have others.
constexpr int64_t kPcieLink = 2;
constexpr int64_t kXgmiLink = 11;
constexpr int64_t kDirectXgmiWeight = 15;

// Only the two plain cases: a link to every other GPU, or to none. Any other
// leaves the links unknown, as does a GPU that is alone, since its owner may be
// planning for a larger machine.
Links ReadLinks(const Path& node) {
  int64_t gpu_count = 0;
  std::set<std::string> cpus;
  for (const Path& other : NumberedFolders(node.parent_path())) {
    // One that cannot be read is a GPU outside our container.
    Properties properties = ReadProperties(other);
    if (properties.empty() || properties["simd_count"] > 0) {
      ++gpu_count;
    } else {
      cpus.insert(other.filename().string());
    }
  }
  int64_t peer_count = 0;
  double mesh_mb_per_s = 0;
  double bus_mb_per_s = 0;
  for (const Path& folder : NumberedFolders(node / "io_links")) {
    Properties link = ReadProperties(folder);
    const double mb_per_s = Real(link["max_bandwidth"]);
    if (link["type"] == kPcieLink) bus_mb_per_s = mb_per_s;
    if (link["type"] != kXgmiLink ||
        cpus.contains(absl::StrCat(link["node_to"])))
      continue;
    if (mb_per_s == 0 ||
        (link["weight"] != 0 && link["weight"] != kDirectXgmiWeight))
      return {};
    ++peer_count;
    mesh_mb_per_s += mb_per_s;
  }
  if (peer_count > 0 && peer_count + 1 < gpu_count) return {};
  const Links links = peer_count > 0
                          ? Links{peer_count + 1, mesh_mb_per_s / 1000, 0, true}
                          : Links{0, gpu_count > 1 ? bus_mb_per_s / 1000 : 0};
  // A figure that makes no sense must not cost us the GPU.
  return CheckLinks(Filled(links, kPcie4)).ok() ? links : Links();
}

DeviceSpec ReadGpu(const Path& node, Properties& gpu) {
  Properties memory = ReadProperties(node / "mem_banks" / "0");
  // The array counts include disabled CUs; the SIMD count does not.
  const int64_t simds_per_cu = gpu["simd_per_cu"];
  return {.arch = ArchName(gpu["gfx_target_version"]),
          .figures =
              {
                  .cu_count =
                      simds_per_cu > 0 ? gpu["simd_count"] / simds_per_cu : 0,
                  .xcd_count = gpu["num_xcc"],
                  .lds_bytes = KibToBytes(gpu["lds_size_in_kb"]),
                  .l2_bytes = L2Bytes(node),
                  .core_mhz = gpu["max_engine_clk_fcompute"],
                  .memory_mhz = memory["mem_clk_max"],
                  .memory_bytes = memory["size_in_bytes"],
              },
          .links = ReadLinks(node)};
}

}  // namespace

ProbeReport ProbeKfd(const std::string& root) {
  ProbeReport report = {.source = DeviceSource::kKfd};
  const auto label = [](const Path& node) {
    return absl::StrCat("kfd: node ", node.filename().string());
  };
  // ROCm gives no index to a CPU, or to a GPU that it cannot read.
  std::vector<Path> gpus;
  std::vector<uint64_t> unique_ids;
  for (const Path& node : NumberedFolders(Path(root) / "nodes")) {
    Properties properties = ReadProperties(node);
    if (properties.empty()) {
      report.notes.push_back(absl::StrCat(label(node), " is not readable"));
    } else if (properties["simd_count"] > 0) {
      gpus.push_back(node);
      unique_ids.push_back(UniqueId(node));
    }
  }
  if (gpus.empty()) {
    report.notes.push_back(absl::StrCat("kfd: no GPU under ", root));
  }
  const Visibility visibility = VisibleGpus(unique_ids);
  for (const std::string& note : visibility.notes) {
    report.notes.push_back(absl::StrCat("kfd: ", note));
  }
  for (const size_t index : visibility.indices) {
    Properties properties = ReadProperties(gpus[index]);
    if (properties["gfx_target_version"] == 0) {
      report.notes.push_back(
          absl::StrCat(label(gpus[index]),
                       " has no gfx_target_version; the kernel is too old"));
    } else {
      report.devices.push_back(ReadGpu(gpus[index], properties));
    }
  }
  return report;
}

DeviceSpec KfdGpuAt(const std::string& root, const PciAddress& address) {
  for (const Path& node : NumberedFolders(Path(root) / "nodes")) {
    Properties gpu = ReadProperties(node);
    // location_id is bus:8, device:5, function:3. The driver puts a partition's
    // number in the function bits, and HIP reports no function.
    const PciAddress found = {.domain = gpu["domain"],
                              .bus = (gpu["location_id"] >> 8) & 0xff,
                              .device = (gpu["location_id"] >> 3) & 0x1f};
    if (gpu["simd_count"] > 0 && found == address) return ReadGpu(node, gpu);
  }
  return {};
}

}  // namespace tileplan
