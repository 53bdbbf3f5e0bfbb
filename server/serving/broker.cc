#include "server/serving/broker.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// What waits is bounded in memory too. gRPC holds some kilobytes for a caller.
constexpr int64_t kMaxWaitingBytes = 32 << 20;
constexpr int64_t kMaxCallers = 16384;
// The table's and the list's nodes, two shared blocks, and malloc's headers.
constexpr int64_t kCacheEntryBytes = 320;
constexpr int64_t kCheapShareOfCache = 8;  // One part in this many.

absl::Status Overloaded(int64_t count, absl::string_view what) {
  return CallError(Reason::kOverloaded,
                   absl::StrCat("the server has ", count, " ", what,
                                " waiting; try again shortly"));
}

AnswerSource SourceFor(int64_t ticket_number) {
  return ticket_number == 0 ? AnswerSource::kComputed : AnswerSource::kShared;
}

}  // namespace

struct Broker::Flight {
  Question question;
  Compute compute;
  // These belong to whichever thread is running it.
  bool is_costly = false;
  bool has_awaited_probe = false;

  std::atomic<bool> is_abandoned = false;
  // The broker's mutex guards the rest.
  bool is_waiting = false;
  int64_t tickets_given = 0;
  int64_t callers = 0;
  std::map<int64_t, std::function<void(const Reply&)>> deliveries;
  std::shared_ptr<const Answer> answer;
};

Broker::Ticket::Ticket(Broker& broker, std::shared_ptr<Flight> flight)
    : broker_(&broker),
      flight_(std::move(flight)),
      number_(flight_->tickets_given++) {
  ++flight_->callers;
  ++broker.callers_;
}

void Broker::Ticket::Then(std::function<void(const Reply&)> deliver) const {
  std::unique_lock lock(broker_->mutex_);
  if (flight_->answer == nullptr) {
    flight_->deliveries[number_] = std::move(deliver);
    return;
  }
  lock.unlock();
  deliver({flight_->answer, SourceFor(number_)});
}

void Broker::Ticket::Cancel() const {
  std::unique_lock lock(broker_->mutex_);
  const auto delivery = flight_->deliveries.extract(number_);
  if (delivery.empty()) return;
  --broker_->callers_;
  if (--flight_->callers == 0) {
    flight_->is_abandoned = true;
    broker_->Forget(*flight_);
  }
  lock.unlock();
  delivery.mapped()(
      {std::make_shared<Answer>(absl::CancelledError("the caller has gone")),
       SourceFor(number_)});
}

Broker::Broker(const ServingOptions& options, int64_t max_work_units,
               AfterProbe after_probe)
    : max_waiting_calls_(options.max_waiting_calls),
      max_work_units_(max_work_units),
      after_probe_(std::move(after_probe)),
      cheap_answers_(options.cache_bytes / kCheapShareOfCache),
      costly_answers_(options.cache_bytes -
                      options.cache_bytes / kCheapShareOfCache),
      pool_(options.thread_count) {}

std::variant<Broker::Reply, Broker::Ticket> Broker::Ask(std::string question,
                                                        Compute compute) {
  const size_t hash = absl::Hash<std::string>()(question);
  const Question key = {
      std::make_shared<const std::string>(std::move(question)), hash};

  std::unique_lock lock(mutex_);
  for (auto* cache : {&cheap_answers_, &costly_answers_}) {
    if (auto answer = cache->Find(key))
      return Reply{std::move(answer), AnswerSource::kCache};
  }
  if (const auto found = flights_.find(key); found != flights_.end()) {
    if (callers_ < kMaxCallers) return Ticket(*this, found->second);
    return Reply{std::make_shared<Answer>(Overloaded(callers_, "callers"))};
  }
  const auto flight = std::make_shared<Flight>();
  flight->question = key;
  flight->compute = std::move(compute);
  flights_[key] = flight;
  Ticket ticket(*this, flight);
  lock.unlock();

  if (auto answer = Run(flight)) return Reply{std::move(answer)};
  return ticket;
}

