#include "server/rpc/handlers/methods.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/rpc/handlers/request_scan.h"
#include "server/rpc/handlers/scratch_arena.h"
#include "tileplan/v1/device.pb.h"
#include "tileplan/v1/kernel.pb.h"
#include "tileplan/v1/layout.pb.h"
#include "tileplan/v1/model.pb.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan {
namespace {

absl::Status CheckFingerprint(absl::string_view expected,
                              absl::string_view ours) {
  if (expected.empty() || expected == ours) return absl::OkStatus();
  return FieldError(
      Reason::kFingerprintMismatch, "expected_fingerprint",
      absl::StrCat("is ", Quoted(expected), ", but this server's is ",
                   Quoted(ours),
                   "; call a matching server, or leave it unset"));
}

absl::Status ParseRequest(Call& call, const RequestScanner& scanner,
                          absl::string_view bytes,
                          google::protobuf::Message& request) {
  // Only a model's files go past the usual limit, and they are plain bytes.
  const int64_t usual_bytes =
      std::min(std::ssize(bytes), call.limits.max_request_bytes);
  TILEPLAN_RETURN_IF_ERROR(
      call.budget.Spend(usual_bytes + (std::ssize(bytes) - usual_bytes) / 2,
                        "reading the request"));
  TILEPLAN_RETURN_IF_ERROR(scanner.Scan(bytes, MaxMessages(call.limits)));
  if (request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return absl::OkStatus();
  return CallError(
      Reason::kInvalidField,
      "the request has text that is not UTF-8, or is not Protobuf");
}

absl::StatusOr<std::string> SerializeReply(
    const Call& call, const google::protobuf::Message& response) {
  size_t size = response.ByteSizeLong();
  for (const std::string& piece : call.reply_pieces) size += piece.size();
  if (std::cmp_greater(size, call.limits.max_reply_bytes + call.echoed_bytes)) {
    return CheckReplySize(call.limits, static_cast<int64_t>(size),
                          "ask for less in each call");
  }
  std::string bytes(size, '\0');
  char* next = bytes.data();
  for (const std::string& piece : call.reply_pieces)
    next = std::ranges::copy(piece, next).out;
  (void)response.SerializeWithCachedSizesToArray(
      reinterpret_cast<uint8_t*>(next));
  return bytes;
}

template <typename Request, typename Response>
absl::StatusOr<std::string> AnswerAs(Call& call, absl::string_view bytes) {
  static const auto* const kScanner =
      new RequestScanner(*Request::descriptor());
  ScratchArena arena;
  auto& request = arena.New<Request>();
  auto& response = arena.New<Response>();

  TILEPLAN_RETURN_IF_ERROR(ParseRequest(call, *kScanner, bytes, request));
  if constexpr (requires { request.expected_fingerprint(); }) {
    TILEPLAN_RETURN_IF_ERROR(
        CheckFingerprint(request.expected_fingerprint(), call.fingerprint));
  }
  if constexpr (requires { response.fingerprint(); }) {
    response.set_fingerprint(std::string(call.fingerprint));
  }
  TILEPLAN_RETURN_IF_ERROR(Handle(call, request, response));
  return SerializeReply(call, response);
}

template <typename Request>
constexpr auto kSizeLimit = requires(Request request) {
  request.deployment();
}
? &Limits::max_model_request_bytes : &Limits::max_request_bytes;

#define TILEPLAN_METHOD(Name)            \
  {#Name, kSizeLimit<v1::Name##Request>, \
   AnswerAs<v1::Name##Request, v1::Name##Response>},
constexpr Method kMethods[] = {TILEPLAN_FOR_EACH_RPC(TILEPLAN_METHOD)};
#undef TILEPLAN_METHOD

}  // namespace

absl::Status Method::CheckSize(const Limits& limits,
                               size_t request_bytes) const {
  const int64_t most = limits.*max_request_bytes;
  if (std::cmp_less_equal(request_bytes, most)) return absl::OkStatus();
  return CallError(
      Reason::kLimitExceeded,
      absl::StrCat("the request has ", request_bytes,
                   " bytes, which is larger than the limit of ", most));
}

std::span<const Method> AllMethods() { return kMethods; }

}  // namespace tileplan
