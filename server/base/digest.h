#ifndef TILEPLAN_SERVER_BASE_DIGEST_H_
#define TILEPLAN_SERVER_BASE_DIGEST_H_

#include <string>

#include "absl/strings/string_view.h"

namespace tileplan {

// In hexadecimal.
std::string Sha256(absl::string_view bytes);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_DIGEST_H_
