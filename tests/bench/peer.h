// Upstream's selector, behind our own types.

#ifndef TILEPLAN_TESTS_BENCH_PEER_H_
#define TILEPLAN_TESTS_BENCH_PEER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "server/gemm/origami/ranking.h"
#include "server/hardware/device.h"

namespace tileplan::bench {

class Peer {
 public:
  // Converts everything beforehand, the cache hints included, so that timing
  // Select times nothing but upstream.
  Peer(const Device& device, const origami::PreparedSet& set,
       const GemmShape& shape);
  ~Peer();

  std::vector<origami::Score> Select(int64_t top_k) const;

 private:
  struct Inputs;
  std::unique_ptr<Inputs> inputs_;
};

}  // namespace tileplan::bench

#endif  // TILEPLAN_TESTS_BENCH_PEER_H_
