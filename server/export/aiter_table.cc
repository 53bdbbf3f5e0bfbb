#include "server/export/aiter_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "server/base/arithmetic.h"
#include "server/base/csv.h"
#include "server/base/error.h"
#include "server/base/lines.h"

namespace tileplan::exports {
namespace {

// aiter's larger table has 39,130 rows of 13 columns.
constexpr size_t kMaxRows = 400'000;
constexpr size_t kMaxColumns = 32;

absl::StatusOr<CsvTable> ReadHeader(LineReader& lines) {
  while (lines.Next() && absl::StripAsciiWhitespace(lines.line()).empty()) {
  }
  TILEPLAN_RETURN_IF_ERROR(lines.status());
  std::optional<CsvTable> csv = CsvTable::FromHeader(
      lines.line(), {"cu_num", "m", "n", "k", "kernelname"});
  if (!csv)
    return absl::InvalidArgumentError(
        "its first line does not name each of cu_num, M, N, K and kernelName "
        "once");
  if (!csv->HasColumn("gfx"))
    return absl::InvalidArgumentError(
        "it has no gfx column; tileplan needs aiter 0.1.15 or later");
  return *std::move(csv);
}

// As aiter's getPaddedM.
int64_t FineM(int64_t m) {
  const int64_t step = m <= 256 ? 16 : m <= 1024 ? 32 : m <= 4096 ? 64 : 128;
  return CeilDiv(m, step) * step;
}

int64_t CoarseM(int64_t m, int64_t n) {
  return m > 8192 && n > 4096
             ? 8192
             : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(m)));
}

}  // namespace

bool IsFileOf(absl::string_view table, absl::string_view file_name) {
  if (!absl::ConsumeSuffix(&file_name, ".csv")) return false;
  return file_name == table ||
         (absl::ConsumePrefix(&file_name, "model_configs/") &&
          absl::StrContains(file_name, table) &&
          !absl::StrContains(file_name, "untuned") &&
          !absl::StrContains(file_name, '/'));
}

absl::StatusOr<AiterTable> AiterTable::Merge(
    absl::string_view table, std::span<const InstalledFile> files,
    const Device& device) {
  std::vector<InstalledFile> own;
  std::ranges::copy_if(
      files, std::back_inserter(own),
      [&](const InstalledFile& file) { return IsFileOf(table, file.name); });
  std::ranges::stable_sort(own, {}, &InstalledFile::name);
  if (own.empty() || absl::StrContains(own[0].name, '/'))
    return InvalidField(
        "aiter_tables",
        absl::StrCat("lacks ", table,
                     ".csv; give the whole of aiter's configs folder"));
  AiterTable merged;
  merged.gfx_ = std::string(InfoOf(device.arch).name);
  merged.cu_count_ = device.figures.cu_count;
  for (const auto step : {&AiterTable::AddColumns, &AiterTable::AddRows}) {
    for (const InstalledFile& file : own) {
      if (const absl::Status status = (merged.*step)(file.content);
          !status.ok())
        return InvalidField(
            "aiter_tables",
            absl::StrCat("has a file that cannot be used, ",
                         absl::CHexEscape(file.name.substr(0, 255)), ": ",
                         status.message()));
    }
    if (merged.text_.empty())
      merged.AddLine(std::vector<absl::string_view>(merged.columns_.begin(),
                                                    merged.columns_.end()));
  }
  return merged;
}

absl::Status AiterTable::AddColumns(absl::string_view content) {
  std::istringstream input{std::string(content)};
  LineReader lines(input);
  TILEPLAN_ASSIGN_OR_RETURN(const CsvTable csv, ReadHeader(lines));
  for (const std::string& heading : csv.headings()) {
    if (std::ranges::count(csv.headings(), heading) > 1)
      return absl::InvalidArgumentError(
          absl::StrCat("two columns are named ", Quoted(heading)));
    if (std::ranges::count(columns_, heading) == 0) columns_.push_back(heading);
    if (columns_.size() > kMaxColumns)
      return absl::InvalidArgumentError(absl::StrCat(
          "the table passes the limit of ", kMaxColumns, " columns"));
  }
  // aiter reads them by name, in this letter case.
  for (const char* name : {"gfx", "cu_num", "M", "N", "K", "kernelName"}) {
    if (std::ranges::count(csv.headings(), name) == 0)
      return absl::InvalidArgumentError(
          absl::StrCat("no column is spelt ", name));
  }
  return absl::OkStatus();
}

