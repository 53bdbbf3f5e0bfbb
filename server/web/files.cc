#include "server/web/files.h"

#include "absl/strings/str_cat.h"
#include "server/report/page.h"

namespace tileplan::web {
namespace {

constexpr char kIndex[] =
#include "index.html.inc"
    ;
constexpr char kStyles[] =
#include "page.css.inc"
    ;
constexpr char kScript[] =
#include "page.js.inc"
    ;
constexpr char kFilesScript[] =
#include "files.js.inc"
    ;
constexpr char kScriptType[] = "text/javascript; charset=utf-8";

// Bars have their widths in style attributes.
constexpr char kPolicy[] =
    "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

}  // namespace

std::optional<http::Response> FileAt(absl::string_view path) {
  if (path == "/")
    return {{200, kHtmlType, kIndex, {{"Content-Security-Policy", kPolicy}}}};
  if (path == "/page.css")
    return {{200, "text/css; charset=utf-8",
             absl::StrCat(report::Stylesheet(), kStyles)}};
  if (path == "/page.js") return {{200, kScriptType, kScript}};
  if (path == "/files.js") return {{200, kScriptType, kFilesScript}};
  if (path == "/v1/openapi.json") return {{200, kJsonType, kOpenApi}};
  return std::nullopt;
}

}  // namespace tileplan::web
