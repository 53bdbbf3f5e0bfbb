#include "server/report/memory_text.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/report/format.h"

namespace tileplan::report {
namespace {

std::string PartMeaning(const std::string& name) {
  static constexpr std::pair<const char*, const char*> kMeanings[] = {
      {"weights", "the language model's, with padding"},
      {"tower", "the vision tower's weights"},
      {"buffers", "rotary tables, indices and the like"},
      {"libraries", "estimated: kernels and communication buffers"},
      {"activations", "estimated: their peak in the largest step"},
      {"workspaces", "estimated: for experts and sparse attention"},
      {"graphs", "estimated: captured graphs"},
      {"headroom", "what the engine leaves free"},
      {"reserved", "as given, for activations, graphs and libraries"},
      {"cache", "the KV cache, and any recurrent states"},
      {"outside", "beyond the engine's share"}};
  for (const auto& [known, meaning] : kMeanings) {
    if (name == known) return meaning;
  }
  return "";
}

}  // namespace

Cells MemoryCells(const v1::ModelMemory& memory) {
  constexpr char kNotKnown[] = "unknown";
  Cells cells = {{"ranks", "layers", ">experts", ">weights", ">padding",
                  ">free", ">KV/token", ">state/sequence", ">KV tokens"}};
  for (const v1::RankMemory& group : memory.rank_groups()) {
    const int64_t free_bytes = group.free_bytes();
    cells.rows.push_back(
        {RanksText(group),
         absl::StrCat(group.first_layer(), "-",
                      group.first_layer() + group.layer_count() - 1),
         absl::StrCat(group.expert_count()), FormatBytes(group.weight_bytes()),
         FormatBytes(group.padding_bytes()),
         group.has_free_bytes()
             ? absl::StrCat(free_bytes < 0 ? "-" : "",
                            FormatBytes(std::abs(free_bytes)))
             : kNotKnown,
         FormatBytes(group.kv_bytes_per_token()),
         FormatBytes(group.state_bytes_per_sequence()),
         group.has_kv_token_count() ? WithCommas(group.kv_token_count())
         : group.has_free_bytes()   ? "-"
                                    : kNotKnown});
  }
  return cells;
}

Cells MemoryPartCells(
    const google::protobuf::RepeatedPtrField<v1::MemoryPart>& parts) {
  Cells cells = {{"part", ">bytes", "holds"}};
  for (const v1::MemoryPart& part : parts) {
    cells.rows.push_back(
        {part.name(), FormatBytes(part.bytes()), PartMeaning(part.name())});
  }
  return cells;
}

std::string LimitsSentence(const v1::ModelMemory& memory) {
  if (!memory.has_memory_utilization()) return "";
  std::string text = absl::StrFormat(
      "The engine's share of a GPU is %.3g. A step has at most %s tokens and "
      "%s sequences.",
      memory.memory_utilization(), WithCommas(memory.max_batched_tokens()),
      WithCommas(memory.max_sequences()));
  if (memory.has_window_kv_token_count()) {
    absl::StrAppend(&text, " Windows have a pool of ",
                    WithCommas(memory.window_kv_token_count()), " tokens.");
  }
  if (memory.has_state_slot_count()) {
    absl::StrAppend(&text, " There are ", WithCommas(memory.state_slot_count()),
                    " slots for states.");
  }
  return text;
}

}  // namespace tileplan::report
