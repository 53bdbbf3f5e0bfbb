// What the web page, and every page that `--html` writes, is made of.

#ifndef TILEPLAN_SERVER_REPORT_PAGE_H_
#define TILEPLAN_SERVER_REPORT_PAGE_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/report/html.h"
#include "server/report/model_text.h"

namespace tileplan::report {

template <typename Texts>
Html List(const Texts& texts) {
  Html items;
  for (const std::string& text : texts) items += Tag("li", text);
  return Tag("ul", items);
}

template <typename Texts>
Html Warnings(const Texts& texts) {
  Html warnings;
  for (const std::string& text : texts)
    warnings += Tag("p", "warning", Tag("b", "Warning: ") + text);
  return warnings;
}

// Marks the row that starts with `marked`. `control` gives an input for a row,
// which its first cell then labels.
Html ToTable(const Cells& cells, const std::string& marked = "",
             const std::function<Html(size_t)>& control = nullptr);

// Takes lines for a shell, and sets each command apart, for its own node.
Html Commands(const std::vector<std::string>& lines);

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

absl::string_view Stylesheet();

// A whole file, which runs no script and loads nothing.
std::string Page(const std::string& title, const Html& body);

bool IsOurPage(absl::string_view text);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_PAGE_H_
