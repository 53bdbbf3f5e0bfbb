#include "server/hardware/probe/cuda.h"

#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// The driver API keeps these numbers and signatures for good, so its header is
// not needed. They are those of CUdevice_attribute and CUresult in cuda.h.
enum class Attribute : int {  // NOLINT(performance-enum-size)
  kClockKhz = 13,
  kMultiprocessorCount = 16,
  kMemoryClockKhz = 36,
  kMemoryBusBits = 37,
  kL2Bytes = 38,
  kMajor = 75,
  kMinor = 76,
  kSharedBytesPerMultiprocessor = 81,
};
constexpr int kSuccess = 0;
constexpr int kNoDevice = 100;

struct Driver {
  int (*init)(unsigned int flags);
  int (*get_count)(int* count);
  int (*get_device)(int* device, int ordinal);
  int (*get_name)(char* name, int size, int device);
  int (*get_attribute)(int* value, Attribute attribute, int device);
  int (*get_total_bytes)(size_t* bytes, int device);
};

absl::StatusOr<Driver> LoadDriver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto load = [&]<typename Function>(Function& function,
                                           const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  Driver driver = {};
  if (library != nullptr && load(driver.init, "cuInit") &&
      load(driver.get_count, "cuDeviceGetCount") &&
      load(driver.get_device, "cuDeviceGet") &&
      load(driver.get_name, "cuDeviceGetName") &&
      load(driver.get_attribute, "cuDeviceGetAttribute") &&
      load(driver.get_total_bytes, "cuDeviceTotalMem_v2"))
    return driver;
  return absl::NotFoundError(absl::StrCat("no usable driver: ", dlerror()));
}

absl::StatusOr<DeviceSpec> ReadCudaGpu(const Driver& cuda, int ordinal) {
  int device = 0;
  char name[256] = {};
  size_t bytes = 0;
  int error = cuda.get_device(&device, ordinal);
  if (error == kSuccess) error = cuda.get_name(name, sizeof(name) - 1, device);
  if (error == kSuccess) error = cuda.get_total_bytes(&bytes, device);
  if (error != kSuccess) {
    return absl::UnavailableError(
        absl::StrCat("reading GPU ", ordinal, " failed with error ", error));
  }
  // A figure that it will not give is taken from a profile.
  const auto get = [&](Attribute attribute) -> int64_t {
    int value = 0;
    return cuda.get_attribute(&value, attribute, device) == kSuccess ? value
                                                                     : 0;
  };
  const int64_t memory_khz = get(Attribute::kMemoryClockKhz);
  return DeviceSpec{
      .name = name,
      .arch =
          absl::StrCat("sm", get(Attribute::kMajor), get(Attribute::kMinor)),
      .figures = {
          .cu_count = get(Attribute::kMultiprocessorCount),
          .xcd_count = 1,
          .lds_bytes = get(Attribute::kSharedBytesPerMultiprocessor),
          .l2_bytes = get(Attribute::kL2Bytes),
          .core_mhz = get(Attribute::kClockKhz) / 1000,
          .memory_mhz = memory_khz / 1000,
          .memory_bytes = static_cast<int64_t>(bytes),
          // Two transfers in each cycle.
          .memory_gb_per_s =
              2 * memory_khz * get(Attribute::kMemoryBusBits) / 8'000'000}};
}

}  // namespace

ProbeReport ProbeCuda() {
  ProbeReport report = {.source = DeviceSource::kCuda};
  const auto note = [&](absl::string_view text) {
    report.notes.push_back(absl::StrCat("cuda: ", text));
  };
  const absl::StatusOr<Driver> cuda = LoadDriver();
  if (!cuda.ok()) {
    note(cuda.status().message());
    return report;
  }
  int count = 0;
  int error = cuda->init(0);
  if (error == kSuccess) error = cuda->get_count(&count);
  if (error != kSuccess && error != kNoDevice) {
    note(absl::StrCat("the driver failed to start, with error ", error));
    return report;
  }
  if (count == 0) note("the driver sees no GPU");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    if (const auto gpu = ReadCudaGpu(*cuda, ordinal); gpu.ok()) {
      report.devices.push_back(*gpu);
    } else {
      note(gpu.status().message());
    }
  }
  return report;
}

}  // namespace tileplan
