// Takes calls from their JSON, through the services, to their responses. The
// converting has threads of its own, and no thread waits for an answer.

#ifndef TILEPLAN_SERVER_WEB_EXCHANGES_H_
#define TILEPLAN_SERVER_WEB_EXCHANGES_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "absl/time/time.h"
#include "server/http/site.h"
#include "server/rpc/transport/services.h"
#include "server/serving/worker_pool.h"
#include "server/web/views.h"

namespace tileplan::web {

struct Order {
  size_t method = 0;    // An index into AllMethods.
  View view = nullptr;  // Null means JSON.
  std::string model;    // For the view.
};

// Thread-safe. Drain it before it is destroyed.
class Exchanges {
 public:
  Exchanges(Services& services, int64_t thread_count)
      : services_(services), pool_(thread_count) {}

  // As http::Call::answer.
  std::function<void()> Start(Order order, std::string body,
                              http::Call::Done done);

  // New calls are then refused.
  void Close();

  // Closes, and returns once every call is over. Any that is left at the
  // deadline is given up, and then it returns false.
  bool Drain(absl::Time deadline);

 private:
  struct Exchange;
  using Handle = std::shared_ptr<Exchange>;

  void Ask(const Handle& exchange);
  void GiveUp(const Handle& exchange);
  void Finish(const Handle& exchange,
              const absl::StatusOr<std::string>& answer);

  Services& services_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::set<Handle> open_;
  bool is_closed_ = false;
  WorkerPool pool_;  // Last, as its tasks use the rest.
};

}  // namespace tileplan::web

#endif  // TILEPLAN_SERVER_WEB_EXCHANGES_H_
