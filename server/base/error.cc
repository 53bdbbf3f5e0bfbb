#include "server/base/error.h"

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace tileplan {
namespace {

constexpr absl::string_view kReasonKey = "tileplan/reason";
constexpr absl::string_view kFieldKey = "tileplan/field";

struct ReasonInfo {
  absl::string_view name;
  absl::StatusCode code;
};

ReasonInfo Describe(Reason reason) {
  using Code = absl::StatusCode;
  switch (reason) {
    case Reason::kInvalidField:
      return {"INVALID_FIELD", Code::kInvalidArgument};
    case Reason::kUnknownField:
      return {"UNKNOWN_FIELD", Code::kInvalidArgument};
    case Reason::kUnknownDevice:
      return {"UNKNOWN_DEVICE", Code::kNotFound};
    case Reason::kNoDevice:
      return {"NO_DEVICE", Code::kFailedPrecondition};
    case Reason::kNoMesh:
      return {"NO_MESH", Code::kFailedPrecondition};
    case Reason::kNoEligibleCandidate:
      return {"NO_ELIGIBLE_CANDIDATE", Code::kInvalidArgument};
    case Reason::kUnevenSplit:
      return {"UNEVEN_SPLIT", Code::kInvalidArgument};
    case Reason::kOverflow:
      return {"OVERFLOW", Code::kInvalidArgument};
    case Reason::kLimitExceeded:
      return {"LIMIT_EXCEEDED", Code::kResourceExhausted};
    case Reason::kFingerprintMismatch:
      return {"FINGERPRINT_MISMATCH", Code::kFailedPrecondition};
    case Reason::kOverloaded:
      return {"OVERLOADED", Code::kUnavailable};
    case Reason::kProbePending:
      return {"PROBE_PENDING", Code::kUnavailable};
    case Reason::kUnauthenticated:
      return {"UNAUTHENTICATED", Code::kUnauthenticated};
    case Reason::kForbidden:
      return {"FORBIDDEN", Code::kPermissionDenied};
    case Reason::kUnknownRoute:
      return {"UNKNOWN_ROUTE", Code::kNotFound};
  }
  __builtin_unreachable();
}

std::string Payload(const absl::Status& status, absl::string_view key) {
  return std::string(status.GetPayload(key).value_or(absl::Cord()));
}

}  // namespace

absl::Status CallError(Reason reason, absl::string_view message) {
  const ReasonInfo info = Describe(reason);
  absl::Status status(info.code, message);
  status.SetPayload(kReasonKey, absl::Cord(info.name));
  return status;
}

absl::Status FieldError(Reason reason, absl::string_view field,
                        absl::string_view complaint) {
  absl::Status status = CallError(
      reason, absl::StrCat(field, field.empty() ? "" : " ", complaint));
  status.SetPayload(kFieldKey, absl::Cord(field));
  return status;
}

absl::Status CheckAtLeast(absl::string_view field, int64_t value,
                          int64_t least) {
  if (value >= least) return absl::OkStatus();
  return InvalidField(
      field, absl::StrCat("is ", value, "; set it to ", least, " or more"));
}

absl::Status CheckInRange(absl::string_view field, int64_t value, int64_t least,
                          int64_t most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return InvalidField(field, absl::StrCat("is ", value, "; set it to between ",
                                          least, " and ", most));
}

absl::Status Within(absl::string_view parent, const absl::Status& status) {
  if (status.ok() || !status.GetPayload(kFieldKey)) return status;
  const std::string field = FieldOf(status);
  absl::Status moved(
      status.code(),
      absl::StrCat(parent, field.empty() ? " " : ".", status.message()));
  moved.SetPayload(kReasonKey, absl::Cord(ReasonOf(status)));
  moved.SetPayload(kFieldKey, absl::Cord(absl::StrCat(
                                  parent, field.empty() ? "" : ".", field)));
  return moved;
}

absl::Status Annotated(const absl::Status& status, absl::string_view suffix) {
  absl::Status annotated(status.code(), absl::StrCat(status.message(), suffix));
  status.ForEachPayload([&](absl::string_view key, const absl::Cord& payload) {
    annotated.SetPayload(key, payload);
  });
  return annotated;
}

bool HasReason(const absl::Status& status, Reason reason) {
  return !status.ok() && ReasonOf(status) == Describe(reason).name;
}

std::string Indexed(absl::string_view field, size_t index) {
  return absl::StrCat(field, "[", index, "]");
}

std::string ReasonOf(const absl::Status& status) {
  return Payload(status, kReasonKey);
}

std::string FieldOf(const absl::Status& status) {
  return Payload(status, kFieldKey);
}

std::string Quoted(absl::string_view text) {
  constexpr size_t kShownBytes = 64;
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kShownBytes)),
                      text.size() > kShownBytes ? "...\"" : "\"");
}

}  // namespace tileplan
