#ifndef TILEPLAN_SERVER_RPC_UNKNOWN_FIELDS_H_
#define TILEPLAN_SERVER_RPC_UNKNOWN_FIELDS_H_

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace tileplan {

// Refuses a field or an enum value, at any depth, that this build does not
// know. Ignoring what a newer client asked for would give a plausible plan for
// another question.
absl::Status CheckNothingUnknown(const google::protobuf::Message& message);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_UNKNOWN_FIELDS_H_
