#include "client/cli/render/page.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tileplan::cli {
namespace {

// The colours are Okabe and Ito's, which the colour-blind can tell apart.
constexpr char kHead[] = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --rule: #8884; --wash: #8881; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; }
small, .aside { opacity: .75; }
small { display: block; font-size: .75rem; }
.verdict { font-size: 1.1rem; border-left: 4px solid #009e73; padding: .25rem .75rem; }
.verdict.bad { border-color: #d55e00; }
pre { background: var(--wash); padding: .75rem; white-space: pre-wrap; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .25rem .6rem; border-bottom: 1px solid var(--rule); white-space: nowrap; }
td:last-child { white-space: normal; overflow-wrap: normal; }
.number { text-align: right; }
.planned { background: #56b4e933; font-weight: 600; }
.keys span { display: inline-block; margin-right: 1rem; font-size: .85rem; }
.keys i { display: inline-block; width: .8em; height: .8em; margin-right: .35em; }
.bars { display: grid; grid-template-columns: auto 1fr; gap: .3rem .75rem; margin-bottom: 1rem; }
.bar { display: flex; min-height: 1.4rem; }
i { background: currentColor; }
.weights, .tunable { color: #0072b2; }
.padding { color: #e69f00; }
.over { color: #d55e00; }
.cache { color: #009e73; }
.spare { color: #8885; }
.fixed { color: #888; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: 1.25rem; }
figure { margin: 0; }
svg line { stroke: var(--rule); }
svg text { font-size: 10px; fill: currentColor; opacity: .75; }
polyline { fill: none; stroke: currentColor; stroke-width: 2; }
circle { fill: currentColor; }
.wide { max-width: 52rem; display: block; }
.wide text { font-size: 13px; }
.chosen { fill: none; stroke: currentColor; stroke-width: 2; }
svg .limit { stroke: currentColor; stroke-dasharray: 2 4; }
.dashed polyline { stroke-dasharray: 6 4; }
.series0 { color: #0072b2; } .series1 { color: #d55e00; } .series2 { color: #009e73; } .series3 { color: #cc79a7; }
.series4 { color: #e69f00; } .series5 { color: #56b4e9; } .series6 { color: #888; } .series7 { color: #b8ad00; }
</style>
)";

}  // namespace

Html ToTable(const Cells& cells, const std::string& marked) {
  const auto row_of = [&](const char* tag,
                          const std::vector<std::string>& texts) {
    Html row;
    for (size_t i = 0; i < texts.size(); ++i) {
      const std::string text(absl::StripPrefix(texts[i], ">"));
      row += cells.headings[i][0] == '>' ? Tag(tag, "number", text)
                                         : Tag(tag, text);
    }
    return texts[0] == marked ? Tag("tr", "planned", row) : Tag("tr", row);
  };
  Html body;
  for (const auto& row : cells.rows) body += row_of("td", row);
  return Tag("div", "scroll",
             Tag("table", Tag("thead", row_of("th", cells.headings)) +
                              Tag("tbody", body)));
}

Html Section(const char* id, const std::string& title, const Html& content) {
  return Html::Element("section", {{"id", id}}, Tag("h2", title) + content);
}

std::string Page(const std::string& title, const Html& body) {
  return absl::StrCat(kHead, Tag("title", "tileplan: " + title).markup(), "\n",
                      Tag("body", body).markup(), "\n</html>\n");
}

bool IsOurPage(absl::string_view text) {
  const absl::string_view head = kHead;
  return absl::StartsWith(text, head.substr(0, head.find("<style>"))) &&
         absl::StrContains(text, "</style>\n<title>tileplan: ");
}

}  // namespace tileplan::cli
