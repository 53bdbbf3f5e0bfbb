#include "tests/fuzz/http_targets.h"

#include <cstdlib>
#include <future>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"
#include "server/hardware/profiles.h"
#include "server/http/request_reader.h"
#include "server/web/routes.h"

namespace tileplan::fuzz {
namespace {

struct Served {
  DeviceCatalog devices{FindProfile("mi300x").value(), {}};
  Services services{devices, {{.cache_bytes = 0}, {.max_work_units = 1 << 21}}};
  web::Exchanges exchanges{services, 1};
  http::Site site = web::MakeSite(services, exchanges, {.grpc = {"::"}}, {});
};

// JSON parses, a refusal has a reason, and a view has no element of a user's.
void Check(const http::Head& head, const http::Response& response) {
  if (response.content_type == "application/json") {
    const auto body = nlohmann::json::parse(response.body);
    if (response.status != 200 &&
        body.at("details").at(0).at("reason").get<std::string>().empty())
      std::abort();
  } else if (response.status != 200 ||
             (head.path != "/" &&
              absl::StrContains(response.body, "<script"))) {
    std::abort();
  }
}

void Serve(const http::Head& head, std::string body) {
  static auto* const kServed = new Served;
  auto route = kServed->site.route(head);
  if (const auto* response = std::get_if<http::Response>(&route))
    return Check(head, *response);
  const auto answered = std::make_shared<std::promise<http::Response>>();
  std::future<http::Response> answer = answered->get_future();
  std::get<http::Call>(route).answer(std::move(body),
                                     [answered](http::Response response) {
                                       answered->set_value(std::move(response));
                                     });
  Check(head, answer.get());
}

}  // namespace

void HttpBytes(const std::string& bytes) {
  http::RequestReader reader;
  for (const absl::string_view piece :
       absl::StrSplit(bytes, absl::ByLength(1 + std::ssize(bytes) % 97))) {
    reader.Add(piece);
    for (;; reader.Next()) {
      if (!reader.Parse().ok() || !reader.Parse().ok())
        return;  // The head, and the body.
      if (!reader.is_whole()) break;
      Serve(reader.head(), reader.TakeBody());
    }
  }
}

void JsonRoute(const std::string& text) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(text, absl::MaxSplits('\n', 1));
  Serve({.method = "POST",
         .path = parts.first,
         .query = "PHNjcmlwdD4",  // <script>
         .host = "localhost",
         .content_type = "application/json"},
        parts.second);
}

}  // namespace tileplan::fuzz
