#include "server/daemon/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <vector>

#include "absl/time/clock.h"
#include "grpcpp/grpcpp.h"
#include "server/daemon/log.h"
#include "server/daemon/process.h"
#include "server/rpc/build_info.h"

namespace tileplan {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;

// The codes that a call can end with. Any other counts as the last.
constexpr std::array kCountedCodes = {absl::StatusCode::kOk,
                                      absl::StatusCode::kCancelled,
                                      absl::StatusCode::kInvalidArgument,
                                      absl::StatusCode::kDeadlineExceeded,
                                      absl::StatusCode::kNotFound,
                                      absl::StatusCode::kResourceExhausted,
                                      absl::StatusCode::kFailedPrecondition,
                                      absl::StatusCode::kUnavailable,
                                      absl::StatusCode::kUnauthenticated,
                                      absl::StatusCode::kInternal};

// In the order of AnswerSource, and of ProbeOutcome.
constexpr const char* kSourceLabels[] = {"computed", "cache", "shared"};
constexpr const char* kOutcomeLabels[] = {"skipped", "found", "no_gpu",
                                          "failed"};

// From an answer in the cache to the clients' default deadline.
prometheus::Histogram::BucketBoundaries DurationBucketsS() {
  return {25e-6, 100e-6, 250e-6, 1e-3, 2.5e-3, 0.01, 0.025,
          0.1,   0.25,   1,      2.5,  5,      15};
}

Counters& CountersNamed(prometheus::Registry& registry, const char* name,
                        const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

void SetCounter(prometheus::Registry& fresh, const char* name, const char* help,
                double value) {
  CountersNamed(fresh, name, help).Add({}).Increment(value);
}

void SetGauge(prometheus::Registry& registry, const char* name,
              const char* help, double value,
              const prometheus::Labels& labels = {}) {
  prometheus::BuildGauge()
      .Name(name)
      .Help(help)
      .Register(registry)
      .Add(labels)
      .Set(value);
}

// A series for each of `values`, which is 1 for the chosen one and else 0.
template <size_t N>
void SetChoice(prometheus::Registry& registry, const char* name,
               const char* help, const char* label,
               const char* const (&values)[N], auto chosen) {
  for (size_t i = 0; i < N; ++i) {
    SetGauge(registry, name, help, i == static_cast<size_t>(chosen),
             {{label, values[i]}});
  }
}

double UnixSeconds(absl::Time time) {
  return absl::ToDoubleSeconds(time - absl::UnixEpoch());
}

}  // namespace

struct Metrics::Parts {
  struct Method {
    std::vector<prometheus::Counter*> calls;  // By kCountedCodes.
    prometheus::Histogram* duration;
  };

  prometheus::Registry registry;
  std::vector<Method> methods;
  std::vector<prometheus::Counter*> answers;  // By AnswerSource.
  Counters& refusals =
      CountersNamed(registry, "tileplan_refusals_total",
                    "Calls that were refused, by the error's reason.");

