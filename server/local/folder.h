#ifndef TILEPLAN_SERVER_LOCAL_FOLDER_H_
#define TILEPLAN_SERVER_LOCAL_FOLDER_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/export/files.h"

namespace tileplan::local {

// Writes the files under `folder`, which is made if need be. None is put in
// place until all are on disk, and no reader ever sees a part of one.
//
// A ledger in the folder holds the digest of each file written. Without
// `force`, a file that does not match it is someone else's, and fails the call.
// So does any path that leads out of the folder.
absl::Status WriteFolder(const std::string& folder,
                         const std::vector<exports::File>& files, bool force);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_FOLDER_H_
