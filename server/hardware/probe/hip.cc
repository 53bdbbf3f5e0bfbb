#include "server/hardware/probe/hip.h"

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/hardware/probe/kfd.h"

// From HIP 6 on, the header renames hipGetDeviceProperties and its struct
// together, while the bare symbol keeps HIP 5's layout. Looking the function up
// by its name after expansion keeps the two paired, whichever header we have.
#define TILEPLAN_QUOTE(name) #name
#define TILEPLAN_HIP_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, TILEPLAN_QUOTE(name)))

namespace tileplan {
namespace {

// hipDeviceAttributeNumberOfXccs, new in HIP 7. Older runtimes refuse it.
constexpr int kNumberOfXccsAttribute = 10018;

struct Runtime {
  decltype(&hipGetDeviceCount) get_count;
  decltype(&hipGetDeviceProperties) get_properties;
  decltype(&hipDeviceGetAttribute) get_attribute;
};

absl::StatusOr<Runtime> LoadRuntime() {
  std::vector<std::string> failures;
  for (const char* library :
       {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"}) {
    // Global lookup, as in a linked program, so that LD_PRELOAD holds.
    if (dlopen(library, RTLD_LAZY | RTLD_GLOBAL) != nullptr) break;
    failures.emplace_back(dlerror());
  }
  const Runtime runtime = {TILEPLAN_HIP_FUNCTION(hipGetDeviceCount),
                           TILEPLAN_HIP_FUNCTION(hipGetDeviceProperties),
                           TILEPLAN_HIP_FUNCTION(hipDeviceGetAttribute)};
  if (runtime.get_count != nullptr && runtime.get_properties != nullptr) {
    return runtime;
  }
  return absl::NotFoundError(
      absl::StrCat("no usable runtime: ", absl::StrJoin(failures, "; ")));
}

template <size_t kSize>
std::string Text(const char (&field)[kSize]) {
  return std::string(field, strnlen(field, kSize));
}

// On RDNA, HIP counts pairs of CUs unless told to use them singly.
int64_t CusPerMultiprocessor(const std::string& arch_name) {
  const absl::StatusOr<Arch> arch = ParseArch(arch_name);
  const char* pair_mode = std::getenv("GPU_ENABLE_WGP_MODE");
  const bool paired = pair_mode == nullptr || std::atoi(pair_mode) != 0 ||
                      std::strcmp(pair_mode, "true") == 0;
  return arch.ok() && InfoOf(*arch).is_rdna && paired ? 2 : 1;
}

int64_t XcdCount(const Runtime& hip, int index, const DeviceSpec& by_kfd) {
  int count = 0;
  if (hip.get_attribute != nullptr &&
      hip.get_attribute(
          &count, static_cast<hipDeviceAttribute_t>(kNumberOfXccsAttribute),
          index) == hipSuccess &&
      count > 0) {
    return count;
  }
  return by_kfd.figures.xcd_count;
}

DeviceSpec Describe(const hipDeviceProp_t& gpu) {
  const std::string arch = Text(gpu.gcnArchName);
  return {.name = Text(gpu.name),
          .arch = arch.substr(0, arch.find(':')),
          .figures = {
              .cu_count = gpu.multiProcessorCount * CusPerMultiprocessor(arch),
              .lds_bytes = static_cast<int64_t>(gpu.sharedMemPerBlock),
              .l2_bytes = gpu.l2CacheSize,
              .core_mhz = gpu.clockRate / 1000,
              .memory_mhz = gpu.memoryClockRate / 1000,
              .memory_bytes = static_cast<int64_t>(gpu.totalGlobalMem),
          }};
}

}  // namespace

ProbeReport ProbeHip(const std::string& kfd_root) {
  ProbeReport report = {.source = DeviceSource::kHip};
  const absl::StatusOr<Runtime> hip = LoadRuntime();
  if (!hip.ok()) {
    report.notes.push_back(absl::StrCat("hip: ", hip.status().message()));
    return report;
  }
  int count = 0;
  if (const hipError_t error = hip->get_count(&count);
      error != hipSuccess || count <= 0) {
    report.notes.push_back(
        error == hipSuccess || error == hipErrorNoDevice
            ? "hip: the runtime sees no GPU"
            : absl::StrCat("hip: hipGetDeviceCount failed with error ", error));
    return report;
  }
  for (int index = 0; index < count; ++index) {
    hipDeviceProp_t gpu = {};
    if (const hipError_t error = hip->get_properties(&gpu, index);
        error != hipSuccess) {
      report.notes.push_back(absl::StrCat("hip: reading GPU ", index,
                                          " failed with error ", error));
      continue;
    }
    const DeviceSpec by_kfd =
        KfdGpuAt(kfd_root, {gpu.pciDomainID, gpu.pciBusID, gpu.pciDeviceID});
    DeviceSpec& spec = report.devices.emplace_back(Describe(gpu));
    spec.figures.xcd_count = XcdCount(*hip, index, by_kfd);
    spec.links = by_kfd.links;
  }
  return report;
}

}  // namespace tileplan
