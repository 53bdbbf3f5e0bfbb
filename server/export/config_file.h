// The JSON that vLLM and SGLang read, for experts and dense block FP8 alike.

#ifndef TILEPLAN_SERVER_EXPORT_CONFIG_FILE_H_
#define TILEPLAN_SERVER_EXPORT_CONFIG_FILE_H_

#include <string>
#include <vector>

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

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_CONFIG_FILE_H_
