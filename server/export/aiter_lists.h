// Which of aiter's tables a GEMM is looked up in, and the list of shapes from
// which that table's tuner works.

#ifndef TILEPLAN_SERVER_EXPORT_AITER_LISTS_H_
#define TILEPLAN_SERVER_EXPORT_AITER_LISTS_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "server/llm/timing/gemms.h"

namespace tileplan::exports {

struct AiterList {
  absl::string_view table;  // The name of its file, without ".csv".
  absl::string_view header;
  absl::string_view script;  // In aiter's source.
  absl::string_view variable;
  absl::string_view flag;  // For the script.
};

struct Listing {
  const AiterList* list = nullptr;
  std::string row;      // All of it but the token count.
  std::string why_not;  // If there is no list.
};

Listing ListingOf(const llm::Ranks& ranks, const llm::Gemm& gemm);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_AITER_LISTS_H_
