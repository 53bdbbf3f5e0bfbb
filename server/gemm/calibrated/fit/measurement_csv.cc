#include "server/gemm/calibrated/fit/measurement_csv.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/csv.h"
#include "server/base/error.h"
#include "server/base/gzip.h"
#include "server/gemm/calibrated/built_in.h"

namespace tileplan::calibrated {
namespace {

constexpr int64_t kMaxRows = 2'000'000;
constexpr int64_t kMaxLinesAboveHeader = 100;
constexpr size_t kMaxNotes = 256;
constexpr char kHeaderComplaint[] =
    "no header names each of arch, family, dtype_a, m, n, k, block_m, block_n "
    "and time_us once";
// The schema's. `samples` is for people.
constexpr absl::string_view kColumns[] = {
    "source",    "device",      "arch",
    "cu_count",  "family",      "dtype_a",
    "dtype_b",   "dtype_out",   "layout",
    "m",         "n",           "k",
    "batch",     "experts",     "topk",
    "block_m",   "block_n",     "block_k",
    "num_warps", "num_stages",  "waves_per_eu",
    "group_m",   "split_k",     "matrix_instr",
    "variant",   "time_us",     "samples",
    "flag",      "scale_block", "local_experts",
    "ungated",   "kpack"};
constexpr double kLeastTimeUs = 1e-3;
constexpr double kMostTimeUs = 1e9;

std::string Lower(const CsvTable& csv, absl::string_view column) {
  return absl::AsciiStrToLower(csv.Text(column));
}

// Some origins give only a width.
absl::StatusOr<DataType> ParseType(const CsvTable& csv,
                                   absl::string_view column,
                                   std::optional<DataType> absent) {
  const std::string name = Lower(csv, column);
  if (name.empty() && absent) return *absent;
  if (name == "16bit" || name == "8bit")
    return name == "8bit" ? DataType::kF8 : DataType::kBf16;
  TILEPLAN_ASSIGN_WITHIN(column, const DataType type, ParseDataType(name));
  return WithFp8Flavour(type, false);
}

absl::StatusOr<Kernel> KernelOf(absl::string_view family) {
  constexpr std::pair<absl::string_view, Kernel> kPrefixes[] = {
      {"tensile_stream", Kernel::kTensileStreamK},
      {"tensile", Kernel::kTensile},
      {"triton_moe", Kernel::kTritonMoe},
      {"triton", Kernel::kTriton},
      {"aiter_moe_up", Kernel::kAiterMoeUp},
      {"aiter_moe_down", Kernel::kAiterMoeDown},
      {"moe_up", Kernel::kAiterMoeUp},
      {"moe_down", Kernel::kAiterMoeDown},
      {"aiter", Kernel::kAiter},
      {"a8w", Kernel::kAiter},
      {"a4w", Kernel::kAiter},
      {"a16w", Kernel::kAiter},
      {"bf16", Kernel::kAiter},
      {"fp16", Kernel::kAiter}};
  for (const auto& [prefix, kernel] : kPrefixes) {
    if (absl::StartsWith(family, prefix)) return kernel;
  }
  return InvalidField(
      "family",
      absl::StrCat(
          "is ", Quoted(family),
          "; it must start with triton, triton_moe, aiter, aiter_moe_up, "
          "aiter_moe_down, tensile or tensile_stream_k"));
}

absl::StatusOr<GemmFormat> ParseFormat(const CsvTable& csv,
                                       absl::string_view family) {
  GemmFormat format;
  TILEPLAN_ASSIGN_OR_RETURN(format.a.type,
                            ParseType(csv, "dtype_a", std::nullopt));
  TILEPLAN_ASSIGN_OR_RETURN(format.b.type,
                            ParseType(csv, "dtype_b", format.a.type));
  TILEPLAN_ASSIGN_OR_RETURN(
      format.out_type,
      ParseType(csv, "dtype_out", DefaultOutType(format.a.type)));
  const std::string layout = Lower(csv, "layout");
  if (!layout.empty() && layout != "mk_nk" && layout != "mk_kn" &&
      layout != "km_nk" && layout != "km_kn") {
    return InvalidField("layout",
                        absl::StrCat("is ", Quoted(layout),
                                     "; it is mk_nk, mk_kn, km_nk or km_kn"));
  }
  if (absl::StartsWith(layout, "km")) format.a.major = Major::kMn;
  if (absl::EndsWith(layout, "kn")) format.b.major = Major::kMn;
  const bool has_blocks = absl::StrContains(family, "blockscale") ||
                          absl::StrContains(family, "1x128");
  TILEPLAN_ASSIGN_OR_RETURN(format.scale_block_k,
                            csv.Integer("scale_block", has_blocks ? 128 : 0));
  return format;
}

absl::StatusOr<Problem> ParseProblem(const CsvTable& csv,
                                     absl::string_view family) {
  Problem problem;
  TILEPLAN_ASSIGN_OR_RETURN(problem.format, ParseFormat(csv, family));
  TILEPLAN_ASSIGN_OR_RETURN(problem.shape.m, csv.Integer("m"));
  TILEPLAN_ASSIGN_OR_RETURN(problem.shape.n, csv.Integer("n"));
  TILEPLAN_ASSIGN_OR_RETURN(problem.shape.k, csv.Integer("k", 0));
  TILEPLAN_ASSIGN_OR_RETURN(problem.shape.batch, csv.Integer("batch", 1));
  TILEPLAN_ASSIGN_OR_RETURN(problem.experts.count, csv.Integer("experts", 0));
  TILEPLAN_ASSIGN_OR_RETURN(problem.experts.per_token, csv.Integer("topk", 0));
  TILEPLAN_ASSIGN_OR_RETURN(problem.experts.local_count,
                            csv.Integer("local_experts", 0));
  const std::string ungated = Lower(csv, "ungated");
  if (!ungated.empty() &&
      !absl::SimpleAtob(ungated, &problem.experts.ungated)) {
    return InvalidField("ungated", absl::StrCat("is ", Quoted(ungated),
                                                "; it is 1, 0 or empty"));
  }
  return problem;
}

// vLLM names a tuned file by the experts and their width alone.
bool RecoverHiddenSize(Problem& problem) {
  for (const Winner& known : BuiltIn().winners) {
    if (known.problem.experts.count != problem.experts.count ||
        known.problem.shape.n != problem.shape.n)
      continue;
    problem.shape.k = known.problem.shape.k;
    problem.experts.per_token = known.problem.experts.per_token;
    return true;
  }
  return false;
}

absl::StatusOr<int32_t> ParseKnob(const CsvTable& csv, absl::string_view column,
                                  std::optional<int64_t> absent,
                                  int64_t least) {
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t value, csv.Integer(column, absent));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange(column, value, least, INT32_MAX));
  return static_cast<int32_t>(value);
}