  std::mutex mutex;
  std::string fingerprint;
};

// Series start at 0, since Prometheus cannot see the increase that creates one.
Metrics::Metrics(const ServingOptions& options)
    : parts_(std::make_unique<Parts>()) {
  prometheus::Registry& registry = parts_->registry;
  Counters& calls = CountersNamed(registry, "tileplan_calls_total",
                                  "Finished calls, by method and status code.");
  auto& durations =
      prometheus::BuildHistogram()
          .Name("tileplan_call_duration_seconds")
          .Help("Time from a call's arrival to its answer, waiting included.")
          .Register(registry);
  for (const std::string& name : Services::Methods()) {
    Parts::Method& method = parts_->methods.emplace_back();
    method.duration = &durations.Add({{"method", name}}, DurationBucketsS());
    for (const absl::StatusCode code : kCountedCodes) {
      method.calls.push_back(&calls.Add(
          {{"method", name}, {"code", absl::StatusCodeToString(code)}}));
    }
  }
  Counters& answers =
      CountersNamed(registry, "tileplan_answers_total",
                    "Successful calls: computed, from the cache, or shared "
                    "with an equal call in flight.");
  for (const char* source : kSourceLabels)
    parts_->answers.push_back(&answers.Add({{"source", source}}));
  for (const char* reason :
       {"LIMIT_EXCEEDED", "OVERLOADED", "UNAUTHENTICATED"}) {
    parts_->refusals.Add({{"reason", reason}});
  }

  SetGauge(registry, "tileplan_cache_capacity_bytes", "--cache-bytes.",
           options.cache_bytes);
  SetGauge(registry, "tileplan_max_waiting_calls", "--max-waiting-calls.",
           options.max_waiting_calls);
  SetGauge(registry, "tileplan_threads", "--threads.", options.thread_count);
  SetGauge(registry, "process_start_time_seconds",
           "When the server started, in Unix time.", UnixSeconds(absl::Now()));
}

Metrics::~Metrics() = default;

void Metrics::Observe(const FinishedCall& call) {
  const Parts::Method& method = parts_->methods[call.method];
  const auto* code =
      std::find(kCountedCodes.begin(), kCountedCodes.end() - 1, call.code);
  method.calls[code - kCountedCodes.begin()]->Increment();
  method.duration->Observe(
      std::chrono::duration<double>(call.duration).count());
  if (call.code == absl::StatusCode::kOk) {
    parts_->answers[static_cast<size_t>(call.source)]->Increment();
  } else if (!call.reason.empty()) {
    parts_->refusals.Add({{"reason", call.reason}}).Increment();
  }
}

std::string Metrics::fingerprint() const {
  const std::lock_guard lock(parts_->mutex);
  return parts_->fingerprint;
}

void Metrics::SetFingerprint(const std::string& fingerprint) {
  const std::lock_guard lock(parts_->mutex);
  parts_->fingerprint = fingerprint;
}

void Metrics::SetProbe(const Discovery& discovery, absl::Duration duration) {
  prometheus::Registry& registry = parts_->registry;
  SetChoice(registry, "tileplan_probe_outcome",
            "1 for how the search for GPUs ended.", "outcome", kOutcomeLabels,
            discovery.outcome);
  SetGauge(registry, "tileplan_probe_duration_seconds",
           "How long the search for GPUs took.",
           absl::ToDoubleSeconds(duration));
  SetGauge(registry, "tileplan_probe_devices",
           "GPUs, or partitions of them, that were found.",
           discovery.devices.size());
}

void Metrics::SetCertificateExpiry(absl::Time expiry) {
  SetGauge(parts_->registry,
           "tileplan_tls_certificate_expiry_timestamp_seconds",
           "When the certificate in use expires, in Unix time.",
           UnixSeconds(expiry));
}

void Metrics::SetReloadSucceeded(const std::string& file, bool succeeded) {
  SetGauge(parts_->registry, "tileplan_last_reload_successful",
           "0 while a file is bad, and its last good content is in use.",
           succeeded, {{"file", file}});
}

std::string Metrics::Scrape(ServerState state, const ServingLoad& load,
                            const ConnectionCounts& connections) {
  prometheus::Registry now;
  SetGauge(now, "tileplan_build_info",
           "Always 1. Replicas with one fingerprint give the same answers.", 1,
           {{"version", kVersion},
            {"fingerprint", fingerprint()},
            {"grpc_version", grpc::Version()}});
  SetChoice(now, "tileplan_state", "1 for the state that the server is in.",
            "state", kServerStateNames, state);
  SetGauge(now, "tileplan_cache_used_bytes", "Memory that cached answers take.",
           load.cache_bytes);
  SetGauge(now, "tileplan_cache_entries", "Cached answers.",
           load.cache_entries);
  SetGauge(now, "tileplan_waiting_calls",
           "Distinct costly calls that wait for a thread.", load.waiting_calls);
  SetGauge(now, "tileplan_waiting_callers",
           "Callers that wait for an answer, shared or not.",
           load.waiting_callers);
  SetGauge(now, "tileplan_busy_threads",
           "Threads that are computing a costly call.", load.busy_workers);
  SetGauge(
      now, "tileplan_unsent_reply_bytes",
      "Replies that clients have not yet read, apart from a few small ones.",
      load.unsent_bytes);
  SetCounter(now, "tileplan_replies_dropped_total",
             "Replies that went unread until newer ones needed their room.",
             load.dropped_replies);
  SetGauge(now, "tileplan_connections", "Open gRPC connections.",
           connections.open);
  SetCounter(now, "tileplan_connections_accepted_total",
             "gRPC connections that were accepted.", connections.accepted);
  SetCounter(now, "tileplan_log_lines_dropped_total",
             "Lines that the log's reader was too slow for.",
             DroppedLogLineCount());
  const ProcessUsage usage = MeasureProcess();
  SetGauge(now, "process_resident_memory_bytes", "Resident memory.",
           usage.resident_bytes);
  SetCounter(now, "process_cpu_seconds_total", "User and system CPU time.",
             usage.cpu_seconds);

  const prometheus::TextSerializer serializer;
  return serializer.Serialize(now.Collect()) +
         serializer.Serialize(parts_->registry.Collect());
}

}  // namespace tileplan
