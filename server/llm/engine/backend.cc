#include "server/llm/engine/backend.h"

#include "server/base/enum_values.h"

namespace tileplan::llm {
namespace {

// clang-format off
constexpr BackendInfo kBackends[] = {
    {Backend::kTritonMoe,      "triton_moe",       ConfigRoute::kFolder,      Kernel::kTritonMoe},
    {Backend::kTritonMxfp4Moe, "triton_mxfp4_moe", ConfigRoute::kFixed,       Kernel::kTritonMoe},
    {Backend::kTritonBlockFp8, "triton_block_fp8", ConfigRoute::kPackage,     Kernel::kTriton},
    {Backend::kHipblaslt,      "blas",             ConfigRoute::kLibrary,     std::nullopt},
    {Backend::kCublas,         "blas",             ConfigRoute::kLibrary,     Kernel::kTriton},
    {Backend::kAiter,          "aiter",            ConfigRoute::kAiterTables, Kernel::kAiter},
    {Backend::kAiterMoe,       "aiter_moe",        ConfigRoute::kAiterTables, Kernel::kAiterMoeUp},
    {Backend::kWeightOnly,     "weight_only",      ConfigRoute::kFixed,       Kernel::kTriton,    /*widens_weights=*/true},
    {Backend::kWeightOnlyMoe,  "weight_only",      ConfigRoute::kFixed,       Kernel::kTritonMoe, /*widens_weights=*/true},
    {Backend::kTritonInt8,     "triton_int8",      ConfigRoute::kFixed,       Kernel::kTriton},
    {Backend::kCutlass,        "cutlass",          ConfigRoute::kFixed,       Kernel::kTriton},
    {Backend::kCutlassMoe,     "cutlass",          ConfigRoute::kFixed,       Kernel::kTritonMoe, false, /*triton_can_replace=*/true},
    {Backend::kFlashInferMoe,  "flashinfer",       ConfigRoute::kFixed,       Kernel::kTritonMoe, false, /*triton_can_replace=*/true},
    {Backend::kFlashInferMxfp4Moe, "flashinfer",   ConfigRoute::kFixed,       Kernel::kTritonMoe, /*widens_weights=*/true},
    {Backend::kDeepGemm,       "deep_gemm",        ConfigRoute::kFixed,       Kernel::kTriton,    false, /*triton_can_replace=*/true},
    {Backend::kDeepGemmMoe,    "deep_gemm",        ConfigRoute::kFixed,       Kernel::kTritonMoe, false, /*triton_can_replace=*/true},
    {Backend::kFlashInfer,     "flashinfer",       ConfigRoute::kFixed,       Kernel::kTriton},
    {Backend::kFlashInferMxMoe, "flashinfer",      ConfigRoute::kFixed,       Kernel::kTritonMoe},
    {Backend::kTritonMx,       "triton_mx",        ConfigRoute::kFixed,       Kernel::kTriton},
    {Backend::kTritonMxMoe,    "triton_mx",        ConfigRoute::kFixed,       Kernel::kTritonMoe},
    {Backend::kEmulation,      "emulation",        ConfigRoute::kFixed,       std::nullopt},
};
// clang-format on
static_assert(HasRowForEach(kBackends, &BackendInfo::backend));

}  // namespace

const BackendInfo& InfoOf(Backend backend) {
  return kBackends[static_cast<int>(backend)];
}

}  // namespace tileplan::llm
