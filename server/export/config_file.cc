#include "server/export/config_file.h"

#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace tileplan::exports {
namespace {

std::string EntryText(int64_t key, const KernelConfig& config,
                      bool with_split_k) {
  std::string text = absl::StrFormat(
      R"(  "%d": {"BLOCK_SIZE_M": %d, "BLOCK_SIZE_N": %d, "BLOCK_SIZE_K": %d, )"
      R"("GROUP_SIZE_M": %d, "num_warps": %d, "num_stages": %d)",
      key, config.tile.m, config.tile.n, config.tile.k, config.group_size_m,
      config.num_warps, config.num_stages);
  if (config.waves_per_eu)
    absl::StrAppend(&text, R"(, "waves_per_eu": )", *config.waves_per_eu);
  if (config.matrix_instr_nonkdim)
    absl::StrAppend(&text, R"(, "matrix_instr_nonkdim": )",
                    *config.matrix_instr_nonkdim);
  if (config.kpack > 0) absl::StrAppend(&text, R"(, "kpack": )", config.kpack);
  if (with_split_k) absl::StrAppend(&text, R"(, "SPLIT_K": 1)");
  return text + "}";
}

}  // namespace

std::string ConfigFileText(const std::vector<TokenRange>& ranges,
                           bool with_split_k) {
  std::vector<std::string> entries;
  int64_t key = 1;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const auto& [end, config] = ranges[i];
    entries.push_back(EntryText(key, config, with_split_k));
    // The next key mirrors this one in the boundary. If that would overshoot
    // its range, this range needs a second key, at its end.
    const bool can_mirror =
        i + 1 < ranges.size() && 2 * end + 1 - key <= ranges[i + 1].max_m;
    if (!can_mirror && key < end) {
      key = end;
      entries.push_back(EntryText(key, config, with_split_k));
    }
    key = 2 * end + 1 - key;
  }
  return absl::StrCat("{\n", absl::StrJoin(entries, ",\n"), "\n}\n");
}

bool IsLaidOutAsOurs(absl::string_view content) {
  return absl::StrContains(content, absl::StrCat("\n", kOurFirstEntry));
}

}  // namespace tileplan::exports
