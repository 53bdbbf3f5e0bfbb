// The C++ client, against the real services on a Unix socket.

#include "tileplan/client.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "google/protobuf/text_format.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "gtest/gtest.h"
#include "server/hardware/profiles.h"
#include "server/rpc/transport/services.h"
#include "tests/support/property.h"
#include "tileplan/v1/device.grpc.pb.h"
#include "tileplan/v1/layout.grpc.pb.h"

namespace tileplan {
namespace {

std::string Address() {
  return absl::StrCat("unix:", ::testing::TempDir(), "tileplan-test-",
                      getpid());
}

template <typename AddServices>
std::unique_ptr<grpc::Server> Listen(AddServices add_services) {
  grpc::ServerBuilder builder;
  builder.AddListeningPort(Address(), grpc::InsecureServerCredentials());
  add_services(builder);
  return builder.BuildAndStart();
}

struct RealServer {
  ~RealServer() { server->Shutdown(std::chrono::system_clock::now()); }

  const char* profile = "mi300x";
  DeviceCatalog devices{FindProfile(profile).value(), {}};
  Services services{devices};
  std::unique_ptr<grpc::Server> server =
      Listen([this](grpc::ServerBuilder& builder) { services.AddTo(builder); });
};

// Counts its calls, and can be upgraded or made to refuse.
struct ScriptedServer : v1::LayoutService::Service {
  struct Info : v1::DeviceService::Service {
    grpc::Status GetServerInfo(grpc::ServerContext*,
                               const v1::GetServerInfoRequest*,
                               v1::GetServerInfoResponse* response) override {
      response->set_fingerprint(absl::StrCat(release.load()));
      return grpc::Status::OK;
    }
    std::atomic<int> release = 1;
  };

  ~ScriptedServer() override {
    server->Shutdown(std::chrono::system_clock::now());
  }

  grpc::Status PlanVocab(grpc::ServerContext*, const v1::PlanVocabRequest*,
                         v1::PlanVocabResponse* response) override {
    ++calls;
    response->set_fingerprint(absl::StrCat(info.release.load()));
    return {code, ""};
  }

