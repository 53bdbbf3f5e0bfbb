#include "server/rpc/unknown_fields.h"

#include "absl/strings/str_format.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "google/protobuf/unknown_field_set.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr absl::string_view kWayOut = "leave it out, or upgrade the server";

absl::Status CheckEnum(const FieldDescriptor& field, int number) {
  if (field.enum_type()->FindValueByNumber(number) != nullptr) {
    return absl::OkStatus();
  }
  return FieldError(
      Reason::kUnknownField, "",
      absl::StrFormat("is %d, which this server does not know as a %s; %s",
                      number, field.enum_type()->name(), kWayOut));
}

absl::Status CheckField(const Message& message, const Reflection& reflection,
                        const FieldDescriptor& field) {
  const bool is_enum = field.type() == FieldDescriptor::TYPE_ENUM;
  if (!is_enum && field.type() != FieldDescriptor::TYPE_MESSAGE) {
    return absl::OkStatus();
  }
  if (!field.is_repeated()) {
    if (!reflection.HasField(message, &field)) return absl::OkStatus();
    return Within(
        field.name(),
        is_enum ? CheckEnum(field, reflection.GetEnumValue(message, &field))
                : CheckNothingUnknown(reflection.GetMessage(message, &field)));
  }
  for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
    const absl::Status status =
        is_enum ? CheckEnum(field,
                            reflection.GetRepeatedEnumValue(message, &field, i))
                : CheckNothingUnknown(
                      reflection.GetRepeatedMessage(message, &field, i));
    if (!status.ok()) return Within(Indexed(field.name(), i), status);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNothingUnknown(const Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const Reflection& reflection = *message.GetReflection();
  if (const auto& unknown = reflection.GetUnknownFields(message);
      !unknown.empty()) {
    return FieldError(
        Reason::kUnknownField, "",
        absl::StrFormat(
            "sets field number %d, which this server does not know in a %s; %s",
            unknown.field(0).number(), type.name(), kWayOut));
  }
  for (int i = 0; i < type.field_count(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(CheckField(message, reflection, *type.field(i)));
  }
  return absl::OkStatus();
}

}  // namespace tileplan
