// The command's way to the service: a server, or the same code in this process.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_CONNECTION_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_CONNECTION_H_

#include <memory>

#include "client/cli/commands/commands.h"
#include "tileplan/client.h"

namespace tileplan::cli {

class Connection {
 public:
  explicit Connection(const CommonFlags& flags);
  ~Connection();

  Client& operator*() { return client_; }
  Client* operator->() { return &client_; }

 private:
  struct LocalServer;

  std::unique_ptr<LocalServer> local_;
  Client client_;
};

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_CONNECTION_H_
