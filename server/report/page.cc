#include "server/report/page.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tileplan::report {
namespace {

constexpr char kHead[] = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
)";

}  // namespace

absl::string_view Stylesheet() {
  return
#include "report_css.inc"
      ;
}

Html ToTable(const Cells& cells, const std::string& marked,
             const std::function<Html(size_t)>& control) {
  const auto row_of = [&](const char* tag,
                          const std::vector<std::string>& texts,
                          const std::function<Html(const Html&)>& first) {
    Html row;
    for (size_t i = 0; i < texts.size(); ++i) {
      Html cell = std::string(absl::StripPrefix(texts[i], ">"));
      if (i == 0 && first) cell = first(cell);
      row += cells.headings[i][0] == '>' ? Tag(tag, "number", cell)
                                         : Tag(tag, cell);
    }
    return texts[0] == marked ? Tag("tr", "planned", row) : Tag("tr", row);
  };
  Html body;
  for (size_t i = 0; i < cells.rows.size(); ++i) {
    body += row_of("td", cells.rows[i], [&](const Html& cell) {
      return control ? Tag("label", control(i) + cell) : cell;
    });
  }
  return Tag("div", "scroll",
             Tag("table", Tag("thead", row_of("th", cells.headings, nullptr)) +
                              Tag("tbody", body)));
}

Html Commands(const std::vector<std::string>& lines) {
  Html blocks;
  for (absl::string_view line : lines) {
    blocks += absl::ConsumePrefix(&line, "# ")
                  ? Tag("p", "aside", std::string(line))
                  : Tag("div", "command", Tag("pre", std::string(line)));
  }
  return blocks;
}

Html Section(const char* id, const std::string& title, const Html& content) {
  return Html::Element("section", {{"id", id}}, Tag("h2", title) + content);
}

std::string Page(const std::string& title, const Html& body) {
  return absl::StrCat(kHead, "<style>\n", Stylesheet(), "</style>\n",
                      Tag("title", "tileplan: " + title).markup(), "\n",
                      Tag("body", body).markup(), "\n</html>\n");
}

bool IsOurPage(absl::string_view text) {
  return absl::StartsWith(text, kHead) &&
         absl::StrContains(text, "</style>\n<title>tileplan: ");
}

}  // namespace tileplan::report
