// A HIP runtime for tests, set up through the environment:
//   FAKE_HIP_GPUS   "arch cus xcds" for each GPU; 0 xcds acts as HIP 6 does
//   FAKE_HIP_FAULT  "crash", "hang" or "chatter"
//   FAKE_HIP_LOG    a file that gets the process id and the name of each call

#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Gpu {
  std::string arch;
  int cus = 0;
  int xcds = 0;
};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<Gpu> Enter(const char* call) {
  std::ofstream(Variable("FAKE_HIP_LOG"), std::ios::app)
      << getpid() << ' ' << call << '\n';
  const std::string fault = Variable("FAKE_HIP_FAULT");
  if (fault == "crash") std::raise(SIGSEGV);
  if (fault == "hang") sleep(600);
  if (fault == "chatter") dprintf(STDOUT_FILENO, "runtime log\n");
  std::vector<Gpu> gpus;
  std::istringstream words(Variable("FAKE_HIP_GPUS"));
  for (Gpu gpu; words >> gpu.arch >> gpu.cus >> gpu.xcds;) gpus.push_back(gpu);
  return gpus;
}

}  // namespace

// NOLINTBEGIN(readability-*): HIP's header fixes the names.
hipError_t hipGetDeviceCount(int* count) {
  *count = static_cast<int>(Enter("hipGetDeviceCount").size());
  return *count == 0 ? hipErrorNoDevice : hipSuccess;
}

// The figures besides the counts are an MI300X's.
hipError_t hipGetDeviceProperties(hipDeviceProp_t* out, int index) {
  const Gpu gpu = Enter("hipGetDeviceProperties").at(index);
  *out = {};
  std::snprintf(out->name, sizeof(out->name), "Fake GPU %d", index);
  std::snprintf(out->gcnArchName, sizeof(out->gcnArchName),
                "%s:sramecc+:xnack-", gpu.arch.c_str());
  out->multiProcessorCount = gpu.cus;
  out->sharedMemPerBlock = 64 << 10;
  out->l2CacheSize = 4 << 20;
  out->clockRate = 2'100'000;
  out->memoryClockRate = 1'300'000;
  out->totalGlobalMem = (size_t{192} << 30) * gpu.cus / 304;
  out->pciBusID = 5 + index;
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* out, hipDeviceAttribute_t attribute,
                                 int index) {
  constexpr int kNumberOfXccs = 10018;
  const Gpu gpu = Enter("hipDeviceGetAttribute").at(index);
  if (attribute != kNumberOfXccs || gpu.xcds == 0) return hipErrorInvalidValue;
  *out = gpu.xcds;
  return hipSuccess;
}
// NOLINTEND(readability-*)
