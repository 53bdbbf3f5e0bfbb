// A folder whose ledger holds the digest of each file that tileplan wrote
// there.

#ifndef TILEPLAN_SERVER_LOCAL_FOLDER_H_
#define TILEPLAN_SERVER_LOCAL_FOLDER_H_

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/export/files.h"
#include "server/local/drafts.h"

namespace tileplan::local {

// Locked for as long as it lives.
class Folder {
 public:
  // Makes it if need be.
  static absl::StatusOr<Folder> Open(const std::string& path);

  // By path, the files that are still as tileplan wrote them.
  const std::map<std::string, std::string>& own_files() const {
    return own_files_;
  }

  // Whether anything is at a path that stays in the folder.
  bool Has(const std::string& path) const;

  // None is put in place until all are on disk. Without `force`, a file that is
  // not tileplan's own fails the call. So does any path that leads out of the
  // folder. `removed` are some of own_files().
  absl::Status Write(const std::vector<exports::File>& files,
                     const std::vector<std::string>& removed, bool force);

 private:
  bool IsInside(const std::string& path) const;
  absl::Status CheckReplaceable(const exports::File& file, bool force) const;

  std::filesystem::path root_;
  std::unique_ptr<Drafts> drafts_;
  std::map<std::string, std::string> own_files_;
};

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_FOLDER_H_
