// A line on the terminal, for a command that has run for over two seconds.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PROGRESS_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PROGRESS_H_

#include <string>
#include <thread>

#include "absl/strings/string_view.h"

namespace tileplan::cli {

// Shows `task` on standard error for as long as it lives, if that is a
// terminal. Meanwhile, write only through Tell. There is one at a time.
class Progress {
 public:
  explicit Progress(std::string task);
  ~Progress();

 private:
  std::jthread painter_;
};

// A line of its own on standard error.
void Tell(absl::string_view news);

// How far the task has got. A terminal has it in the progress line, and a log
// as news.
void TellHowFar(absl::string_view how_far);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PROGRESS_H_
