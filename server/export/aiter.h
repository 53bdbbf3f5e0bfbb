// What an export gives aiter, whose kernels are prebuilt and take no tile: new
// rows for its tables of dense block FP8, and lists of shapes for its tuners.

#ifndef TILEPLAN_SERVER_EXPORT_AITER_H_
#define TILEPLAN_SERVER_EXPORT_AITER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/export/aiter_lists.h"
#include "server/export/aiter_table.h"
#include "server/export/files.h"

namespace tileplan::exports {

class AiterFiles {
 public:
  // With nothing `installed`, it makes only lists.
  AiterFiles(const llm::Ranks& ranks, std::span<const InstalledFile> installed,
             WorkBudget& budget)
      : ranks_(ranks), installed_(installed), budget_(budget) {}

  // Returns why no file reaches the GEMM, or nothing.
  absl::StatusOr<std::string> Add(const llm::Gemm& gemm);

  // `out` has its launch already.
  void AppendTo(Export& out) const;

 private:
  // For one of aiter's tables.
  struct Work {
    std::map<std::string, std::string>
        outcomes;        // Of Add, by the rest of a row.
    std::string listed;  // For the tuner.
    std::optional<AiterTable> table;
    int64_t predicted_count = 0;
    std::vector<std::string> filled_weights;
    bool fills_usual_m = false;  // Else the table is not worth writing.
    bool needs_tuner = false;    // Some weight could not be filled.
  };

  absl::StatusOr<std::string> List(const llm::Gemm& gemm,
                                   const Listing& listing, Work& work);
  void AppendTable(const AiterList& list, const Work& work, Export& out) const;

  const llm::Ranks& ranks_;
  const std::span<const InstalledFile> installed_;
  WorkBudget& budget_;
  std::map<const AiterList*, Work> work_;
};

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_AITER_H_
