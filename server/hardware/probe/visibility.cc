#include "server/hardware/probe/visibility.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

struct ListedGpu {
  size_t index;
  std::string uuid;  // Empty if it has none.
};
using GpuList = std::vector<ListedGpu>;
using Positions = std::vector<size_t>;

constexpr absl::string_view kUuidPrefix = "GPU-";

// As ROCr's amd_filter_device.cpp reads its list. It ignores spaces and letter
// case, and stops at an entry that does not name exactly one new GPU.
Positions ChosenByRocr(absl::string_view list, const GpuList& gpus) {
  Positions chosen;
  for (const absl::string_view padded : absl::StrSplit(list, ',')) {
    const std::string entry(absl::StripAsciiWhitespace(padded));
    char* end = nullptr;
    const int64_t number = std::strtoll(entry.c_str(), &end, /*base=*/0);
    const bool is_number = !entry.empty() && *end == '\0';
    Positions named;
    for (size_t i = 0; i < gpus.size(); ++i) {
      if (is_number ? std::cmp_equal(number, i)
                    : entry.size() > kUuidPrefix.size() &&
                          absl::StartsWithIgnoreCase(gpus[i].uuid, entry)) {
        named.push_back(i);
      }
    }
    if (named.size() != 1 || std::ranges::count(chosen, named[0]) > 0) break;
    chosen.push_back(named[0]);
  }
  return chosen;
}

// As HIP's rocclr/device/rocm/rocdevice.cpp reads its list. It wants exact
// spellings, passes over a repeat, and stops at an entry that names no GPU.
Positions ChosenByHip(absl::string_view list, const GpuList& gpus) {
  // rocclr/utils/flags.cpp drops quotes, which an env file may leave in.
  if (list.size() >= 2 && list.front() == '"' && list.back() == '"') {
    list = list.substr(1, list.size() - 2);
  }
  Positions chosen;
  for (const absl::string_view entry : absl::StrSplit(list, ',')) {
    const auto is_named = [&](size_t i) {
      return absl::StartsWith(entry, kUuidPrefix)
                 ? absl::StartsWith(gpus[i].uuid, entry)
                 : entry == absl::StrCat(i);
    };
    size_t position = 0;
    while (position < gpus.size() && !is_named(position)) ++position;
    if (position == gpus.size()) break;
    if (std::ranges::count(chosen, position) == 0) chosen.push_back(position);
  }
  return chosen;
}

}  // namespace

Visibility VisibleGpus(const std::vector<uint64_t>& unique_ids) {
  GpuList gpus;
  gpus.reserve(unique_ids.size());
  for (const uint64_t id : unique_ids) {
    gpus.push_back(
        {gpus.size(),
         id == 0 ? "" : absl::StrFormat("%s%016x", kUuidPrefix, id)});
  }
  Visibility visibility;
  // False if the variable is unset. An empty one hides every GPU.
  const auto apply = [&](const char* variable, const auto& choose) {
    const char* list = std::getenv(variable);
    if (list == nullptr) return false;
    GpuList left;
    for (const size_t i : choose(list, gpus)) left.push_back(gpus[i]);
    if (left.size() < gpus.size()) {
      visibility.notes.push_back(absl::StrCat(
          variable, " is ", Quoted(list), ", which hides ",
          left.empty() ? "every GPU; unset it, or list indices from 0"
                       : absl::StrCat(gpus.size() - left.size(), " of ",
                                      gpus.size(), " GPUs")));
    }
    gpus = std::move(left);
    return true;
  };
  apply("ROCR_VISIBLE_DEVICES", ChosenByRocr);
  if (!apply("HIP_VISIBLE_DEVICES", ChosenByHip)) {
    apply("CUDA_VISIBLE_DEVICES", ChosenByHip);
  }
  for (const ListedGpu& gpu : gpus) visibility.indices.push_back(gpu.index);
  return visibility;
}

}  // namespace tileplan