absl::Status AiterTable::AddRows(absl::string_view content) {
  std::istringstream input{std::string(content)};
  LineReader lines(input);
  TILEPLAN_ASSIGN_OR_RETURN(CsvTable csv, ReadHeader(lines));
  std::vector<size_t> places;
  for (const std::string& heading : csv.headings())
    places.push_back(std::ranges::find(columns_, heading) - columns_.begin());
  const auto add_row = [&]() -> absl::Status {
    TILEPLAN_ASSIGN_OR_RETURN(const bool has_cells, csv.ReadRow(lines));
    if (!has_cells) return absl::OkStatus();
    Key key = {std::string(csv.Text("gfx")), 0, 0, 0, 0};
    auto& [gfx, cu_count, m, n, k] = key;
    for (const auto& [column, value] :
         {std::pair("cu_num", &cu_count), {"m", &m}, {"n", &n}, {"k", &k}}) {
      TILEPLAN_ASSIGN_OR_RETURN(*value, csv.Integer(column));
      TILEPLAN_RETURN_IF_ERROR(CheckInRange(column, *value, 1, INT32_MAX));
    }
    if (!keys_.insert(key).second) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "it repeats the key of %s with %d CUs and M, N, K of %d, %d, %d, "
          "which stops aiter; delete one of the two rows",
          Quoted(gfx), cu_count, m, n, k));
    }
    if (keys_.size() > kMaxRows)
      return absl::InvalidArgumentError(
          absl::StrCat("the table passes the limit of ", kMaxRows, " rows"));
    if (gfx == gfx_ && cu_count == cu_count_ && csv.Text("libtype") == "ck" &&
        !csv.Text("us").empty()) {
      if (std::optional<CkKernel> kernel =
              CkKernel::Named(csv.Text("kernelname")))
        tuned_.emplace_back(m, n, k, *std::move(kernel),
                            std::string(csv.Text("kernelid")));
    }
    std::vector<absl::string_view> cells(columns_.size());
    for (size_t i = 0; i < csv.cells().size(); ++i)
      cells[places[i]] = csv.cells()[i];
    AddLine(cells);
    return absl::OkStatus();
  };
  while (lines.Next()) {
    if (const absl::Status status = add_row(); !status.ok())
      return absl::InvalidArgumentError(
          absl::StrCat("line ", lines.number(), ": ", status.message()));
  }
  return lines.status();
}

void AiterTable::AddLine(std::span<const absl::string_view> cells) {
  for (const absl::string_view cell : cells) {
    if (cell.find_first_of(",\"\r\n") == absl::string_view::npos) {
      absl::StrAppend(&text_, cell, ",");
    } else {
      absl::StrAppend(&text_, "\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}),
                      "\",");
    }
  }
  text_.back() = '\n';
}

bool AiterTable::Resolves(int64_t m, int64_t n, int64_t k) const {
  return std::ranges::any_of(
      std::array{m, FineM(m), CoarseM(m, n)}, [&](int64_t tried) {
        return keys_.contains({gfx_, cu_count_, tried, n, k});
      });
}

void AiterTable::Add(int64_t m, int64_t n, int64_t k, const TunedRow& like) {
  std::map<absl::string_view, std::string> values = {
      {"gfx", gfx_},
      {"cu_num", absl::StrCat(cu_count_)},
      {"M", absl::StrCat(m)},
      {"N", absl::StrCat(n)},
      {"K", absl::StrCat(k)},
      {"libtype", "ck"},
      {"kernelId", like.kernel_id},
      {"splitK", "0"},
      {"kernelName", like.kernel.name}};
  std::vector<absl::string_view> cells;
  cells.reserve(columns_.size());
  for (const std::string& column : columns_) cells.emplace_back(values[column]);
  AddLine(cells);
}

}  // namespace tileplan::exports
