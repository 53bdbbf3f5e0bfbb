// Calls to real servers on loopback. Unless a row says so, no two requests are
// equal, so no cache helps.

#include <atomic>
#include <ctime>
#include <thread>

#include "absl/strings/str_cat.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "grpcpp/create_channel.h"
#include "server/base/arithmetic.h"
#include "server/rpc/handlers/scratch_arena.h"
#include "server/serving/worker_pool.h"
#include "tests/bench/rows.h"
#include "tileplan/v1/kernel.grpc.pb.h"

namespace tileplan::bench {
namespace {

class Caller {
 public:
  explicit Caller(const std::string& address) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    const auto channel = grpc::CreateCustomChannel(
        address, grpc::InsecureChannelCredentials(), arguments);
    health_ = grpc::health::v1::Health::NewStub(channel);
    kernels_ = v1::KernelService::NewStub(channel);
  }

  // A health check: no request, no work, and a reply of two bytes.
  double EmptyUs() {
    return Timed([&] {
      grpc::ClientContext context;
      grpc::health::v1::HealthCheckResponse response;
      Require(health_->Check(&context, {}, &response).ok(),
              "a health check failed");
    });
  }

  double SelectUs(const v1::SelectKernelsRequest& request) {
    ScratchArena arena;  // So that the client's own share is small.
    auto& response = arena.New<v1::SelectKernelsResponse>();
    return Timed([&] {
      grpc::ClientContext context;
      const grpc::Status status =
          kernels_->SelectKernels(&context, request, &response);
      Require(status.ok() && !response.rankings(0).has_error(),
              status.error_message());
    });
  }

  // Whether a table of some tens of milliseconds was answered, and not refused
  // as OVERLOADED.
  bool AskCostly(int64_t number) {
    v1::PlanKernelTableRequest request;
    request.mutable_selection()->mutable_device()->set_name("h100");
    request.mutable_selection()->set_kernel(v1::KERNEL_TRITON);
    request.mutable_problem()->set_m(16384);
    request.mutable_problem()->set_n(16 * (number + 1));
    request.mutable_problem()->set_k(8192);
    request.mutable_problem()->set_a_dtype("bf16");
    grpc::ClientContext context;
    v1::PlanKernelTableResponse response;
    const grpc::Status status =
        kernels_->PlanKernelTable(&context, request, &response);
    if (status.ok()) return true;
    const auto trailer =
        context.GetServerTrailingMetadata().find("tileplan-error-bin");
    v1::Error error;
    Require(
        trailer != context.GetServerTrailingMetadata().end() &&
            error.ParseFromArray(trailer->second.data(),
                                 static_cast<int>(trailer->second.size())) &&
            error.reason() == "OVERLOADED",
        status.error_message());
    return false;
  }

 private:
  std::unique_ptr<grpc::health::v1::Health::Stub> health_;
  std::unique_ptr<v1::KernelService::Stub> kernels_;
};

// The workload over and over, a little deeper each time.
v1::SelectKernelsRequest OneProblem(const std::vector<Case>& cases,
                                    size_t number) {
  v1::SelectKernelsRequest request =
      Batches({cases[number % cases.size()]}, 1, 0)[0];
  v1::Problem& problem = *request.mutable_problems(0);
  problem.set_k(problem.k() +
                static_cast<int64_t>(128 * (number / cases.size())));
  // The workload has a few problems twice.
  request.mutable_selection()->set_triton_version(absl::StrCat("3.9.", number));
  return request;
}

constexpr size_t kCalls = 10000;

// A selection and an empty call by turns, and their times at one quantile.
void CompareWithEmpty(const std::string& name, Caller& caller,
                      const std::vector<Case>& cases, double quantile,
                      size_t distinct_count = kCalls) {
  std::vector<double> select_us(kCalls);
  std::vector<double> empty_us(kCalls);
  for (size_t i = 0; i < kCalls; ++i) {
    select_us[i] = caller.SelectUs(OneProblem(cases, i % distinct_count));
    empty_us[i] = caller.EmptyUs();
  }
  const double ours = Quantile(select_us, quantile);
  const double empty = Quantile(empty_us, quantile);
  Report(name, ours, empty, ours / empty);
}

}  // namespace

