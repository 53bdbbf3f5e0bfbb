// tileplan-probe: prints this machine's GPUs as JSON.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "server/hardware/device_json.h"
#include "server/hardware/probe/cuda.h"
#include "server/hardware/probe/hip.h"
#include "server/hardware/probe/kfd.h"

namespace tileplan {
namespace {

ProbeReport Probe(const std::string& source, const std::string& kfd_root) {
  if (source == "hip") return ProbeHip(kfd_root);
  if (source == "cuda") return ProbeCuda();
  if (source == "kfd") return ProbeKfd(kfd_root);
  ProbeReport report;
  for (const char* each : {"hip", "cuda", "kfd"}) {
    const std::vector<std::string> earlier = std::move(report.notes);
    report = Probe(each, kfd_root);
    report.notes.insert(report.notes.begin(), earlier.begin(), earlier.end());
    if (!report.devices.empty()) break;
  }
  return report;
}

}  // namespace
}  // namespace tileplan

int main(int argc, char** argv) {
  CLI::App app("Prints this machine's GPUs as JSON.", "tileplan-probe");
  std::string source = "auto";
  std::string kfd_root = "/sys/class/kfd/kfd/topology";
  app.option_defaults()->always_capture_default();
  app.add_option("--source", source, "auto asks HIP, then CUDA, then KFD")
      ->check(CLI::IsMember({"auto", "hip", "cuda", "kfd"}));
  app.add_option("--kfd-root", kfd_root, "The KFD topology folder")
      ->envname("TILEPLAN_KFD_ROOT");
  app.footer(
      "Example, to plan elsewhere for this machine:\n"
      "  tileplan-probe > gpu.json\n"
      "  tileplan select 32x8192x8192 --device-file gpu.json");
  CLI11_PARSE(app, argc, argv);

  // A hung probe must not outlive a server that was killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  // Under AMD_LOG_LEVEL the runtime may print too, so keep the report apart.
  FILE* report = fdopen(dup(STDOUT_FILENO), "w");
  if (report == nullptr) return EXIT_FAILURE;
  dup2(STDERR_FILENO, STDOUT_FILENO);

  const std::string json = tileplan::ToJson(tileplan::Probe(source, kfd_root));
  const bool written = std::fprintf(report, "%s\n", json.c_str()) > 0 &&
                       std::fclose(report) == 0;
  // The runtime's exit handlers enter the driver again, for no gain.
  std::_Exit(written ? EXIT_SUCCESS : EXIT_FAILURE);
}
