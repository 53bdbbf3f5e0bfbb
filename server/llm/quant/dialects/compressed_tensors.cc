// llm-compressor's dialect: groups of modules, each with a format.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/llm/quant/dialects/dialects.h"
#include "server/llm/quant/dialects/fields.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMaxGroups = 64;

Format ReadCompressedFormat(const ConfigReader& group,
                            const ConfigReader& weights, StoredType dtype) {
  const std::string strategy = Word(weights, "strategy");
  const std::optional<ConfigReader> inputs = group.Section("input_activations");
  const int64_t input_bits = inputs ? inputs->Count("num_bits") : 16;
  const std::string type = weights.Text("type").value_or("int");
  if (type == "int") {
    Format format = ReadIntegers(weights, "num_bits", std::nullopt, dtype);
    if (strategy == "group") format.block_k = weights.Width("group_size");
    if (strategy == "tensor") format.scaling = Scaling::kTensor;
    if (strategy == "block") RefuseWord(weights, "strategy", "no int blocks");
    format.zero_points = !weights.Flag("symmetric").value_or(true);
    if (input_bits == 4) format.activation = StoredType::kInt4;
    if (input_bits == 8) {
      format.activation = inputs->Text("type") == "float" ? StoredType::kFp8
                                                          : StoredType::kInt8;
    }
    return format;
  }
  if (type != "float") RefuseWord(weights, "type", "int and float");
  const int64_t bits = weights.Count("num_bits");
  const int64_t group_size =
      weights.Integer("group_size", -1, kMaxWidth).value_or(0);
  using enum StoredType;
  // Engines quantise the inputs of these two, whatever the file says of them.
  if (group_size == kMxBlock && bits == 4) return Mxfp4(kMxfp4);
  if (group_size == kMxBlock && bits == 8 &&
      Word(weights, "scale_dtype").ends_with("uint8"))
    return Microscaled(kMxfp8, kMxfp8);
  if (bits == 4 && group_size == InfoOf(kNvfp4).mx_block)
    return Microscaled(kNvfp4, inputs ? kNvfp4 : dtype);
  if (bits != 8) {
    weights.Refuse("num_bits",
                   absl::StrCat("is ", bits,
                                "; of floats, tileplan knows FP8, and FP4 with "
                                "a group_size of 16 or 32"));
  }
  Format format = Fp8(Scaling::kTensor);
  if (strategy == "block") {
    format = ReadBlockFp8(weights, "block_structure");
  } else if (strategy == "channel") {
    format = Fp8(Scaling::kChannel);
  } else if (strategy != "tensor") {
    RefuseWord(weights, "strategy",
               "FP8 by tensor, channel and block, and in groups of 32 with a "
               "scale_dtype of torch.uint8");
  }
  if (input_bits != 8) format.activation = dtype;
  return format;
}

}  // namespace

bool IsCompressedTensors(const ConfigReader& section) {
  return Word(section, "quant_method") == "compressed_tensors";
}

absl::Status ReadCompressedTensors(const ConfigReader& section,
                                   StoredType dtype, Quantization& out,
                                   WorkBudget& budget) {
  Checkpoint& checkpoint = out.checkpoint;
  checkpoint.prefers_fp8_cache = section.Has("kv_cache_scheme");
  const std::optional<ConfigReader> sparsity =
      section.Section("sparsity_config");
  checkpoint.is_sparse = (sparsity && !sparsity->Keys().empty()) ||
                         Word(section, "format") == "marlin-24";
  checkpoint.is_packed = Word(section, "format") == "pack-quantized";
  const std::optional<ConfigReader> groups = section.Section("config_groups");
  if (!groups) return absl::OkStatus();  // Sparsity or a cache scheme alone.
  std::vector<std::string> names = groups->Keys();
  if (std::ssize(names) > kMaxGroups) {
    section.Refuse("config_groups",
                   absl::StrCat("has more than ", kMaxGroups, " groups"));
    return section.status();
  }
  if (names.size() > 1) names = groups->KeysInOrder();
  for (const std::string& name : names) {
    const std::optional<ConfigReader> group = groups->Section(name);
    const auto weights = group ? group->Section("weights") : std::nullopt;
    if (!weights) continue;
    const Format format = ReadCompressedFormat(*group, *weights, dtype);
    const auto inputs = group->Section("input_activations");
    if (inputs && inputs->Text("strategy") == "tensor" &&
        inputs->Flag("dynamic") != true) {
      checkpoint.input_scales = Checkpoint::InputScales::kStatic;
    }
    const std::vector<std::string> targets = group->Texts("targets");
    // A target may be a class, and every weight here is a Linear.
    if (targets.empty() || std::ranges::count(targets, "Linear") > 0) {
      out.format = format;
      continue;
    }
    TILEPLAN_RETURN_IF_ERROR(AddEntries(*group, "targets", out.targets, budget,
                                        static_cast<int>(out.schemes.size())));
    out.schemes.push_back({format});
  }
  return absl::OkStatus();
}

}  // namespace tileplan::llm
