#include "server/export/file_names.h"

#include <cstdint>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tileplan::exports {
namespace {

// Empty for 16 bits. vLLM, which alone runs experts with int8 activations, does
// not tell them from those.
absl::string_view TypePart(const llm::Format& stored) {
  switch (stored.weight) {
    case llm::StoredType::kFp8:
      return ",dtype=fp8_w8a8";
    case llm::StoredType::kInt8:
      return IsWeightOnly(stored) ? ",dtype=int8_w8a16" : "";
    case llm::StoredType::kInt4:
      return ",dtype=int4_w4a16";
    default:
      return "";
  }
}

// SGLang prints a Python list, space and all.
std::string BlockPart(llm::Engine engine, const llm::Format& stored) {
  if (stored.scaling != llm::Scaling::kBlock) return "";
  return absl::StrCat(",block_shape=[", stored.block_n,
                      engine == llm::Engine::kVllm ? "," : ", ", stored.block_k,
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

// The folder moves between releases, so it is known by the files in it.
std::string DenseFolderCommand(absl::string_view package) {
  return absl::StrCat(
      R"(python3 -c "import importlib.util as u, pathlib; )",
      "print(next(pathlib.Path(u.find_spec('", package,
      "').origin).parent.rglob('N=*fp8_w8a8,block_shape=*')).parent)\"");
}

std::string DownPath(absl::string_view path) {
  return absl::StrCat(absl::StripSuffix(path, ".json"), "_down.json");
}

std::string ConfigFilePath(const NamingTarget& target, const llm::Gemm& gemm,
                           absl::string_view device_name) {
  const auto& [shape, format, experts] = gemm.problem;
  const llm::Format& stored = gemm.format;
  const std::string types =
      absl::StrCat(TypePart(stored), BlockPart(target.engine, stored));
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
      stored.weight == llm::StoredType::kInt4 ? shape.n / 2 : shape.n;
  const bool is_per_channel = stored.scaling == llm::Scaling::kChannel &&
                              stored.weight == stored.activation;
  return absl::StrCat("configs/", target.triton_folder, "/E=", experts.Local(),
                      ",N=", stored_width, ",device_name=", device_name, types,
                      is_per_channel ? ",per_channel_quant=True" : "", ".json");
}

}  // namespace tileplan::exports
