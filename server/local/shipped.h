// The measured files in an installed engine, which predicted ones must not
// hide.

#ifndef TILEPLAN_SERVER_LOCAL_SHIPPED_H_
#define TILEPLAN_SERVER_LOCAL_SHIPPED_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/export/files.h"

namespace tileplan::local {

// Puts the package's own file in place of each that it has under the same name,
// and notes that in the record. Returns their paths. Leaving ours out would not
// do: SGLang reads only one folder, and an earlier export may lie there.
absl::StatusOr<std::vector<std::string>> KeepShipped(
    const std::string& package, std::vector<exports::File>& files);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_SHIPPED_H_
