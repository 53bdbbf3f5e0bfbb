// Converts enums both ways from one table of pairs. The build fails if the
// table lacks a value of either enum, other than the API's UNSPECIFIED.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_ENUMS_H_
#define TILEPLAN_SERVER_RPC_CONVERT_ENUMS_H_

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "server/base/enum_values.h"

namespace tileplan {
namespace enums_internal {

// Ours may be optional, for UNSPECIFIED to stand for nothing.
template <typename Enum>
Enum Bare(Enum);
template <typename Enum>
Enum Bare(std::optional<Enum>);

template <const auto& kTable>
struct Mirror {
  using Row = std::remove_cvref_t<decltype(kTable[0])>;
  using Ours = typename Row::first_type;
  using Proto = typename Row::second_type;

  static_assert(AllEnumerators<decltype(Bare(Ours()))>([](auto value) {
                  return std::ranges::count(kTable, Ours(value), &Row::first) ==
                         1;
                }),
                "each value of the C++ enum needs one row");
  static_assert(AllEnumerators<Proto>([](Proto value) {
                  return value == Proto() ||
                         std::ranges::count(kTable, value, &Row::second) > 0;
                }),
                "each value of the API's enum needs a row");
};

}  // namespace enums_internal

// Unless it has a row, UNSPECIFIED means the table's first.
template <const auto& kTable, typename Mirror = enums_internal::Mirror<kTable>>
typename Mirror::Ours EnumFromProto(typename Mirror::Proto value) {
  for (const auto& [ours, proto] : kTable) {
    if (proto == value) return ours;
  }
  return kTable[0].first;
}

template <const auto& kTable, typename Mirror = enums_internal::Mirror<kTable>>
typename Mirror::Proto EnumToProto(typename Mirror::Ours value) {
  for (const auto& [ours, proto] : kTable) {
    if (ours == value) return proto;
  }
  return {};
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_ENUMS_H_
