#include "server/export/aiter.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/base/error.h"
#include "server/export/token_ranges.h"

namespace tileplan::exports {
namespace {

// lm_head sees one token for each sequence. This is vLLM's largest default for
// those.
constexpr int64_t kLastSequenceCount = 1024;

bool CanFill(const AiterList& list) {
  return list.table == kPlainTable || list.table == kPreshuffledTable;
}

// Those with no installed row, of the values that aiter rounds M to. With rows
// for them all, every M up to 131,072 finds one.
std::vector<int64_t> Gaps(const AiterTable& table, int64_t n, int64_t k) {
  std::vector<int64_t> gaps;
  for (int64_t m = 16; m <= (n > 4096 ? 8192 : 131072); m += m < 256    ? 16
                                                             : m < 1024 ? 32
                                                             : m < 4096 ? 64
                                                                        : m) {
    if (!table.Resolves(m, n, k)) gaps.push_back(m);
  }
  return gaps;
}

std::string TablePath(const AiterList& list) {
  return absl::StrCat("aiter/", list.table, ".csv");
}

// aiter merges its files into one, under /tmp/aiter_configs, when asked for it.
std::string InstalledTableCommand(const AiterList& list) {
  return absl::StrCat(
      "env -u ", list.variable,
      " python3 -c 'from aiter.jit.core import AITER_CONFIGS as c; print(c.",
      list.variable, "_FILE)' | tail -n 1");
}

}  // namespace

absl::StatusOr<std::string> AiterFiles::Add(const llm::Gemm& gemm) {
  const Listing listing = ListingOf(ranks_, gemm);
  if (listing.list == nullptr) return listing.why_not;
  Work& work = work_[listing.list];
  if (!work.outcomes.contains(listing.row)) {
    TILEPLAN_ASSIGN_OR_RETURN(work.outcomes[listing.row],
                              List(gemm, listing, work));
  }
  return work.outcomes[listing.row];
}

absl::StatusOr<std::string> AiterFiles::List(const llm::Gemm& gemm,
                                             const Listing& listing,
                                             Work& work) {
  const int64_t n = gemm.problem.shape.n;
  const int64_t k = gemm.problem.shape.k;
  const auto list_row = [&](int64_t m) {
    absl::StrAppend(&work.listed, m, ",", listing.row, "\n");
  };
  if (!work.table && !installed_.empty() && CanFill(*listing.list)) {
    TILEPLAN_ASSIGN_OR_RETURN(work.table,
                              AiterTable::Merge(listing.list->table, installed_,
                                                ranks_.deployment.device));
  }
  if (work.table) {
    const std::vector<int64_t> gaps = Gaps(*work.table, n, k);
    const bool has_usual_gap = !gaps.empty() && gaps[0] <= kLastTokenCount;
    constexpr int64_t kRowsPerWorkUnit = 8;
    TILEPLAN_RETURN_IF_ERROR(
        budget_.Spend((std::ssize(gaps) + 1) * std::ssize(work.table->tuned()) /
                          kRowsPerWorkUnit,
                      "searching aiter's table"));
    const KernelPoll poll(work.table->tuned(), n, k,
                          listing.list->table == kPreshuffledTable);
    if (!gaps.empty() && n % 64 == 0 && k % 128 == 0 && !poll.empty()) {
      for (const int64_t m : gaps) {
        work.table->Add(m, n, k, poll.Choose(m));
        list_row(m);
      }
      work.predicted_count += std::ssize(gaps);
      work.filled_weights.push_back(
          absl::StrCat(gemm.name, " (", n, "x", k, ")"));
      work.fills_usual_m |= has_usual_gap;
      if (has_usual_gap) return "";
    }
    if (!has_usual_gap) return "aiter's own table has it tuned already";
  }
  work.needs_tuner = true;
  for (int64_t m = 1; m <= (gemm.role == llm::Role::kHead ? kLastSequenceCount
                                                          : kLastTokenCount);
       m *= 2) {
    if (!work.table || !work.table->Resolves(m, n, k)) list_row(m);
  }
  return "";
}

void AiterFiles::AppendTable(const AiterList& list, const Work& work,
                             Export& out) const {
  const std::string path = TablePath(list);
  out.files.push_back({.path = path,
                       .content = work.table->text(),
                       .kind = FileKind::kAiterTable,
                       .predicted_row_count = work.predicted_count});
  out.launch.environment.push_back(absl::StrCat(list.variable, "=", path));
  out.notes.push_back(absl::StrCat(path, " has every installed row, and ",
                                   work.predicted_count, " predicted ones for ",
                                   absl::StrJoin(work.filled_weights, ", "),
                                   ". They have not been timed."));
  out.warnings.push_back(absl::StrCat(
      "Export again after upgrading aiter: ", path,
      " hides a new release's rows, and may name kernels that are gone."));
  if (ranks_.engine.engine == llm::Engine::kSglang &&
      ranks_.arch == Arch::kGfx950)
    out.warnings.push_back(absl::StrCat(
        "Setting ", list.variable,
        " turns off the rows that SGLang itself ships for this table."));
}

void AiterFiles::AppendTo(Export& out) const {
  if (!installed_.empty() && std::ranges::none_of(work_, [](const auto& each) {
        return CanFill(*each.first);
      }))
    out.warnings.emplace_back(
        "aiter's tables were not used, as no dense block-FP8 weight of this "
        "deployment runs on aiter.");
  for (const auto& [list, work] : work_) {
    if (work.fills_usual_m) {
      AppendTable(*list, work, out);
    } else if (work.table) {
      out.notes.push_back(absl::StrCat(
          "No rows were added to ", list->table, ": ",
          work.needs_tuner ? "it has no rows for this GPU to learn from that "
                             "suit these weights, so only its tuner can help."
                           : "every weight is tuned already."));
    } else if (CanFill(*list)) {
      out.notes.push_back(
          absl::StrCat("Given aiter's configs folder, with --aiter-configs, "
                       "tileplan fills the gaps in ",
                       list->table, " with no GPU."));
    }
    if (!work.fills_usual_m && !work.needs_tuner) continue;
    const std::string list_path =
        absl::StrReplaceAll(TablePath(*list), {{"tuned", "untuned"}});
    out.files.push_back({list_path,
                         absl::StrCat(list->header, "\n", work.listed),
                         FileKind::kAiterList});
    AiterTuner tuner = {std::string(list->script), list_path, TablePath(*list),
                        std::string(list->variable)};
    if (!list->flag.empty()) tuner.flags.emplace_back(list->flag);
    if (work.fills_usual_m) {
      tuner.flags.emplace_back(
          "--all");  // Else it skips shapes that the result has.
    } else {
      tuner.installed_table_command = InstalledTableCommand(*list);
    }
    out.aiter_tuners.push_back(std::move(tuner));
  }
}

}  // namespace tileplan::exports
