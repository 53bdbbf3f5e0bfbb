// Converts enums both ways from one table of pairs.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_ENUMS_H_
#define TILEPLAN_SERVER_RPC_CONVERT_ENUMS_H_

#include <cstddef>
#include <utility>

namespace tileplan {

// The table's first row is what UNSPECIFIED means.
template <typename Ours, typename Proto, size_t kSize>
Ours EnumFromProto(const std::pair<Ours, Proto> (&table)[kSize], Proto value) {
  for (const auto& [ours, proto] : table) {
    if (proto == value) return ours;
  }
  return table[0].first;
}

template <typename Ours, typename Proto, size_t kSize>
Proto EnumToProto(const std::pair<Ours, Proto> (&table)[kSize], Ours value) {
  for (const auto& [ours, proto] : table) {
    if (ours == value) return proto;
  }
  return Proto{};
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_ENUMS_H_
