#ifndef TILEPLAN_SERVER_RPC_CONVERT_LAYOUT_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_LAYOUT_CONVERT_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "server/layout/shard.h"
#include "server/rpc/convert/enums.h"
#include "tileplan/v1/layout.pb.h"

namespace tileplan {

inline UnevenPolicy PolicyFromProto(v1::UnevenPolicy policy) {
  static constexpr std::pair<UnevenPolicy, v1::UnevenPolicy> kPolicies[] = {
      {UnevenPolicy::kStrict, v1::UNEVEN_POLICY_STRICT},
      {UnevenPolicy::kChunk, v1::UNEVEN_POLICY_CHUNK},
      {UnevenPolicy::kPad, v1::UNEVEN_POLICY_PAD},
  };
  return EnumFromProto<kPolicies>(policy);
}

// Protobuf's scalars have no "unset" but 0.
template <typename Integer>
std::optional<int64_t> UnlessZero(Integer value) {
  return value == 0 ? std::nullopt : std::optional<int64_t>(value);
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_LAYOUT_CONVERT_H_
