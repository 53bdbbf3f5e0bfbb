// The command's way to the service: a server, or the same code in this process.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_CONNECTION_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_CONNECTION_H_

#include <memory>

#include "client/cli/commands/commands.h"
#include "client/cli/render/progress.h"
#include "tileplan/client.h"

namespace tileplan::cli {

class Connection {
 public:
  explicit Connection(const CommonFlags& flags);
  ~Connection();

  // Lasts as long as the expression that makes the call.
  struct Calling {
    Client* operator->() const { return client; }

    Client* client;
    Progress progress{"waiting for the answer"};
  };

  Calling Call() { return {&client_}; }
  Calling operator->() { return Call(); }

 private:
  struct LocalServer;

  std::unique_ptr<LocalServer> local_;
  Client client_;
};

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_CONNECTION_H_
