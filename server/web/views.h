// The parts of the web page that show an answer.

#ifndef TILEPLAN_SERVER_WEB_VIEWS_H_
#define TILEPLAN_SERVER_WEB_VIEWS_H_

#include <string>

#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace tileplan::web {

// Gives markup. `model` is what commands call the model, and may be empty.
using View = std::string (*)(const std::string& model,
                             const google::protobuf::Message& request,
                             const google::protobuf::Message& response);

// Null if the page does not show that RPC.
View ViewOf(absl::string_view method);

}  // namespace tileplan::web

#endif  // TILEPLAN_SERVER_WEB_VIEWS_H_
