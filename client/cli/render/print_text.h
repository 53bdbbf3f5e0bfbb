// What the reports on models share, on a terminal.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PRINT_TEXT_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PRINT_TEXT_H_

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>

#include "absl/strings/str_format.h"
#include "client/cli/render/output.h"
#include "server/report/model_text.h"

namespace tileplan::cli {

inline constexpr size_t kAll = std::numeric_limits<size_t>::max();

inline void Print(const report::Cells& cells, size_t most_rows = kAll) {
  Table table(cells.headings);
  for (size_t i = 0; i < std::min(cells.rows.size(), most_rows); ++i) {
    table.AddRow(cells.rows[i]);
  }
  table.Print();
}

template <typename Texts>
void PrintEach(absl::string_view prefix, const Texts& texts) {
  for (const std::string& text : texts) absl::PrintF("%s%s\n", prefix, text);
}

template <typename Response>
void PrintAssumptions(const Response& response) {
  absl::PrintF("\nAssumptions:\n");
  PrintEach("- ", response.assumptions());
}

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PRINT_TEXT_H_
