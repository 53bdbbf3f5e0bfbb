#ifndef TILEPLAN_KERNEL_TABLE_H_
#define TILEPLAN_KERNEL_TABLE_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "tileplan/v1/kernel.pb.h"

namespace tileplan {

struct TableRow {
  const v1::KernelConfig* config;          // Points into the table.
  std::optional<int32_t> candidate_index;  // If the request had candidates.
  int32_t group_size;
};

// The pick for every M, read with no call and no lock. Immutable.
class KernelTable {
 public:
  // `response` has at least one range, as every one from a server does.
  explicit KernelTable(v1::PlanKernelTableResponse response)
      : response_(std::move(response)) {}

  // An `m` outside the table gets the nearest row.
  TableRow Lookup(int64_t m) const;

  const v1::PlanKernelTableResponse& response() const { return response_; }

 private:
  v1::PlanKernelTableResponse response_;
};

}  // namespace tileplan

#endif  // TILEPLAN_KERNEL_TABLE_H_
