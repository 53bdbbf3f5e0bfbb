// Tuned winners vote for whole configs. A winner counts for more the closer its
// problem is, and lends some support to configs like its own. docs/picks.md has
// the method, and how well it does.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_VOTE_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_VOTE_H_

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "server/gemm/calibrated/calibration.h"
#include "server/gemm/kernels/menu/menu.h"

namespace tileplan::calibrated {

// Whose winners have a say on a problem.
struct Electorate {
  enum class Kind : uint8_t {
    k16BitExperts,
    kFp8Experts,
    kBlockFp8Experts,
    kDenseBlockFp8
  };

  // Nothing for other kernels and types.
  static std::optional<Electorate> Of(Arch arch, Kernel kernel,
                                      const GemmFormat& format);

  auto operator<=>(const Electorate&) const = default;

  bool is_nvidia;
  Kind kind;
};

struct Ballot {
  auto operator<=>(const Ballot&) const = default;

  ConfigKey config;
  bool may_be_16 =
      false;  // Its side of 32 along M was the least that was tried.
};

// The winners of one electorate.
class Voters {
 public:
  explicit Voters(std::vector<const Winner*> winners);

  // Each config that won anywhere, once.
  const std::vector<Ballot>& ballots() const { return ballots_; }

  // Gives each ballot the weight of its winners.
  void Weigh(const Device& board, const Problem& problem,
             std::span<float> weights) const;

 private:
  static constexpr size_t kLanes = 8;

  // Winners of one ballot and board, side by side for vector instructions.
  struct alignas(32) Bench {
    // By axis. An empty lane is at 0, which is close to nothing.
    std::array<std::array<float, kLanes>, 4> places;
    const Device* board;
    Arch arch;
  };

  std::vector<Ballot> ballots_;
  std::vector<Bench> benches_;
  std::vector<size_t> bench_ends_;  // For each ballot.
};

// Neighbours in a list of candidates that share a tile. A bound for all of them
// often spares scoring any.
struct Family {
  size_t first;
  size_t end;
};

// How alike each of some candidates is to each ballot.
class Tally {
 public:
  // `defaults` are those that the engine may have. `voters` outlives this.
  Tally(const Voters& voters, std::span<const KernelConfig> defaults,
        std::span<const kernels::Candidate> candidates,
        std::span<const Family> families);

  // Holds the vote. The engine's default has a small say too, so far from every
  // winner it prevails.
  void Weigh(const Device& board, const Problem& problem,
             const ConfigKey& engine_default,
             std::vector<float>& weights) const;

  double Support(size_t candidate, std::span<const float> weights) const;

  // At least the support of each of its members.
  double MostSupport(size_t family, std::span<const float> weights) const {
    return Support(candidate_count_ + family, weights);
  }

  int64_t bytes() const {
    return std::ssize(likenesses_) * int64_t{sizeof(float)};
  }

 private:
  const Voters* voters_;
  std::vector<ConfigKey> defaults_;  // Their ballots follow the voters'.
  size_t width_;
  size_t candidate_count_;
  // A padded row for each candidate, and then each family's highest.
  std::vector<float> likenesses_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_VOTE_H_
