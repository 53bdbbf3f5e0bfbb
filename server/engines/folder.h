#ifndef TILEPLAN_SERVER_ENGINES_FOLDER_H_
#define TILEPLAN_SERVER_ENGINES_FOLDER_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/engines/files.h"

namespace tileplan::engines {

// Writes the files under `folder`, which is made if need be. None is put in
// place until all are on disk, and no reader ever sees a part of one.
//
// A ledger in the folder holds the digest of each file written. Without
// `force`, a file that does not match it is someone else's, and fails the call.
// So does any path that leads out of the folder.
absl::Status WriteFolder(const std::string& folder,
                         const std::vector<File>& files, bool force);

}  // namespace tileplan::engines

#endif  // TILEPLAN_SERVER_ENGINES_FOLDER_H_
