// An NVIDIA driver for tests, set up through the environment:
//   FAKE_CUDA_GPUS   "name major minor sms" for each GPU, with _ for a space
//   FAKE_CUDA_ERROR  what cuInit returns, or "crash"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Gpu {
  std::string name;
  int major = 0;
  int minor = 0;
  int sms = 0;
};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<Gpu> Gpus() {
  std::vector<Gpu> gpus;
  std::istringstream words(Variable("FAKE_CUDA_GPUS"));
  for (Gpu gpu; words >> gpu.name >> gpu.major >> gpu.minor >> gpu.sms;) {
    std::ranges::replace(gpu.name, '_', ' ');
    gpus.push_back(gpu);
  }
  return gpus;
}

bool is_started = false;

}  // namespace

// NOLINTBEGIN(readability-*): cuda.h fixes the names and the numbers.
extern "C" {

int cuInit(unsigned int /*flags*/) {
  if (Variable("FAKE_CUDA_ERROR") == "crash") std::raise(SIGSEGV);
  if (!Variable("FAKE_CUDA_ERROR").empty())
    return std::stoi(Variable("FAKE_CUDA_ERROR"));
  is_started = true;
  return Gpus().empty() ? 100 : 0;
}

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(Gpus().size());
  return is_started ? 0 : 3;
}

// A handle need not be its ordinal.
int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal + 7;
  return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  std::snprintf(name, size, "%s", Gpus().at(device - 7).name.c_str());
  return 0;
}

// The figures besides those given are an H100's.
int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  *bytes = 85'017'493'504;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const Gpu gpu = Gpus().at(device - 7);
  const std::map<int, int> values = {
      {13, 1'980'000}, {16, gpu.sms},   {36, 2'619'000}, {37, 5120},
      {38, 50 << 20},  {75, gpu.major}, {76, gpu.minor}, {81, 228 << 10}};
  if (!values.contains(attribute)) return 1;
  *value = values.at(attribute);
  return 0;
}
}
// NOLINTEND(readability-*)
