// Shared with the command, which turns a reply back into files.

#ifndef TILEPLAN_SERVER_RPC_EXPORT_CONVERT_H_
#define TILEPLAN_SERVER_RPC_EXPORT_CONVERT_H_

#include <utility>

#include "server/engines/files.h"
#include "server/rpc/enums.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan {

inline constexpr std::pair<engines::FileKind, v1::FileKind> kFileKinds[] = {
    {engines::FileKind::kExperts, v1::FILE_KIND_EXPERTS},
    {engines::FileKind::kDense, v1::FILE_KIND_DENSE},
    {engines::FileKind::kAiterList, v1::FILE_KIND_AITER_LIST},
    {engines::FileKind::kRecord, v1::FILE_KIND_RECORD},
};

inline void ToProto(const engines::File& file,
                    v1::ExportConfigsResponse::File& out) {
  out.set_path(file.path);
  out.set_content(file.content);
  out.set_kind(EnumToProto(kFileKinds, file.kind));
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_EXPORT_CONVERT_H_
