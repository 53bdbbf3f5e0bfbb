// The files that are built into the server.

#ifndef TILEPLAN_SERVER_WEB_FILES_H_
#define TILEPLAN_SERVER_WEB_FILES_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "server/http/site.h"

namespace tileplan::web {

extern const char* const kOpenApi;

inline constexpr char kJsonType[] = "application/json";
inline constexpr char kHtmlType[] = "text/html; charset=utf-8";

std::optional<http::Response> FileAt(absl::string_view path);

}  // namespace tileplan::web

#endif  // TILEPLAN_SERVER_WEB_FILES_H_
