// Looks a serialised request over before Protobuf parses it.

#ifndef TILEPLAN_SERVER_RPC_HANDLERS_REQUEST_SCAN_H_
#define TILEPLAN_SERVER_RPC_HANDLERS_REQUEST_SCAN_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/descriptor.h"

namespace tileplan {

// Refuses a field or an enum value that this server lacks, since ignoring what
// a newer client asked for would give it a wrong plan. Also refuses too many
// messages, each of which takes two bytes to send and a hundred times that to
// parse. Immutable.
class RequestScanner {
 public:
  // No request type contains itself.
  explicit RequestScanner(const google::protobuf::Descriptor& type);

  absl::Status Scan(absl::string_view bytes, int64_t max_messages) const;

 private:
  struct Reader;
  struct Field {
    const google::protobuf::FieldDescriptor* descriptor = nullptr;
    uint32_t wire_types = 0;  // A bit for each that it may come in.
    const google::protobuf::EnumDescriptor* enum_type = nullptr;
    std::vector<RequestScanner> message;  // One, if it is a message.
  };

  absl::Status ScanMessage(Reader& reader) const;
  static absl::Status ScanValue(const Field& field, uint32_t wire_type,
                                Reader& reader);

  const google::protobuf::Descriptor* type_;
  std::vector<Field> fields_;  // By number.
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_REQUEST_SCAN_H_
