#ifndef TILEPLAN_SERVER_EMBEDDED_HOST_H_
#define TILEPLAN_SERVER_EMBEDDED_HOST_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"

namespace tileplan::embedded {

// The program that one call runs in, and on whose thread.
class Host {
 public:
  virtual ~Host() = default;

  // The call is about to wait for a file or another process.
  virtual void ExpectDelay() = 0;

  // Asked often, from any thread of the call, and with no lock held. Once true,
  // it stays so.
  virtual bool HasGivenUp() = 0;

  // As Helpers::Share, with `count` new threads that have ended when it
  // returns.
  virtual void RunOnThreads(int64_t count, absl::FunctionRef<void()> work) = 0;

  virtual void Warn(std::string message) = 0;
};

}  // namespace tileplan::embedded

#endif  // TILEPLAN_SERVER_EMBEDDED_HOST_H_