void ServerRows(const std::string& address, int pid) {
  const std::vector<Case> cases = Workload(CandidateSet::Pow2());
  Caller caller(address);
  clockid_t clock = 0;
  Require(clock_getcpuclockid(pid, &clock) == 0,
          "cannot read the server's CPU time");
  const auto cpu_us = [clock] {
    timespec time = {};
    clock_gettime(clock, &time);
    return 1e6 * Real(time.tv_sec) + 1e-3 * Real(time.tv_nsec);
  };
  int round = 0;
  const auto ours = [&] {
    const auto batches =
        Batches(cases, static_cast<int>(cases.size()) / 2, round++);
    const double start_us = cpu_us();
    for (const auto& batch : batches) caller.SelectUs(batch);
    return cpu_us() - start_us;
  };
  Compare("server cpu", std::ssize(cases), ours, PeerPicks(cases));
  CompareWithEmpty("one call", caller, cases, 0.5);
  CompareWithEmpty("one call, cached", caller, cases, 0.5, 1);
}

void ThreadRow(const std::string& one_thread, const std::string& two_threads) {
  const std::vector<Case> cases = Workload(CandidateSet::Pow2());
  int round = 0;
  const auto next_batch = [&] {
    v1::SelectKernelsRequest batch = Batches(cases, 4096, round++)[0];
    AddCandidates(DenseSet(), *batch.mutable_selection());
    return batch;
  };
  const auto in_process = [&](Helpers* helpers) {
    return [&, helpers] {
      const std::string request = next_batch().SerializeAsString();
      return Timed([&] { Answer("SelectKernels", request, helpers); });
    };
  };
  const auto over_rpc = [&](const std::string& address) {
    return [&, caller = std::make_shared<Caller>(address)] {
      return caller->SelectUs(next_batch());
    };
  };
  WorkerPool second_thread(1);
  Compare("threads", 1, in_process(&second_thread), in_process(nullptr));
  Compare("threads, rpc", 1, over_rpc(two_threads), over_rpc(one_thread));
}

void FloodRow(const std::string& address) {
  const std::vector<Case> cases = Workload(CandidateSet::Pow2());
  std::atomic<int64_t> asked = 0;
  std::atomic<int64_t> answered = 0;
  Caller caller(address);
  {
    std::vector<std::jthread> flood(64);
    for (std::jthread& thread : flood) {
      thread = std::jthread([&](const std::stop_token& stop) {
        for (Caller own(address); !stop.stop_requested();) {
          if (own.AskCostly(asked++)) {
            ++answered;
          } else {
            std::this_thread::sleep_for(
                std::chrono::milliseconds(20));  // As a client backs off.
          }
        }
      });
    }
    CompareWithEmpty("flood", caller, cases, 0.99);
    for (std::jthread& thread : flood) thread.request_stop();
  }
  Require(0 < answered && answered < asked,
          "the flood did not overload the server");
  Require(caller.AskCostly(asked), "the server did not recover");
  Report("flood calls", Real(answered), Real(asked - answered), 0);
}

// Some calls are costly and some bring a device or candidates of their own, so
// every cache fills.
void Soak(const std::string& address) {
  const std::vector<Case> cases = Workload(CandidateSet::Pow2());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> callers(16);
  for (std::jthread& thread : callers) {
    thread = std::jthread([&] {
      Caller caller(address);
      for (size_t number = next++; number < 1'000'000; number = next++) {
        v1::SelectKernelsRequest request = OneProblem(cases, number);
        v1::Selection& selection = *request.mutable_selection();
        if (number % 500 == 1)
          *request.mutable_problems() = Batches(cases, 1000, 0)[0].problems();
        if (number % 50 == 0) {
          v1::Device& device = *selection.mutable_device()->mutable_custom();
          device.set_base_profile(cases[number % cases.size()].device.name);
          device.set_core_mhz(static_cast<int32_t>(1000 + number / 50 % 4000));
          if (number % 100 == 0) selection.set_kernel(v1::KERNEL_TRITON);
        }
        caller.SelectUs(request);
      }
    });
  }
}

}  // namespace tileplan::bench
