#include "server/web/routes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"
#include "server/rpc/handlers/methods.h"
#include "server/web/errors.h"
#include "server/web/files.h"

namespace tileplan::web {
namespace {

// /v1/METHOD gives JSON. /view/METHOD?MODEL gives the page its markup, and has
// the model's name in base64.
std::optional<Order> OrderOf(const http::Head& head) {
  absl::string_view name = head.path;
  const bool is_view = absl::ConsumePrefix(&name, "/view/");
  if (!is_view && !absl::ConsumePrefix(&name, "/v1/")) return std::nullopt;
  const auto method = std::ranges::find(AllMethods(), name, &Method::name);
  if (method == AllMethods().end()) return std::nullopt;
  Order order = {static_cast<size_t>(method - AllMethods().begin()),
                 is_view ? ViewOf(name) : nullptr};
  if (is_view && (order.view == nullptr ||
                  !absl::Base64Unescape(head.query, &order.model)))
    return std::nullopt;
  return order;
}

http::Response NotFound(const http::Head& head) {
  return Refusal(CallError(
      Reason::kUnknownRoute,
      absl::StrCat(
          "there is nothing at ", Quoted(head.path),
          "; the paths are /, /healthz, /readyz, /metrics, /v1/openapi.json, "
          "and /v1/ followed by one of ",
          absl::StrJoin(Services::Methods(), ", "))));
}

http::Response NotAllowed(const http::Head& head, const char* allowed) {
  http::Response response = RefusalAs(
      405, CallError(Reason::kInvalidField,
                     absl::StrCat("the method is ", Quoted(head.method),
                                  "; this path takes ", allowed)));
  response.headers = {{"Allow", allowed}};
  return response;
}

// A browser sends this type to another site only if that site agrees, which we
// never do.
absl::Status CheckType(absl::string_view type) {
  if (absl::EqualsIgnoreCase(
          absl::StripAsciiWhitespace(type.substr(0, type.find(';'))),
          kJsonType))
    return absl::OkStatus();
  return CallError(
      Reason::kInvalidField,
      absl::StrCat("Content-Type is ", Quoted(type), "; send ", kJsonType));
}

struct Router {
  using Route = std::variant<http::Response, http::Call>;

  Route operator()(const http::Head& head) const {
    const bool reads = head.method == "GET" || head.method == "HEAD";
    if (const auto page = pages.find(head.path); page != pages.end())
      return reads ? page->second() : NotAllowed(head, "GET, HEAD");
    if (std::optional<Order> order = OrderOf(head))
      return Admit(head, *std::move(order));
    std::optional<http::Response> file = FileAt(head.path);
    if (!file) return NotFound(head);
    if (const absl::Status status = CheckEntry(exposure, head); !status.ok())
      return Refusal(status);
    return reads ? *std::move(file) : NotAllowed(head, "GET, HEAD");
  }

  Route Admit(const http::Head& head, Order order) const {
    if (head.method != "POST") return NotAllowed(head, "POST");
    const auto count =
        std::bind_front(&Services::CountRefusal, &services, order.method);
    absl::Status status = CheckEntry(exposure, head);
    if (status.ok()) status = services.Authorize(head.authorization);
    if (!status.ok()) {
      count(status);
      return Refusal(status);
    }
    if (status = CheckType(head.content_type); !status.ok()) {
      count(status);
      return RefusalAs(415, status);
    }
    return http::Call{
        MaxBodyBytes(services.limits().*
                     AllMethods()[order.method].max_request_bytes),
        std::bind_front(&Exchanges::Start, &exchanges, std::move(order)),
        count};
  }

  Services& services;
  Exchanges& exchanges;
  Exposure exposure;
  OpenPages pages;
};

}  // namespace

http::Site MakeSite(Services& services, Exchanges& exchanges, Exposure exposure,
                    OpenPages pages) {
  return {Router{services, exchanges, std::move(exposure), std::move(pages)},
          RefusalAs};
}

}  // namespace tileplan::web