absl::StatusOr<KernelConfig> ParseConfig(const CsvTable& csv,
                                         const TimedProblem& run) {
  constexpr int64_t kLineBits = 1024;  // The step of a kernel that names none.
  KernelConfig config;
  TILEPLAN_ASSIGN_OR_RETURN(config.tile.m,
                            ParseKnob(csv, "block_m", std::nullopt, 1));
  TILEPLAN_ASSIGN_OR_RETURN(config.tile.n,
                            ParseKnob(csv, "block_n", std::nullopt, 1));
  TILEPLAN_ASSIGN_OR_RETURN(
      config.tile.k, ParseKnob(csv, "block_k",
                               kLineBits / Bits(run.problem.format.a.type), 1));
  TILEPLAN_ASSIGN_OR_RETURN(config.num_warps,
                            ParseKnob(csv, "num_warps", 4, 1));
  TILEPLAN_ASSIGN_OR_RETURN(config.num_stages,
                            ParseKnob(csv, "num_stages", 0, 0));
  TILEPLAN_ASSIGN_OR_RETURN(config.split_k, ParseKnob(csv, "split_k", 1, 0));
  // Triton's own default, which on AMD it once spelt as 0.
  if (config.num_stages == 0)
    config.num_stages = InfoOf(run.board.profile->arch).is_nvidia ? 3 : 2;
  config.split_k = std::max(config.split_k, 1);
  if (!IsTriton(run.kernel)) return config;
  TILEPLAN_ASSIGN_OR_RETURN(config.group_size_m,
                            ParseKnob(csv, "group_m", 0, 0));
  TILEPLAN_ASSIGN_OR_RETURN(config.kpack, ParseKnob(csv, "kpack", 0, 0));
  if (!csv.Text("waves_per_eu").empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(config.waves_per_eu,
                              ParseKnob(csv, "waves_per_eu", 0, 0));
  }
  const std::string instruction = Lower(csv, "matrix_instr");
  if (instruction == "16x16" || instruction == "32x32") {
    config.matrix_instr_nonkdim = instruction == "16x16" ? 16 : 32;
  } else if (csv.Text("source") == "tileplan") {
    config.matrix_instr_nonkdim = 0;  // It was timed with Triton's own choice.
  }
  return config;
}

