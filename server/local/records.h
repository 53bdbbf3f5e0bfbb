// Keeps a folder's record true of every file in it, over any number of exports.
// docs/engines.md gives the format.

#ifndef TILEPLAN_SERVER_LOCAL_RECORDS_H_
#define TILEPLAN_SERVER_LOCAL_RECORDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/export/files.h"
#include "server/local/folder.h"

namespace tileplan::local {

// What one export means to do to a folder.
struct Changes {
  exports::File record;              // As the server made it.
  std::vector<exports::File> files;  // The others.
  std::vector<std::string>
      measured;  // Those of them that are the engine's own.
  std::vector<std::string> left_out;  // Predictions that would hide one.
  std::vector<std::string> needless;  // Those that would hold only the default.
  std::vector<std::string> removed;
};

// Adds the folder's other files to the record. An earlier prediction for this
// model under a name that is now left out or needless is to be removed, as is
// a `_down` file whose partner is now a prediction. Without `force`, it
// fails if another model's file would get other content.
absl::Status Reconcile(const Folder& folder, bool force, Changes& changes);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_RECORDS_H_
