// One of aiter's two tables for dense block FP8, merged from its installed
// files.

#ifndef TILEPLAN_SERVER_EXPORT_AITER_TABLE_H_
#define TILEPLAN_SERVER_EXPORT_AITER_TABLE_H_

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/export/aiter_kernels.h"
#include "server/hardware/device.h"

namespace tileplan::exports {

inline constexpr int64_t kMaxInstalledFiles = 1024;

struct InstalledFile {
  absl::string_view name;  // Under aiter's configs folder.
  absl::string_view content;
};

// Without ".csv". In the second, the engine reorders a weight as it loads it.
inline constexpr absl::string_view kPlainTable = "a8w8_blockscale_tuned_gemm";
inline constexpr absl::string_view kPreshuffledTable =
    "a8w8_blockscale_bpreshuffle_tuned_gemm";

// Whether aiter reads the file for that table, when no variable is set.
bool IsFileOf(absl::string_view table, absl::string_view file_name);

class AiterTable {
 public:
  // Errors name the file.
  static absl::StatusOr<AiterTable> Merge(absl::string_view table,
                                          std::span<const InstalledFile> files,
                                          const Device& device);

  // The device's measured rows of CK's kernels.
  const std::vector<TunedRow>& tuned() const { return tuned_; }

  // Whether aiter would find an installed row.
  bool Resolves(int64_t m, int64_t n, int64_t k) const;

  // With the kernel of `like`, no split, and nothing that was measured.
  void Add(int64_t m, int64_t n, int64_t k, const TunedRow& like);

  // Every installed row, of every device, and then the new ones.
  const std::string& text() const { return text_; }

 private:
  using Key = std::tuple<std::string, int64_t, int64_t, int64_t,
                         int64_t>;  // gfx, cu_num, M, N and K.

  absl::Status AddColumns(absl::string_view content);
  absl::Status AddRows(absl::string_view content);
  void AddLine(std::span<const absl::string_view> cells);

  std::string gfx_;
  int64_t cu_count_ = 0;
  std::vector<std::string> columns_;
  std::set<Key> keys_;
  std::vector<TunedRow> tuned_;
  std::string text_;
};

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_AITER_TABLE_H_
