// What every page that `--html` writes is made of. A page loads nothing from
// elsewhere.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PAGE_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PAGE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "client/cli/render/html.h"
#include "client/cli/render/model_text.h"

namespace tileplan::cli {

template <typename Texts>
Html List(const Texts& texts) {
  Html items;
  for (const std::string& text : texts) items += Tag("li", text);
  return Tag("ul", items);
}

// Marks the row that starts with `marked`.
Html ToTable(const Cells& cells, const std::string& marked = "");

Html Section(const char* id, const std::string& title, const Html& content);

// A colour of a chart, and what it stands for.
inline Html Key(const std::string& style, const std::string& label) {
  return Tag("span", Tag("i", style.c_str(), {}) + label);
}

// Text in a chart.
inline Html Label(double x, double y, const char* anchor,
                  const std::string& text) {
  return Html::Element("text", {{"x", x}, {"y", y}, {"text-anchor", anchor}},
                       text);
}

std::string Page(const std::string& title, const Html& body);

bool IsOurPage(absl::string_view text);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PAGE_H_
