// How a GPU reaches the others.

#ifndef TILEPLAN_SERVER_HARDWARE_LINKS_H_
#define TILEPLAN_SERVER_HARDWARE_LINKS_H_

#include <cstdint>

#include "absl/status/status.h"

namespace tileplan {

inline constexpr char kLinksName[] = "links";

// Rates are what one GPU can send, one way, in 10^9 bytes a second. 0 means
// unknown.
struct Links {
  bool operator==(const Links&) const = default;

  int64_t gpus_per_node = 0;
  double node_gb_per_s = 0;  // Over all its links within the node.
  double network_gb_per_s = 0;
  // Each pair has a link of its own, so a small group leaves some idle.
  bool point_to_point = false;
};

// Eight cards, each with one 400 Gb/s adapter.
inline constexpr Links kPcie4 = {8, 32, 50};

// Fills what `given` leaves unknown. A node's rate and its kind go together.
Links Filled(Links given, const Links& likely);

absl::Status CheckLinks(const Links& links);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_LINKS_H_
