#ifndef TILEPLAN_SERVER_RPC_LAYOUT_CONVERT_H_
#define TILEPLAN_SERVER_RPC_LAYOUT_CONVERT_H_

#include <cstdint>
#include <utility>

#include "server/layout/shard.h"
#include "server/rpc/enums.h"
#include "tileplan/v1/layout.pb.h"

namespace tileplan {

inline UnevenPolicy PolicyFromProto(v1::UnevenPolicy policy) {
  constexpr std::pair<UnevenPolicy, v1::UnevenPolicy> kPolicies[] = {
      {UnevenPolicy::kStrict, v1::UNEVEN_POLICY_STRICT},
      {UnevenPolicy::kChunk, v1::UNEVEN_POLICY_CHUNK},
      {UnevenPolicy::kPad, v1::UNEVEN_POLICY_PAD},
  };
  return EnumFromProto(kPolicies, policy);
}

inline int64_t AlignmentFromProto(int64_t alignment) {
  return alignment == 0 ? 1 : alignment;
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_LAYOUT_CONVERT_H_
