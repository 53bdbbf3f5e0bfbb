#include "server/rpc/handlers/request_scan.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_format.h"
#include "google/protobuf/io/coded_stream.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

using google::protobuf::FieldDescriptor;

// From protobuf.dev/programming-guides/encoding.
enum WireType : uint32_t {
  kVarint = 0,
  kEightBytes = 1,
  kDelimited = 2,
  kFourBytes = 5
};

WireType WireTypeOf(const FieldDescriptor& field) {
  switch (field.type()) {
    case FieldDescriptor::TYPE_DOUBLE:
    case FieldDescriptor::TYPE_FIXED64:
    case FieldDescriptor::TYPE_SFIXED64:
      return kEightBytes;
    case FieldDescriptor::TYPE_FLOAT:
    case FieldDescriptor::TYPE_FIXED32:
    case FieldDescriptor::TYPE_SFIXED32:
      return kFourBytes;
    case FieldDescriptor::TYPE_STRING:
    case FieldDescriptor::TYPE_BYTES:
    case FieldDescriptor::TYPE_MESSAGE:
      return kDelimited;
    default:
      return kVarint;
  }
}

absl::Status CheckWellFormed(bool is_well_formed) {
  if (is_well_formed) return absl::OkStatus();
  return InvalidField("", "is cut short, or is not Protobuf");
}

absl::Status NotKnown(absl::string_view what, absl::string_view type) {
  return FieldError(Reason::kUnknownField, "",
                    absl::StrFormat("%s, which this server does not know %s; "
                                    "leave it out, or upgrade the server",
                                    what, type));
}

}  // namespace

struct RequestScanner::Reader {
  absl::Status ReadNumber(const google::protobuf::EnumDescriptor* enum_type) {
    uint64_t value = 0;
    TILEPLAN_RETURN_IF_ERROR(CheckWellFormed(in.ReadVarint64(&value)));
    const auto number = static_cast<int>(value);
    if (enum_type == nullptr || enum_type->FindValueByNumber(number))
      return absl::OkStatus();
    return NotKnown(absl::StrCat("is ", number),
                    absl::StrCat("as a ", enum_type->name()));
  }

  google::protobuf::io::CodedInputStream in;
  const int64_t max_messages;
  int64_t messages = 0;
};

RequestScanner::RequestScanner(const google::protobuf::Descriptor& type)
    : type_(&type) {
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& descriptor = *type.field(i);
    fields_.resize(std::max<size_t>(fields_.size(), descriptor.number() + 1));
    Field& field = fields_[descriptor.number()];
    field = {&descriptor, 1U << WireTypeOf(descriptor), descriptor.enum_type()};
    if (descriptor.is_packable()) field.wire_types |= 1U << kDelimited;
    if (descriptor.message_type())
      field.message.emplace_back(*descriptor.message_type());
  }
}

absl::Status RequestScanner::Scan(absl::string_view bytes,
                                  int64_t max_messages) const {
  const auto size = static_cast<int>(bytes.size());
  Reader reader = {google::protobuf::io::CodedInputStream(
                       reinterpret_cast<const uint8_t*>(bytes.data()), size),
                   max_messages};
  return ScanMessage(reader);
}

absl::Status RequestScanner::ScanMessage(Reader& reader) const {
  absl::InlinedVector<uint32_t, 32> counts(fields_.size());
  while (reader.in.BytesUntilLimit() > 0) {
    const uint32_t tag = reader.in.ReadTag();
    const uint32_t number = tag >> 3;
    const uint32_t wire_type = tag & 7;
    TILEPLAN_RETURN_IF_ERROR(CheckWellFormed(number != 0));
    if (number >= fields_.size() ||
        (fields_[number].wire_types >> wire_type & 1) == 0) {
      return NotKnown(absl::StrCat("sets field number ", number),
                      absl::StrCat("in a ", type_->name()));
    }
    const Field& field = fields_[number];
    if (const absl::Status status = ScanValue(field, wire_type, reader);
        !status.ok()) {
      const std::string name(field.descriptor->name());
      const bool is_item =
          field.descriptor->is_repeated() && !field.message.empty();
      return Within(is_item ? Indexed(name, counts[number]) : name, status);
    }
    ++counts[number];
  }
  return absl::OkStatus();
}

absl::Status RequestScanner::ScanValue(const Field& field, uint32_t wire_type,
                                       Reader& reader) {
  google::protobuf::io::CodedInputStream& in = reader.in;
  if (wire_type == kVarint) return reader.ReadNumber(field.enum_type);
  int size = wire_type == kEightBytes ? 8 : 4;
  TILEPLAN_RETURN_IF_ERROR(CheckWellFormed(
      (wire_type != kDelimited || in.ReadVarintSizeAsInt(&size)) &&
      size <= in.BytesUntilLimit()));
  // An entry in a list of strings costs as much as a message.
  if ((!field.message.empty() || field.descriptor->is_repeated()) &&
      ++reader.messages > reader.max_messages) {
    return FieldError(
        Reason::kLimitExceeded, "",
        absl::StrFormat(
            "takes the request past %d messages; send fewer in one call",
            reader.max_messages));
  }
  if (field.message.empty() && field.enum_type == nullptr)
    return CheckWellFormed(in.Skip(size));
  const auto outer = in.PushLimit(size);
  while (in.BytesUntilLimit() > 0) {
    TILEPLAN_RETURN_IF_ERROR(field.enum_type
                                 ? reader.ReadNumber(field.enum_type)
                                 : field.message[0].ScanMessage(reader));
  }
  in.PopLimit(outer);
  return absl::OkStatus();
}

}  // namespace tileplan
