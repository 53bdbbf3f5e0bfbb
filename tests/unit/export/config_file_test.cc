#include "server/export/config_file.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "tests/support/property.h"

namespace tileplan::exports {
namespace {

// Each key and its BLOCK_SIZE_M, in the file's order.
std::vector<std::pair<int64_t, int64_t>> KeysOf(const std::string& text) {
  std::vector<std::pair<int64_t, int64_t>> keys;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \":{},"), absl::SkipEmpty());
    std::pair<int64_t, int64_t> key;
    if (words.size() > 2 && absl::SimpleAtoi(words[0], &key.first) &&
        absl::SimpleAtoi(words[2], &key.second))
      keys.push_back(key);
  }
  return keys;
}

TEST(ConfigFileTest, TheNearestKeyGivesEveryCountItsOwnRange) {
  testing::CheckProperty(300, [] {
    std::vector<TokenRange> ranges(testing::Between(1, kMaxRanges));
    int64_t end = 0;
    for (TokenRange& range : ranges) {
      end += testing::Between(1, testing::OneOf<int64_t>({1, 4, 100}));
      range = {end, {.tile = {.m = end}}};
    }
    const auto keys = KeysOf(ConfigFileText(ranges, /*with_split_k=*/false));
    RC_ASSERT(keys.size() >= ranges.size() && keys.size() <= 2 * ranges.size());
    RC_ASSERT(std::ranges::is_sorted(keys));
    for (int64_t m = 1; m <= end + 10; ++m) {
      const auto nearest = std::ranges::min_element(
          keys, {}, [&](const auto& key) { return std::abs(key.first - m); });
      RC_ASSERT(nearest->second ==
                std::ranges::lower_bound(ranges, std::min(m, end), {},
                                         &TokenRange::max_m)
                    ->max_m);
    }
  });
}

}  // namespace
}  // namespace tileplan::exports
