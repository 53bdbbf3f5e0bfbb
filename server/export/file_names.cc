#include "server/export/file_names.h"

#include <cstdint>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace tileplan::exports {
namespace {

// Empty for 16 bits. vLLM does not tell int8 activations from those.
std::optional<absl::string_view> TypePart(llm::Engine engine,
                                          const llm::Scheme& scheme) {
  const bool is_vllm = engine == llm::Engine::kVllm;
  const bool is_weight_only = scheme.weight_type != scheme.activation_type;
  switch (scheme.weight_type) {
    case DataType::kF8:
      if (is_weight_only && !is_vllm) return std::nullopt;
      return is_weight_only ? ",dtype=fp8_w8a16" : ",dtype=fp8_w8a8";
    case DataType::kI8:
      if (is_weight_only) return ",dtype=int8_w8a16";
      return is_vllm ? "" : ",dtype=int8_w8a8";
    case DataType::kI4:
      return ",dtype=int4_w4a16";
    default:
      return "";
  }
}

// SGLang prints a Python list, space and all.
std::string BlockPart(llm::Engine engine, const llm::Scheme& scheme) {
  if (scheme.scaling != llm::Scaling::kBlock) return "";
  return absl::StrCat(",block_shape=[", scheme.block_n,
                      engine == llm::Engine::kVllm ? "," : ", ", scheme.block_k,
                      "]");
}

}  // namespace

std::string TritonFolder(const TritonVersion& version, absl::string_view text) {
  // SGLang raises on a folder that is not all numbers, so "0+git1234" is 0.
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '.');
  const absl::string_view rest = parts.size() > 2 ? parts[2] : "";
  uint32_t patch = 0;
  if (!absl::SimpleAtoi(rest.substr(0, rest.find_first_not_of("0123456789")),
                        &patch))
    patch = 0;
  return absl::StrCat("triton_", version.major_number, "_",
                      version.minor_number, "_", patch);
}

std::string FolderVariable(llm::Engine engine) {
  return engine == llm::Engine::kVllm ? "VLLM_TUNED_CONFIG_FOLDER"
                                      : "SGLANG_MOE_CONFIG_DIR";
}

// The folder moves between releases, so it is known by the files in it.
std::string DenseFolderCommand(llm::Engine engine) {
  return absl::StrCat(
      R"(python3 -c "import importlib.util as u, pathlib; )",
      "print(next(pathlib.Path(u.find_spec('",
      engine == llm::Engine::kVllm ? "vllm" : "sglang",
      "').origin).parent.rglob('N=*fp8_w8a8,block_shape=*')).parent)\"");
}

std::optional<std::string> ConfigFilePath(const NamingTarget& target,
                                          const llm::Gemm& gemm,
                                          absl::string_view device_name) {
  const auto& [shape, format, experts] = gemm.problem;
  const llm::Scheme& scheme = gemm.scheme;
  const std::optional<absl::string_view> type = TypePart(target.engine, scheme);
  if (!type) return std::nullopt;
  const std::string types =
      absl::StrCat(*type, BlockPart(target.engine, scheme));
  if (experts.count == 0) {
    return absl::StrCat(kDenseFolder, "/N=", shape.n, ",K=", shape.k,
                        ",device_name=", device_name, types, ".json");
  }
  if (target.engine == llm::Engine::kVllm) {
    const bool is_h200 =
        absl::StrContains(absl::StrCat("_", device_name, "_"), "_H200_");
    return absl::StrCat("E=", experts.Local(), ",N=", shape.n,
                        ",device_name=", is_h200 ? "NVIDIA_H200" : device_name,
                        types, ".json");
  }
  const int64_t stored_width =
      scheme.weight_type == DataType::kI4 ? shape.n / 2 : shape.n;
  const bool is_per_channel = scheme.scaling == llm::Scaling::kChannel &&
                              scheme.weight_type == scheme.activation_type;
  return absl::StrCat("configs/", target.triton_folder, "/E=", experts.Local(),
                      ",N=", stored_width, ",device_name=", device_name, types,
                      is_per_channel ? ",per_channel_quant=True" : "", ".json");
}

}  // namespace tileplan::exports
