#include "server/serving/broker.h"

#include <atomic>
#include <future>
#include <latch>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/checks.h"

namespace tileplan::testing {
namespace {

constexpr int64_t kCostlyUnits = Broker::kInPlaceWorkUnits + 1;

class BrokerTest : public ::testing::Test {
 protected:
  struct Pending {
    std::optional<Broker::Ticket> ticket;
    std::shared_future<Broker::Reply> reply;

    const Broker::Answer& answer() const { return *reply.get().answer; }
  };

  void Start(const ServingOptions& options) {
    broker_.emplace(
        options, 10 * kCostlyUnits,
        [this](std::function<void()> then) { after_probe_ = std::move(then); });
  }

  void TearDown() override {
    is_held_ = false;
    EXPECT_TRUE(broker_->WaitUntilIdle(std::chrono::minutes(1)));
    EXPECT_EQ(broker_->load().waiting_callers + broker_->load().waiting_calls,
              0);
  }

  // A question that starts with "$" is costly, and lasts while `is_held_`. One
  // that starts with "?" needs the probe.
  Pending Ask(const std::string& question) {
    auto outcome = broker_->Ask(
        question,
        [this](absl::string_view text, WorkBudget& budget) -> Broker::Answer {
          if (text[0] == '?' && !is_probed_)
            return CallError(Reason::kProbePending, "not yet");
          if (text[0] == '$')
            TILEPLAN_RETURN_IF_ERROR(budget.Spend(kCostlyUnits, "it"));
          ++started_;
          while (text[0] == '$' && is_held_) {
            if (!budget.CheckWanted().ok()) return "half an answer";
            std::this_thread::yield();
          }
          return absl::StrCat(text, "!");
        });
    const auto promise = std::make_shared<std::promise<Broker::Reply>>();
    Pending pending = {.reply = promise->get_future()};
    if (const auto* reply = std::get_if<Broker::Reply>(&outcome)) {
      promise->set_value(*reply);
    } else {
      pending.ticket = std::get<Broker::Ticket>(outcome);
      pending.ticket->Then(
          [promise](const Broker::Reply& late) { promise->set_value(late); });
    }
    return pending;
  }

  void AwaitStarts(int count) const {
    while (started_ < count) std::this_thread::yield();
  }

  std::atomic<bool> is_held_ = true;
  std::atomic<bool> is_probed_ = false;
  std::atomic<int> started_ = 0;
  std::function<void()> after_probe_;
  std::optional<Broker> broker_;
};

TEST_F(BrokerTest, ComputesEqualQuestionsOnce) {
  Start({.thread_count = 2, .max_waiting_calls = 1});
  std::vector<Pending> all(1000);
  {
    std::vector<std::jthread> askers;
    for (int first = 0; first < 4; ++first) {
      askers.emplace_back([&, first] {
        for (int i = first; i < 1000; i += 4) all[i] = Ask("$plan");
      });
    }
  }
  EXPECT_EQ(broker_->load().waiting_callers, 1000);
  EXPECT_FALSE(broker_->WaitUntilIdle({}));
  is_held_ = false;
  int computed = 0;
  for (const Pending& each : all) {
    EXPECT_EQ(each.answer().value(), "$plan!");
    computed += each.reply.get().source == AnswerSource::kComputed;
  }
  EXPECT_EQ(Ask("$plan").reply.get().source, AnswerSource::kCache);
  EXPECT_EQ(computed, 1);
  EXPECT_EQ(started_, 1);
}

TEST_F(BrokerTest, RefusesExcessYetAnswersCheapQuestionsAndRecovers) {
  Start({.thread_count = 1, .max_waiting_calls = 1});
  const Pending running = Ask("$1");
  AwaitStarts(1);
  const Pending waiting = Ask("$2");
  EXPECT_TRUE(Refuses(Ask("$3").answer().status(), "OVERLOADED", "",
                      "1 calls waiting"));
  EXPECT_EQ(Ask("cheap").answer().value(), "cheap!");
  is_held_ = false;
  EXPECT_EQ(waiting.answer().value(), "$2!");
  EXPECT_EQ(Ask("$3").answer().value(), "$3!");
}

TEST_F(BrokerTest, BoundsTheMemoryOfWhatWaits) {
  Start({.thread_count = 1});
  Ask("$");
  AwaitStarts(1);
  const std::string large(16 << 20, '$');
  EXPECT_TRUE(Ask(large + "1").ticket && Ask(large + "2").ticket);
  EXPECT_TRUE(Refuses(Ask("$3").answer().status(), "OVERLOADED", "", "bytes"));
}

TEST_F(BrokerTest, WorkOutlivesItsFirstCaller) {
  Start({.thread_count = 1});
  const Pending first = Ask("$1");
  const Pending second = Ask("$1");
  first.ticket->Cancel();
  EXPECT_TRUE(absl::IsCancelled(first.answer().status()));
  is_held_ = false;
  EXPECT_EQ(second.answer().value(), "$1!");
}

TEST_F(BrokerTest, WorkStopsWithItsLastCallerAndLeavesNoAnswer) {
  Start({.thread_count = 1, .max_waiting_calls = 1});
  const Pending running = Ask("$1");
  AwaitStarts(1);
  Ask("$never started").ticket->Cancel();
  running.ticket->Cancel();
  const Pending again =
      Ask("$1");  // It gets the place in the queue, and then the thread.
  AwaitStarts(2);
  is_held_ = false;
  EXPECT_EQ(again.answer().value(), "$1!");
  EXPECT_EQ(started_, 2);
}

TEST_F(BrokerTest, WaitsForTheProbeOnce) {
  Start({.thread_count = 1});
  const Pending stopped = Ask("?");
  after_probe_();
  EXPECT_EQ(ReasonOf(stopped.answer().status()), "PROBE_PENDING");
  const Pending retried = Ask("?");
  is_probed_ = true;
  after_probe_();
  EXPECT_EQ(retried.answer().value(), "?!");
}

TEST_F(BrokerTest, KeepsCostlyAnswersWithinTheBudget) {
  Start({.cache_bytes = 64 << 10});
  is_held_ = false;
  Ask("$kept").answer();
  Ask(std::string(64 << 10, '$')).answer();
  for (int i = 0; i < 1000; ++i) Ask(absl::StrCat(i));
  EXPECT_LE(broker_->load().cache_bytes, 64 << 10);
  EXPECT_EQ(Ask("$kept").reply.get().source, AnswerSource::kCache);
  EXPECT_EQ(Ask("999").reply.get().source, AnswerSource::kCache);
  EXPECT_EQ(Ask("0").reply.get().source, AnswerSource::kComputed);
}

// Chiefly for TSan.
TEST_F(BrokerTest, EveryCallerHearsOnceAmidRaces) {
  Start({.thread_count = 3, .max_waiting_calls = 2, .cache_bytes = 1024});
  is_held_ = false;
  std::vector<std::jthread> askers;
  for (int seed = 0; seed < 4; ++seed) {
    askers.emplace_back([this, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 2000; ++i) {
        const std::string question =
            absl::StrCat(random() % 2 ? "$" : "", random() % 6);
        const Pending pending = Ask(question);
        const bool cancels = pending.ticket && random() % 2;
        if (cancels) pending.ticket->Cancel();
        const Broker::Answer& answer = pending.answer();
        EXPECT_TRUE(answer.ok()
                        ? *answer == question + "!"
                        : HasReason(answer.status(), Reason::kOverloaded) ||
                              (cancels && absl::IsCancelled(answer.status())));
      }
    });
  }
}

}  // namespace
}  // namespace tileplan::testing
