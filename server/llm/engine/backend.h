// The kernels that engines run GEMMs on.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_BACKEND_H_
#define TILEPLAN_SERVER_LLM_ENGINE_BACKEND_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "server/gemm/kernel.h"
#include "server/hardware/architecture.h"

namespace tileplan::llm {

enum class Backend : uint8_t {
  kTritonMoe,
  kTritonMxfp4Moe,
  kTritonBlockFp8,
  kHipblaslt,  // These two give way to hand-written kernels at small M.
  kCublas,
  kAiter,
  kAiterMoe,
  kWeightOnly,  // The engine's own kernels for narrow weights, such as Marlin.
  kWeightOnlyMoe,
  kTritonInt8,
  kCutlass,
  kCutlassMoe,
  kFlashInferMoe,
  kFlashInferMxfp4Moe,
  kDeepGemm,
  kDeepGemmMoe,
  kFlashInfer,
  kFlashInferMxMoe,
  kTritonMx,  // For microscaled weights and inputs.
  kTritonMxMoe,
  kEmulation,  // Timed as the 16-bit GEMM that it comes to.
};

// How a backend's kernel comes by its tile.
enum class ConfigRoute : uint8_t {
  kFolder,       // A JSON file, in a folder that a variable names.
  kPackage,      // A JSON file inside the installed engine.
  kLibrary,      // The library picks among its own kernels.
  kAiterTables,  // Prebuilt kernels are picked from tuned CSV files.
  kFixed,
};

struct BackendInfo {
  Backend backend;
  absl::string_view name;  // The API's GemmBackend, which two may share.
  ConfigRoute route;
  // Whose best time is taken for the backend's. Unset means Origami's tiles.
  std::optional<Kernel> timed_as;
  bool widens_weights = false;
  // By a flag, with a kernel that takes a config.
  bool triton_can_replace = false;

  // Whether the engine would launch a tile config that tileplan picked.
  bool TakesConfig() const {
    return route == ConfigRoute::kFolder || route == ConfigRoute::kPackage;
  }
};

const BackendInfo& InfoOf(Backend backend);

// On AMD's other GPUs, an engine takes the switch and keeps its own GEMMs.
inline bool HasAiterKernels(Arch arch) {
  return arch == Arch::kGfx942 || arch == Arch::kGfx950;
}

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_BACKEND_H_
