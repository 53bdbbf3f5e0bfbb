// Gets each question answered for the least work, or refuses it at once.
//
// An answer comes from the cache, else from an equal question in flight, else
// from computing. Most questions cost less than a hand-off between threads, so
// each is first tried on the asker's thread with a small budget. Only if that
// runs out does it start again on the pool. So a cheap question never waits
// behind a costly one, and no separate estimate of cost has to be kept true.

#ifndef TILEPLAN_SERVER_SERVING_BROKER_H_
#define TILEPLAN_SERVER_SERVING_BROKER_H_

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/lru_cache.h"
#include "server/base/work_budget.h"
#include "server/serving/options.h"
#include "server/serving/worker_pool.h"

namespace tileplan {

// Thread-safe.
class Broker {
  struct Flight;

 public:
  using Answer = absl::StatusOr<std::string>;
  // A pure function of the question. It may be run again with a larger budget.
  using Compute =
      std::function<Answer(absl::string_view question, WorkBudget&)>;
  // Calls its argument once the probe has ended.
  using AfterProbe = std::function<void(std::function<void()>)>;

  struct Reply {
    std::shared_ptr<const Answer> answer;
    AnswerSource source = AnswerSource::kComputed;
  };

  // One caller's claim on an answer that is not ready.
  class Ticket {
   public:
    // Call it once. `deliver` runs once, on any thread, and perhaps at once.
    void Then(std::function<void(const Reply&)> deliver) const;

    // After Then. Delivers CANCELLED, unless the answer came first. The work
    // stops if nobody else wants it.
    void Cancel() const;

   private:
    friend class Broker;
    Ticket(Broker& broker, std::shared_ptr<Flight> flight);

    Broker* broker_;
    std::shared_ptr<Flight> flight_;
    int64_t number_;  // The first caller's is 0.
  };

  // About a millisecond: a batch of 200 over the default candidates fits.
  static constexpr int64_t kInPlaceWorkUnits = 1 << 16;

  // A question that fails with PROBE_PENDING waits on no thread, and is then
  // tried once more.
  Broker(const ServingOptions& options, int64_t max_work_units,
         AfterProbe after_probe);

  std::variant<Reply, Ticket> Ask(std::string question, Compute compute);

  ServingLoad load() const;

  // Whether every accepted question was answered in time.
  bool WaitUntilIdle(std::chrono::nanoseconds timeout);

 private:
  // Hashed once, and before any lock is taken.
  struct Question {
    std::shared_ptr<const std::string> text;
    size_t hash = 0;

    bool operator==(const Question& other) const {
      return hash == other.hash && (text == other.text || *text == *other.text);
    }

    template <typename H>
    friend H AbslHashValue(H state, const Question& question) {
      return H::combine(std::move(state), question.hash);
    }
  };

  // Returns the answer, or null if the flight now waits.
  std::shared_ptr<const Answer> Run(const std::shared_ptr<Flight>& flight);
  absl::Status StartWaiting(Flight& flight);
  void Resume(const std::shared_ptr<Flight>& flight);
  std::shared_ptr<const Answer> Land(Flight& flight, Answer answer);
  // These two need the lock.
  void StopWaiting(Flight& flight);
  void Forget(Flight& flight);

  const int64_t max_waiting_calls_;
  const int64_t max_work_units_;
  const AfterProbe after_probe_;

  mutable std::mutex mutex_;
  std::condition_variable idle_;
  std::unordered_map<Question, std::shared_ptr<Flight>, absl::Hash<Question>>
      flights_;
  // Apart, so that a run of cheap answers cannot evict the ones worth keeping.
  LruCache<Question, Answer> cheap_answers_;
  LruCache<Question, Answer> costly_answers_;
  int64_t waiting_calls_ = 0;
  int64_t waiting_bytes_ = 0;
  int64_t callers_ = 0;

  WorkerPool pool_;  // Last, as its tasks use the rest.
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_SERVING_BROKER_H_
