// The JSON that vLLM and SGLang read, for experts and dense block FP8 alike.

#ifndef TILEPLAN_SERVER_EXPORT_CONFIG_FILE_H_
#define TILEPLAN_SERVER_EXPORT_CONFIG_FILE_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/export/token_ranges.h"

namespace tileplan::exports {

// An engine takes the key nearest to M, so keys are placed to make that give
// each M its own range's config. Every key of a config goes to the launch, and
// any other key at the top fails to load, so there is no room for a comment.
//
// vLLM's kernel for packed integers fails without SPLIT_K. SGLang's kernels and
// both dense ones fail with it.
std::string ConfigFileText(const std::vector<TokenRange>& ranges,
                           bool with_split_k);

// The loaders take no extra key, so the layout is what marks a file as ours: an
// entry to a line. The engines' tuners put each key on a line of its own.
inline constexpr char kOurFirstEntry[] = R"(  "1": {"BLOCK_SIZE_M")";
bool IsLaidOutAsOurs(absl::string_view content);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_CONFIG_FILE_H_