  Info info;
  std::atomic<int> calls = 0;
  std::atomic<grpc::StatusCode> code = grpc::OK;
  std::unique_ptr<grpc::Server> server =
      Listen([this](grpc::ServerBuilder& builder) {
        builder.RegisterService(this).RegisterService(&info);
      });
};

template <typename Message>
Message Parsed(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

v1::PlanVocabRequest Vocab(int64_t size) {
  return Parsed<v1::PlanVocabRequest>(
      absl::StrCat("mesh: [1, 8] vocab_size: ", size));
}

constexpr char kCandidates[] =
    "selection { candidates { tile { m: 16 n: 16 k: 16 } } candidates { tile { "
    "m: 128 n: 128 k: 64 } } "
    "candidates { tile { m: 256 n: 256 k: 64 } } }";

std::string Gemm(int64_t m) {
  return absl::StrCat("{ n: 4096 k: 4096 a_dtype: 'bf16' m: ", m, " }");
}

v1::SelectKernelsRequest Select(int64_t m) {
  return Parsed<v1::SelectKernelsRequest>(
      absl::StrCat(kCandidates, " problems ", Gemm(m)));
}

v1::PlanKernelTableRequest Table(int64_t m) {
  return Parsed<v1::PlanKernelTableRequest>(
      absl::StrCat(kCandidates, " problem ", Gemm(m)));
}

TEST(ClientTest, ATableGivesEachMsPick) {
  const RealServer server;
  Client client({.address = Address()});
  const KernelTable table = client.PlanKernelTable(Table(4096)).value();
  ASSERT_GT(table.response().ranges_size(), 1);
  for (const auto& range : table.response().ranges()) {
    for (const int64_t m :
         {range.max_m(), std::min<int64_t>(range.max_m() + 1, 4096)}) {
      const v1::Choice pick =
          client.SelectKernels(Select(m)).value().rankings(0).choices(0);
      EXPECT_EQ(table.Lookup(m).candidate_index, pick.candidate_index());
      EXPECT_EQ(table.Lookup(m).config->SerializeAsString(),
                pick.config().SerializeAsString());
    }
  }
  EXPECT_EQ(table.Lookup(1'000'000).config, table.Lookup(4096).config);
}

TEST(ClientTest, ARefusalCarriesItsReasonAndField) {
  const RealServer server;
  const v1::Error error =
      ErrorOf(Client({.address = Address()}).PlanVocab(Vocab(0)).status());
  EXPECT_EQ(error.code(), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(error.reason(), "INVALID_FIELD");
  EXPECT_EQ(error.field(), "vocab_size");
}

TEST(ClientTest, OutlivesItsServer) {
  Client client({.address = Address(),
                 .retry_time = absl::Milliseconds(50),
                 .cooldown = absl::ZeroDuration(),
                 .refresh_interval = absl::ZeroDuration()});
  std::optional<RealServer> server(std::in_place);
  ASSERT_TRUE(client.PlanVocab(Vocab(1)).ok());
  ASSERT_TRUE(client.SelectKernels(Select(4096)).ok());
  server.reset();

  EXPECT_EQ(client.PlanVocab(Vocab(1)).value().padded_size(), 256);
  EXPECT_EQ(client.SelectKernels(Select(4096))
                .value()
                .rankings(0)
                .choices(0)
                .candidate_index(),
            2);
  const v1::SelectKernelsResponse guess =
      client.SelectKernels(Select(4097)).value();
  EXPECT_EQ(guess.rankings(0).choices(0).candidate_index(), 1);
  EXPECT_EQ(guess.fingerprint(), "");
  EXPECT_EQ(
      client.PlanKernelTable(Table(4096)).value().Lookup(7).candidate_index, 1);
  EXPECT_TRUE(absl::IsUnavailable(client.PlanVocab(Vocab(2)).status()));

  server.emplace();
  EXPECT_NE(client.SelectKernels(Select(4097)).value().fingerprint(), "");
}

TEST(ClientTest, ACachedAnswerDoesNotOutliveItsDevice) {
  Client client(
      {.address = Address(), .refresh_interval = absl::ZeroDuration()});
  v1::SelectKernelsRequest request;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "problems { m: 4096 n: 7168 k: 8192 a_dtype: 'bf16' }", &request));
  for (const char* profile : {"mi300x", "mi355x"}) {
    const RealServer server = {profile};
    ASSERT_TRUE(client.GetServerInfo().ok());  // Waits until it is connected.
    EXPECT_EQ(client.SelectKernels(request).value().device().name(), profile);
  }
}

TEST(ClientTest, WithNoServerItOffersWhatTheServerTakes) {
  using testing::OneOf;
  const RealServer server;
  Client live({.address = Address()});
  Client alone(
      {.address = Address() + "-none", .retry_time = absl::ZeroDuration()});
  const auto indices = [](const v1::SelectKernelsResponse& response) {
    std::set<int32_t> found;
    for (const v1::Choice& choice : response.rankings(0).choices())
      found.insert(choice.candidate_index());
    return found;
  };
  size_t offered_count = 0;
  testing::CheckProperty(200, [&] {
    v1::SelectKernelsRequest request;
    request.set_top_k(99);
    v1::Selection& selection = *request.mutable_selection();
    selection.set_kernel(OneOf(
        {v1::KERNEL_UNSPECIFIED, v1::KERNEL_TRITON, v1::KERNEL_TRITON_MOE}));
    selection.mutable_device()->set_name(
        selection.kernel() == v1::KERNEL_UNSPECIFIED
            ? "mi300x"
            : OneOf({"mi300x", "mi355x", "h100", "r9700"}));
    for (int i = 0; i < 20; ++i) {
      v1::KernelConfig& config = *selection.add_candidates();
      config.mutable_tile()->set_m(OneOf({16, 96, 128, 256}));
      config.mutable_tile()->set_n(OneOf({16, 64, 128, 256}));
      config.mutable_tile()->set_k(OneOf({16, 64, 128, 256}));
      config.set_num_stages(OneOf({0, 1, 2, 4}));
      config.set_split_k(OneOf({0, 0, 2}));
      config.set_kpack(OneOf({0, 0, 2}));
    }
    v1::Problem& problem = *request.add_problems();
    problem.set_m(OneOf({0, 1, 64, 4096, 8192}));
    problem.set_n(4096);
    problem.set_k(4096);
    problem.set_a_dtype(OneOf({"bf16", "fp8", "f32"}));
    problem.set_scale_block_k(OneOf({0, 128}));
    problem.set_expert_count(selection.kernel() == v1::KERNEL_TRITON_MOE ? 8
                                                                         : 0);
    problem.set_experts_per_token(problem.expert_count() / 4);
    const std::set<int32_t> accepted =
        indices(live.SelectKernels(request).value());
    RC_ASSERT(indices(alone.SelectKernels(request).value()) == accepted);
    selection.clear_device();
    RC_ASSERT(std::ranges::includes(
        accepted, indices(alone.SelectKernels(request).value())));
    offered_count += accepted.size();
  });
  EXPECT_GT(offered_count, 500U);
}

TEST(ClientTest, WaitsForAServerWithinTheRetryTime) {
  Client client({.address = Address(), .retry_time = absl::Seconds(60)});
  auto plan = std::async(std::launch::async,
                         [&] { return client.PlanVocab(Vocab(1)); });
  absl::SleepFor(absl::Milliseconds(100));
  const RealServer server;
  EXPECT_TRUE(plan.get().ok());
}

TEST(ClientTest, RetriesOnlyUnavailableAndThenCoolsDown) {
  ScriptedServer server;
  Client client({.address = Address(),
                 .retry_time = absl::Seconds(1),
                 .cooldown = absl::InfiniteDuration()});
  server.code = grpc::INTERNAL;
  EXPECT_TRUE(absl::IsInternal(client.PlanVocab(Vocab(1)).status()));
  EXPECT_EQ(server.calls.exchange(0), 1);
  server.code = grpc::UNAVAILABLE;
  EXPECT_TRUE(absl::IsUnavailable(client.PlanVocab(Vocab(1)).status()));
  EXPECT_GT(server.calls.exchange(0), 1);
  server.code = grpc::OK;
  EXPECT_TRUE(absl::IsUnavailable(client.PlanVocab(Vocab(1)).status()));
  EXPECT_EQ(server.calls, 0);
}

TEST(ClientTest, CachesUntilTheFingerprintChanges) {
  ScriptedServer server;
  Client client(
      {.address = Address(), .refresh_interval = absl::ZeroDuration()});
  for (const int release : {1, 1, 2, 2}) {
    server.info.release = release;
    EXPECT_EQ(client.PlanVocab(Vocab(1)).value().fingerprint(),
              absl::StrCat(release));
    EXPECT_EQ(server.calls, release);
  }
}

}  // namespace
}  // namespace tileplan
