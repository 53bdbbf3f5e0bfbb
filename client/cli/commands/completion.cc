#include "client/cli/commands/completion.h"

#include "absl/strings/str_format.h"
#include "client/cli/commands/parse.h"
#include "tileplan/v1/layout.pb.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::cli {
namespace {

constexpr char kBashScript[] =
#include "tileplan.bash.inc"
    ;
constexpr char kZshScript[] =
#include "tileplan.zsh.inc"
    ;

}  // namespace

absl::Status RunCompletion(const std::string& shell) {
  if (shell != "bash" && shell != "zsh")
    return UsageError("the shell", shell, "bash or zsh");
  absl::PrintF("%s", shell == "bash" ? kBashScript : kZshScript);
  return absl::OkStatus();
}

std::map<std::string, std::vector<std::string>> CompletedValues() {
  return {{"completion", {"bash", "zsh"}},
          {"--cost-model", ShortNames(*v1::CostModel_descriptor())},
          {"--engine", ShortNames(*v1::Engine_descriptor())},
          {"--grid-strategy", ShortNames(*v1::GridStrategy_descriptor())},
          {"--kernel", ShortNames(*v1::Kernel_descriptor())},
          {"--order", ShortNames(*v1::LayoutOrder_descriptor())},
          {"--quantization", ShortNames(*v1::Quantization_descriptor())},
          {"--split", ShortNames(*v1::Split_descriptor())},
          {"--uneven-policy", ShortNames(*v1::UnevenPolicy_descriptor())}};
}

}  // namespace tileplan::cli
