// The C++ client, against the real services on a Unix socket.

#include "tileplan/client.h"

#include <unistd.h>

#include <atomic>
#include <future>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "google/protobuf/text_format.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "gtest/gtest.h"
#include "server/hardware/profiles.h"
#include "server/rpc/transport/services.h"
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

  DeviceCatalog devices{FindProfile("mi300x").value(), {}};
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
