#include "server/llm/quant/dialects/fields.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan::llm {

void RefuseWord(const ConfigReader& section, absl::string_view key,
                absl::string_view known) {
  const std::optional<std::string> word = section.Text(key);
  section.Refuse(key, absl::StrCat("is ", word ? Quoted(*word) : "missing",
                                   "; tileplan knows ", known,
                                   ". To plan it as one of those, override the "
                                   "quantisation"));
}

std::string Word(const ConfigReader& section, absl::string_view key) {
  return absl::AsciiStrToLower(section.Text(key).value_or(""));
}

Format ReadBlockFp8(const ConfigReader& section, absl::string_view key) {
  const std::vector<int64_t> sides = section.Integers(key, 1, kMaxCount);
  if (sides.size() == 2) return BlockFp8(sides[0], sides[1]);
  section.Refuse(key, "must be two sizes, such as [128, 128]");
  return Fp8(Scaling::kTensor);
}

Format ReadIntegers(const ConfigReader& section, absl::string_view bits_key,
                    std::optional<int64_t> usual_group, StoredType dtype) {
  const int64_t bits = section.Count(bits_key);
  if (bits != 4 && bits != 8) {
    section.Refuse(bits_key, absl::StrCat("is ", bits, "; it must be 4 or 8"));
  }
  const StoredType type = bits == 4 ? StoredType::kInt4 : StoredType::kInt8;
  const absl::string_view key = section.FirstOf({"q_group_size", "group_size"});
  const int64_t group =
      section.Integer(key, -1, kMaxWidth).value_or(usual_group.value_or(-1));
  if (group == 0) section.Refuse(key, "is 0; it must be -1, or 1 or more");
  if (group <= 0) return {type, dtype, Scaling::kChannel};
  return {type, dtype, Scaling::kGroup, 0, group};
}

absl::Status AddEntry(const ConfigReader& section, absl::string_view key,
                      absl::string_view entry, ModuleList& list,
                      WorkBudget& budget, int rank) {
  const absl::Status status = list.Add(entry, budget, rank);
  if (budget.exceeded() || absl::IsCancelled(status)) return status;
  if (!status.ok()) section.Refuse(key, status.message());
  return section.status();
}

absl::Status AddEntries(const ConfigReader& section, absl::string_view key,
                        ModuleList& list, WorkBudget& budget, int rank) {
  const std::vector<std::string> entries = section.Texts(key);
  for (size_t i = 0; i < entries.size(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(
        AddEntry(section, Indexed(key, i), entries[i], list, budget, rank));
  }
  return absl::OkStatus();
}

absl::Status ReadIgnored(const ConfigReader& section, Quantization& out,
                         WorkBudget& budget) {
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers",
                          "exclude_modules"}) {
    TILEPLAN_RETURN_IF_ERROR(AddEntries(section, key, out.ignored, budget));
  }
  return absl::OkStatus();
}

}  // namespace tileplan::llm
