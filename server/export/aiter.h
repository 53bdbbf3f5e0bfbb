// Lists of shapes for aiter's own tuners. Its kernels are prebuilt, so no tile
// can be given to them.

#ifndef TILEPLAN_SERVER_EXPORT_AITER_H_
#define TILEPLAN_SERVER_EXPORT_AITER_H_

#include <array>
#include <string>
#include <vector>

#include "server/export/files.h"
#include "server/llm/timing/gemms.h"

namespace tileplan::exports {

class AiterLists {
 public:
  explicit AiterLists(const llm::Model& model)
      : activation_(model.activation) {}

  // False if no tuner takes the GEMM.
  bool Add(const llm::Gemm& gemm);

  // Adds a file and a tuner for each list that has rows.
  void AppendTo(Export& out) const;

 private:
  llm::Activation activation_;
  std::array<std::vector<std::string>, 4> rows_;  // For each tuner.
};

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_AITER_H_