std::shared_ptr<const Broker::Answer> Broker::Run(
    const std::shared_ptr<Flight>& flight) {
  const int64_t units = flight->is_costly
                            ? max_work_units_
                            : std::min(kInPlaceWorkUnits, max_work_units_);
  WorkBudget budget(
      units, [&] { return flight->is_abandoned.load(); },
      flight->is_costly ? &pool_ : nullptr);
  Answer answer = flight->compute(*flight->question.text, budget);

  const bool needs_probe = HasReason(answer.status(), Reason::kProbePending) &&
                           !std::exchange(flight->has_awaited_probe, true);
  const bool needs_budget = budget.exceeded() && units < max_work_units_;
  if (!needs_probe && !needs_budget) return Land(*flight, std::move(answer));
  flight->is_costly = true;
  if (const absl::Status refusal = StartWaiting(*flight); !refusal.ok())
    return Land(*flight, refusal);
  // Weakly, so that an abandoned flight is freed while its turn is yet to come.
  const auto submit = [this, weak = std::weak_ptr(flight)] {
    if (!weak.expired()) pool_.Submit([this, weak] { Resume(weak.lock()); });
  };
  needs_probe ? after_probe_(submit) : submit();
  return nullptr;
}

absl::Status Broker::StartWaiting(Flight& flight) {
  const std::lock_guard lock(mutex_);
  if (flight.is_abandoned) return absl::CancelledError();
  if (waiting_calls_ >= max_waiting_calls_)
    return Overloaded(waiting_calls_, "calls");
  if (waiting_bytes_ >= kMaxWaitingBytes)
    return Overloaded(waiting_bytes_, "bytes of requests");
  flight.is_waiting = true;
  ++waiting_calls_;
  waiting_bytes_ += std::ssize(*flight.question.text);
  return absl::OkStatus();
}

void Broker::Resume(const std::shared_ptr<Flight>& flight) {
  if (flight == nullptr) return;
  {
    const std::lock_guard lock(mutex_);
    if (flight->is_abandoned) return;
    StopWaiting(*flight);
  }

  Run(flight);
}

std::shared_ptr<const Broker::Answer> Broker::Land(Flight& flight,
                                                   Answer answer) {
  const absl::Status& status = answer.status();
  const bool is_lasting = !absl::IsUnavailable(status);
  const int64_t bytes =
      kCacheEntryBytes +
      static_cast<int64_t>(flight.question.text->capacity() +
                           (answer.ok()
                                ? answer->capacity()
                                : kCacheEntryBytes + status.message().size()));
  auto shared = std::make_shared<const Answer>(std::move(answer));

  std::unique_lock lock(mutex_);
  // Work that was cut short may have left any answer.
  if (flight.is_abandoned) return shared;
  if (is_lasting)
    (flight.is_costly ? costly_answers_ : cheap_answers_)
        .Insert(flight.question, shared, bytes);
  flight.answer = shared;
  callers_ -= flight.callers;
  const auto deliveries = std::exchange(flight.deliveries, {});
  Forget(flight);
  lock.unlock();
  for (const auto& [number, deliver] : deliveries)
    deliver({shared, SourceFor(number)});
  return shared;
}

void Broker::StopWaiting(Flight& flight) {
  if (!std::exchange(flight.is_waiting, false)) return;
  --waiting_calls_;
  waiting_bytes_ -= std::ssize(*flight.question.text);
}

void Broker::Forget(Flight& flight) {
  StopWaiting(flight);
  flights_.erase(flight.question);
  if (flights_.empty()) idle_.notify_all();
}

ServingLoad Broker::load() const {
  const std::lock_guard lock(mutex_);
  return {.cache_bytes = cheap_answers_.bytes() + costly_answers_.bytes(),
          .cache_entries = cheap_answers_.size() + costly_answers_.size(),
          .waiting_calls = waiting_calls_,
          .waiting_callers = callers_,
          .busy_workers = pool_.busy_count()};
}

bool Broker::WaitUntilIdle(std::chrono::nanoseconds timeout) {
  std::unique_lock lock(mutex_);

  return idle_.wait_for(lock, timeout, [this] { return flights_.empty(); });
}

}  // namespace tileplan
