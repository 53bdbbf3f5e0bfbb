#include "server/hardware/links.h"

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// Beyond any machine, so they catch a wrong unit.
constexpr int64_t kMostGpusPerNode = 1024;
constexpr double kLeastLinkGbPerS = 0.01;
constexpr double kMostLinkGbPerS = 1e5;

absl::Status CheckLinkRate(const char* name, double gb_per_s) {
  if (gb_per_s >= kLeastLinkGbPerS && gb_per_s <= kMostLinkGbPerS)
    return absl::OkStatus();
  return InvalidField(
      name, absl::StrCat("is ", gb_per_s, "; set it from ", kLeastLinkGbPerS,
                         " to ", kMostLinkGbPerS));
}

}  // namespace

Links Filled(Links given, const Links& likely) {
  if (given.gpus_per_node == 0) given.gpus_per_node = likely.gpus_per_node;
  if (given.network_gb_per_s == 0)
    given.network_gb_per_s = likely.network_gb_per_s;
  if (given.node_gb_per_s != 0) return given;
  given.node_gb_per_s = likely.node_gb_per_s;
  given.point_to_point |= likely.point_to_point;
  // Fewer peers take their links with them.
  if (likely.point_to_point && given.gpus_per_node > 1 &&
      given.gpus_per_node < likely.gpus_per_node)
    given.node_gb_per_s *=
        Real(given.gpus_per_node - 1) / Real(likely.gpus_per_node - 1);
  return given;
}

absl::Status CheckLinks(const Links& links) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("gpus_per_node", links.gpus_per_node, 1, kMostGpusPerNode));
  TILEPLAN_RETURN_IF_ERROR(CheckLinkRate("node_gb_per_s", links.node_gb_per_s));
  return CheckLinkRate("network_gb_per_s", links.network_gb_per_s);
}

}  // namespace tileplan
