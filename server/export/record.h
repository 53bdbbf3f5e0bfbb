// A separate file that says how the others were made, as they have no room to.

#ifndef TILEPLAN_SERVER_EXPORT_RECORD_H_
#define TILEPLAN_SERVER_EXPORT_RECORD_H_

#include "absl/strings/string_view.h"
#include "server/export/export.h"
#include "server/export/files.h"

namespace tileplan::exports {

struct Provenance {
  absl::string_view version;
  absl::string_view fingerprint;
  absl::string_view config_json;
};

// It has no date, so that equal requests give equal bytes.
File MakeRecord(const llm::Model& model, const llm::Deployment& deployment,
                const ExportOptions& options, const Export& made,
                const Provenance& provenance);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_RECORD_H_