absl::StatusOr<double> ParseTime(const CsvTable& csv, bool is_winner) {
  if (is_winner && csv.Text("time_us").empty()) return 0;
  TILEPLAN_ASSIGN_OR_RETURN(const double time_us, csv.Number("time_us"));
  if (time_us >= kLeastTimeUs && time_us <= kMostTimeUs) return time_us;
  return InvalidField(
      "time_us", absl::StrFormat("is %g; a time is positive, from %g to %g",
                                 time_us, kLeastTimeUs, kMostTimeUs));
}

// What became of a file's lines.
struct Account {
  std::vector<std::string> Notes() const {
    std::vector<std::string> all(notes.begin(), notes.end());
    for (const auto& [count, what] :
         {std::pair(untitled_lines, "lines above the header"),
          {flagged_rows, "rows that have a flag"},
          {unknown_model_rows,
           "expert winners whose hidden size is not known"}}) {
      if (count > 0) all.push_back(absl::StrCat("left out ", count, " ", what));
    }
    return all;
  }

  int64_t used_rows = 0;
  int64_t untitled_lines = 0;
  int64_t flagged_rows = 0;  // Their origin distrusts them.
  int64_t unknown_model_rows = 0;
  std::set<std::string> notes;
};

std::optional<CsvTable> ParseHeader(absl::string_view line, Account& account) {
  // Most lines are spared the parsing.
  if (!absl::StrContains(absl::AsciiStrToLower(line), "family"))
    return std::nullopt;
  std::optional<CsvTable> csv =
      CsvTable::FromHeader(line, {"arch", "family", "dtype_a", "m", "n", "k",
                                  "block_m", "block_n", "time_us"});
  if (!csv) return csv;
  std::vector<std::string> unused = csv->ColumnsOutside(kColumns);
  std::ranges::transform(unused, unused.begin(), Quoted);
  if (!unused.empty())
    account.notes.insert("columns that are not used: " +
                         absl::StrJoin(unused, ", "));
  return csv;
}

