#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/heap.h"
#include "tests/bench/rows.h"

namespace tileplan::bench {

// Callgrind writes its count out, and starts again, after each call of this.
[[gnu::noinline]] void EndOfSide() { asm volatile(""); }

[[gnu::noinline]] double Timed(absl::FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now() - start)
      .count();
}

void Compare(const std::string& name, int64_t items, const Side& ours,
             const Side& theirs) {
  constexpr int kRounds = 21;
  ours();  // Warms up.
  if (is_counting) {
    EndOfSide();
    ours();
    EndOfSide();
    theirs();
    EndOfSide();
    absl::PrintF("{\"name\": \"%s\", \"items\": %d}\n", name, items);
    return;
  }
  std::vector<double> our_us(kRounds);
  std::vector<double> their_us(kRounds);
  std::vector<double> ratios(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    their_us[round] = theirs() / Real(items);
    our_us[round] = ours() / Real(items);
    ratios[round] = their_us[round] / our_us[round];
  }
  Report(name, Quantile(our_us, 0.5), Quantile(their_us, 0.5),
         Quantile(ratios, 0.5));
}

void Report(const std::string& name, double ours, double theirs, double ratio) {
  absl::PrintF(
      "{\"name\": \"%s\", \"ours\": %g, \"theirs\": %g, \"ratio\": %g}\n", name,
      ours, theirs, ratio);
}

void Require(bool holds, const std::string& message) {
  if (holds) return;
  absl::FPrintF(stderr, "bench: %s\n", message);
  std::_Exit(EXIT_FAILURE);
}

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * Real(std::ssize(values)))];
}

}  // namespace tileplan::bench

int main(int argc, char** argv) {
  namespace bench = tileplan::bench;
  tileplan::KeepFreedMemory();  // As the server does.
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& group = words.at(0);
  bench::is_counting = group == "count";
  if (group == "select" || group == "count") bench::SelectionRows();
  if (group == "scale") bench::ScalingRows();
  if (group == "server") bench::ServerRows(words.at(1), std::stoi(words.at(2)));
  if (group == "threads") bench::ThreadRow(words.at(1), words.at(2));
  if (group == "flood") bench::FloodRow(words.at(1));
  if (group == "soak") bench::Soak(words.at(1));
}
