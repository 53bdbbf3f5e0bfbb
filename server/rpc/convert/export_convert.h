// Shared with the command, which turns a reply back into files.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_EXPORT_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_EXPORT_CONVERT_H_

#include <utility>

#include "server/export/files.h"
#include "server/rpc/convert/enums.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan {

inline constexpr std::pair<exports::FileKind, v1::FileKind> kFileKinds[] = {
    {exports::FileKind::kExperts, v1::FILE_KIND_EXPERTS},
    {exports::FileKind::kDense, v1::FILE_KIND_DENSE},
    {exports::FileKind::kAiterList, v1::FILE_KIND_AITER_LIST},
    {exports::FileKind::kAiterTable, v1::FILE_KIND_AITER_TABLE},
    {exports::FileKind::kRecord, v1::FILE_KIND_RECORD},
};

inline void ToProto(const exports::File& file,
                    v1::ExportConfigsResponse::File& out) {
  out.set_path(file.path);
  out.set_content(file.content);
  out.set_kind(EnumToProto<kFileKinds>(file.kind));
  for (const Gain& gain : file.gains) {
    v1::Gain& added = *out.add_gains();
    added.set_first_m(gain.first_m);
    added.set_last_m(gain.last_m);
    added.set_predicted_speedup(gain.predicted_speedup);
    added.set_is_engine_default(gain.is_engine_default);
  }
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_EXPORT_CONVERT_H_
