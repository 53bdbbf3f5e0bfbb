// Drives the C++ client for tests/support/workers.py. Each line of input makes
// four threads call at once, and is answered by OK or an error. The arguments
// are the client's timeout and retry time, in seconds.

#include <cstdlib>
#include <future>
#include <iostream>
#include <string>
#include <vector>

#include "tileplan/client.h"

namespace {

// Some batches are large enough to go to the server's pool.
absl::Status Call(tileplan::Client& client, int serial) {
  const int problem_count = serial % 8 == 0 ? 600 : 1;
  tileplan::v1::SelectKernelsRequest request;
  request.mutable_selection()->mutable_device()->set_name("mi300x");
  for (int i = 0; i < problem_count; ++i) {
    tileplan::v1::Problem& problem = *request.add_problems();
    problem.set_m(serial + i);
    problem.set_n(4096);
    problem.set_k(4096);
    problem.set_a_dtype("bf16");
  }
  const auto response = client.SelectKernels(request);
  if (!response.ok()) return response.status();
  return response->rankings_size() == problem_count
             ? absl::OkStatus()
             : absl::DataLossError("rankings are missing");
}

}  // namespace

int main(int /*argc*/, char** argv) {
  tileplan::Client client({.timeout = absl::Seconds(std::atof(argv[1])),
                           .retry_time = absl::Seconds(std::atof(argv[2])),
                           .cooldown = absl::ZeroDuration(),
                           .degrade = false});
  int serial = 0;
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<std::future<absl::Status>> calls(4);
    for (auto& call : calls)
      call = std::async(std::launch::async, Call, std::ref(client), ++serial);
    absl::Status status;
    for (auto& call : calls) status.Update(call.get());
    std::cout << status.ToString(absl::StatusToStringMode::kWithNoExtraData)
              << std::endl;
  }
}