absl::Status AddRow(const CsvTable& csv, RowKinds kinds, Account& counts,
                    absl::FunctionRef<void(const Row&)> take) {
  const std::string flag = Lower(csv, "flag");
  if (absl::StrContains(flag, "interpreted")) {
    return absl::InvalidArgumentError(
        "this was timed in Triton's interpreter, which says nothing of a GPU; "
        "tune again without TRITON_INTERPRET");
  }
  const bool has_failed = absl::StartsWith(flag, "failed");
  const bool is_winner = kinds.are_winners;
  const bool is_near_best = kinds.with_near_best && flag == "near_best";
  if (!flag.empty() && (!(has_failed || is_near_best) || is_winner)) {
    if (csv.RowHasNames()) return absl::InvalidArgumentError(kHeaderComplaint);
    ++counts.flagged_rows;
    return absl::OkStatus();
  }
  Row row = {Lower(csv, "source"), Lower(csv, "family"), Lower(csv, "variant")};
  row.is_near_best = is_near_best;
  TimedProblem& run = row.run;
  TILEPLAN_ASSIGN_WITHIN("arch", const Arch arch, ParseArch(csv.Text("arch")));
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t cu_count, csv.Integer("cu_count", 0));
  TILEPLAN_ASSIGN_OR_RETURN(run.board,
                            Board::Named(csv.Text("device"), arch, cu_count));
  if (const std::string& board = run.board.profile->name;
      Lower(csv, "device") != board) {
    counts.notes.insert(absl::StrCat("the device ", Quoted(csv.Text("device")),
                                     " is no profile of ", InfoOf(arch).name,
                                     ", so ", board, " stands in for it"));
  }
  TILEPLAN_ASSIGN_OR_RETURN(run.kernel, KernelOf(row.family));
  TILEPLAN_ASSIGN_OR_RETURN(run.problem, ParseProblem(csv, row.family));
  const bool is_engines_winner = is_winner && run.kernel == Kernel::kTritonMoe;
  if (is_engines_winner && run.problem.shape.k == 0 &&
      !RecoverHiddenSize(run.problem)) {
    ++counts.unknown_model_rows;
    return absl::OkStatus();
  }
  TILEPLAN_RETURN_IF_ERROR(CheckProblem(run.problem));
  TILEPLAN_RETURN_IF_ERROR(CheckKernelRuns(run.kernel, run.problem));
  TILEPLAN_ASSIGN_OR_RETURN(KernelConfig config, ParseConfig(csv, run));
  if (is_engines_winner && IsScaled(run.problem.format)) {
    config.tile.k =
        std::min(config.tile.k,
                 run.problem.format.scale_block_k);  // As vLLM does at launch.
  }
  if (has_failed) {
    run.failures.push_back(config);
  } else {
    TILEPLAN_ASSIGN_OR_RETURN(const double time_us, ParseTime(csv, is_winner));
    run.timings.push_back({config, time_us});
  }
  take(row);
  ++counts.used_rows;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadRows(
    const std::string& path, RowKinds kinds,
    absl::FunctionRef<void(const Row&)> take) {
  UnpackedFile file(path);
  LineReader lines(file.stream());
  Account account;
  std::optional<CsvTable> csv;
  while ((csv || lines.number() < kMaxLinesAboveHeader) && lines.Next()) {
    const int64_t line = lines.number();
    if (line > kMaxRows)
      return absl::InvalidArgumentError(
          absl::StrCat("longer than the limit of ", kMaxRows, " lines"));
    if (account.notes.size() > kMaxNotes)
      return absl::InvalidArgumentError(absl::StrCat(
          "more than ", kMaxNotes, " kinds of header and unknown device"));
    // Files that were joined may order their columns differently.
    if (std::optional<CsvTable> next = ParseHeader(lines.line(), account)) {
      csv = std::move(next);
    } else if (!csv) {
      if (lines.line().find_first_not_of(" \t,;") != absl::string_view::npos)
        ++account.untitled_lines;
    } else {
      const absl::StatusOr<bool> has_row = csv->ReadRow(lines);
      const absl::Status status = has_row.value_or(false)
                                      ? AddRow(*csv, kinds, account, take)
                                      : has_row.status();
      TILEPLAN_RETURN_IF_ERROR(file.status());
      if (!status.ok())
        return absl::InvalidArgumentError(
            absl::StrCat("line ", line, ": ", status.message()));
    }
  }
  TILEPLAN_RETURN_IF_ERROR(file.status());
  TILEPLAN_RETURN_IF_ERROR(lines.status());
  if (!csv) return absl::InvalidArgumentError(kHeaderComplaint);
  std::vector<std::string> notes = account.Notes();
  if (account.used_rows > 0) return notes;
  notes.insert(notes.begin(), "it has no usable rows");
  return absl::InvalidArgumentError(absl::StrJoin(notes, "; "));
}

}  // namespace tileplan::calibrated
