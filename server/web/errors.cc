#include "server/web/errors.h"

#include "nlohmann/json.hpp"
#include "server/rpc/convert/errors.h"
#include "server/web/files.h"

namespace tileplan::web {
namespace {

// By code, as google/rpc/code.proto gives them.
constexpr int kHttpStatuses[] = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                                 400, 409, 400, 501, 500, 503, 500, 401};

}  // namespace

http::Response Refusal(const absl::Status& cause) {
  return RefusalAs(kHttpStatuses[static_cast<int>(cause.code())], cause);
}

http::Response RefusalAs(int status, const absl::Status& cause) {
  using Json = nlohmann::json;
  v1::Error error;
  ToProto(cause, error);
  Json body = {{"code", error.code()}, {"message", error.message()}};
  Json detail = body;
  detail.update({{"@type", "type.googleapis.com/tileplan.v1.Error"},
                 {"reason", error.reason()},
                 {"field", error.field()}});
  body["details"] = Json::array({detail});
  http::Response response = {
      status, kJsonType,
      body.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"};
  if (status == 401) response.headers = {{"WWW-Authenticate", "Bearer"}};
  if (status == 503) response.headers = {{"Retry-After", "1"}};
  return response;
}

}  // namespace tileplan::web
