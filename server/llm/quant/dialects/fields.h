// Fields that several dialects write alike.

#ifndef TILEPLAN_SERVER_LLM_QUANT_DIALECTS_FIELDS_H_
#define TILEPLAN_SERVER_LLM_QUANT_DIALECTS_FIELDS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/llm/quant/quantization.h"

namespace tileplan::llm {

// What DeepSeek's FP8 recipe, AWQ and GPTQ all use unless told otherwise.
inline constexpr int64_t kUsualBlock = 128;

// In lower case, and empty if absent.
std::string Word(const ConfigReader& section, absl::string_view key);

// `known` lists the words that would do.
void RefuseWord(const ConfigReader& section, absl::string_view key,
                absl::string_view known);

Format ReadBlockFp8(const ConfigReader& section, absl::string_view key);

// A group size of -1 means one group for each row.
Format ReadIntegers(const ConfigReader& section, absl::string_view bits_key,
                    std::optional<int64_t> usual_group, StoredType dtype);

// A bad entry is recorded in the section. Only the budget fails the call.
absl::Status AddEntry(const ConfigReader& section, absl::string_view key,
                      absl::string_view entry, ModuleList& list,
                      WorkBudget& budget, int rank = 0);
absl::Status AddEntries(const ConfigReader& section, absl::string_view key,
                        ModuleList& list, WorkBudget& budget, int rank = 0);

// The lists of modules that stay in 16 bits, under any of their usual keys.
absl::Status ReadIgnored(const ConfigReader& section, Quantization& out,
                         WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_DIALECTS_FIELDS_H_
