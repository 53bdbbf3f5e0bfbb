#include "server/llm/quantization.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

// What DeepSeek's FP8 recipe, AWQ and GPTQ all use unless told otherwise.
constexpr int64_t kUsualBlock = 128;
constexpr int64_t kMaxGroups = 64;

Scheme Fp8(Scaling scaling) { return {DataType::kF8, DataType::kF8, scaling}; }

Scheme BlockFp8(int64_t n, int64_t k) {
  return {DataType::kF8, DataType::kF8, Scaling::kBlock, n, k};
}

void RefuseWord(const ConfigReader& section, absl::string_view key,
                absl::string_view known) {
  const std::optional<std::string> word = section.Text(key);
  section.Refuse(key, absl::StrCat("is ", word ? Quoted(*word) : "missing",
                                   "; tileplan knows ", known,
                                   ". To plan it as one of those, override the "
                                   "quantisation"));
}

std::string Word(const ConfigReader& section, absl::string_view key) {
  return absl::AsciiStrToLower(section.Text(key).value_or(""));
}

Scheme ReadBlockFp8(const ConfigReader& section, absl::string_view key) {
  const std::vector<int64_t> sides = section.Integers(key, 1, kMaxCount);
  if (sides.size() == 2) return BlockFp8(sides[0], sides[1]);
  section.Refuse(key, "must be two sizes, such as [128, 128]");
  return Fp8(Scaling::kTensor);
}

// A group size of -1 means one group for each row.
Scheme ReadIntegers(const ConfigReader& section, absl::string_view bits_key,
                    std::optional<int64_t> usual_group, DataType dtype) {
  const int64_t bits = section.Count(bits_key);
  if (bits != 4 && bits != 8) {
    section.Refuse(bits_key, absl::StrCat("is ", bits, "; it must be 4 or 8"));
  }
  const DataType type = bits == 4 ? DataType::kI4 : DataType::kI8;
  const absl::string_view key = section.FirstOf({"q_group_size", "group_size"});
  const int64_t group =
      section.Integer(key, -1, kMaxWidth).value_or(usual_group.value_or(-1));
  if (group == 0) section.Refuse(key, "is 0; it must be -1, or 1 or more");
  if (group <= 0) return {type, dtype, Scaling::kChannel};
  return {type, dtype, Scaling::kGroup, 0, group};
}

Scheme ReadCompressedScheme(const ConfigReader& group,
                            const ConfigReader& weights, DataType dtype) {
  const std::string strategy = Word(weights, "strategy");
  const std::optional<ConfigReader> inputs = group.Section("input_activations");
  const int64_t input_bits = inputs ? inputs->Count("num_bits") : 16;
  const std::string type = weights.Text("type").value_or("int");
  if (type == "int") {
    Scheme scheme = ReadIntegers(weights, "num_bits", std::nullopt, dtype);
    if (strategy == "group") scheme.block_k = weights.Width("group_size");
    if (strategy == "tensor") scheme.scaling = Scaling::kTensor;
    if (strategy == "block") RefuseWord(weights, "strategy", "no int blocks");
    scheme.zero_points = !weights.Flag("symmetric").value_or(true);
    if (input_bits == 8 && scheme.weight_type == DataType::kI8) {
      scheme.activation_type = DataType::kI8;
    }
    return scheme;
  }
  if (type != "float") RefuseWord(weights, "type", "int and float");
  const int64_t bits = weights.Count("num_bits");
  if (bits == 4 && weights.Width("group_size") == kMxBlock) return Mxfp4(dtype);
  if (bits != 8) {
    weights.Refuse("num_bits",
                   absl::StrCat("is ", bits,
                                "; of floats, tileplan knows FP8, and FP4 with "
                                "a group_size of 32"));
  }
  Scheme scheme = Fp8(Scaling::kTensor);
  if (strategy == "block") {
    scheme = ReadBlockFp8(weights, "block_structure");
  } else if (strategy == "channel") {
    scheme = Fp8(Scaling::kChannel);
  } else if (strategy != "tensor") {
    RefuseWord(weights, "strategy", "FP8 by tensor, channel and block");
  }
  if (input_bits != 8) scheme.activation_type = dtype;
  return scheme;
}

// A bad entry is recorded in the section. Only the budget fails the call.
absl::Status AddEntry(const ConfigReader& section, absl::string_view key,
                      absl::string_view entry, ModuleList& list,
                      WorkBudget& budget) {
  const absl::Status status = list.Add(entry, budget);
  if (budget.exceeded() || absl::IsCancelled(status)) return status;
  if (!status.ok()) section.Refuse(key, status.message());
  return section.status();
}

absl::Status AddEntries(const ConfigReader& section, absl::string_view key,
                        ModuleList& list, WorkBudget& budget) {
  const std::vector<std::string> entries = section.Texts(key);
  for (size_t i = 0; i < entries.size(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(
        AddEntry(section, Indexed(key, i), entries[i], list, budget));
  }
  return absl::OkStatus();
}

absl::Status ReadCompressed(const ConfigReader& section, DataType dtype,
                            Quantization& out, WorkBudget& budget) {
  out.fp8_cache = section.Has("kv_cache_scheme");
  const std::optional<ConfigReader> groups = section.Section("config_groups");
  if (!groups) return absl::OkStatus();  // Sparsity or a cache scheme alone.
  const std::vector<std::string> names = groups->Keys();
  if (std::ssize(names) > kMaxGroups) {
    section.Refuse("config_groups",
                   absl::StrCat("has more than ", kMaxGroups, " groups"));
    return section.status();
  }
  for (const std::string& name : names) {
    const std::optional<ConfigReader> group = groups->Section(name);
    const auto weights = group ? group->Section("weights") : std::nullopt;
    if (!weights) continue;
    const Scheme scheme = ReadCompressedScheme(*group, *weights, dtype);
    const std::vector<std::string> targets = group->Texts("targets");
    // A target may be a class, and every weight here is a Linear.
    if (targets.empty() || std::ranges::count(targets, "Linear") > 0) {
      out.scheme = scheme;
      continue;
    }
    out.groups.push_back({.scheme = scheme});
    TILEPLAN_RETURN_IF_ERROR(
        AddEntries(*group, "targets", out.groups.back().targets, budget));
  }
  return absl::OkStatus();
}

// GPTQModel's rules for single modules: "-:" and a pattern leaves them out.
absl::Status ReadGptqRules(const ConfigReader& section, Quantization& out,
                           WorkBudget& budget) {
  const std::optional<ConfigReader> rules = section.Section("dynamic");
  if (!rules) return absl::OkStatus();
  for (const std::string& key : rules->Keys()) {
    absl::string_view pattern = key;
    if (!absl::ConsumePrefix(&pattern, "-:")) {
      rules->Refuse(key,
                    "gives modules a scheme of their own, which tileplan "
                    "cannot follow; override the quantisation");
    }
    TILEPLAN_RETURN_IF_ERROR(AddEntry(*rules, key, absl::StrCat("re:", pattern),
                                      out.ignored, budget));
  }
  return absl::OkStatus();
}

void ReadModelOpt(const ConfigReader& section, Quantization& out) {
  out.fp8_cache = Word(section, "kv_cache_quant_algo") == "fp8" ||
                  section.Has("kv_cache_scheme");
  const std::string algorithm = Word(section, "quant_algo");
  if (algorithm == "fp8") {
    out.scheme = Fp8(Scaling::kTensor);
  } else if (algorithm == "fp8_per_channel_per_token") {
    out.scheme = Fp8(Scaling::kChannel);
  } else if (algorithm == "fp8_pb_wo") {
    out.scheme = BlockFp8(kUsualBlock, kUsualBlock);
  } else if (!algorithm.empty() || !out.fp8_cache) {
    RefuseWord(section, "quant_algo",
               "FP8, FP8_PER_CHANNEL_PER_TOKEN and FP8_PB_WO");
  }
}

}  // namespace

Scheme Mxfp4(DataType activation_type) {
  return {DataType::kF4, activation_type, Scaling::kGroup, 0, kMxBlock};
}

absl::StatusOr<Quantization> ReadQuantization(const ConfigReader& section,
                                              DataType dtype,
                                              WorkBudget& budget) {
  Quantization out;
  const std::string method = Word(section, "quant_method");
  if (method == "fp8") {
    out.scheme = section.Has("weight_block_size")
                     ? ReadBlockFp8(section, "weight_block_size")
                     : Fp8(Scaling::kTensor);
  } else if (method == "fbgemm_fp8") {
    out.scheme = Fp8(Scaling::kChannel);
  } else if (method == "mxfp4") {
    out.expert_scheme = Mxfp4(dtype);
  } else if (method == "awq") {
    out.scheme = ReadIntegers(section, section.FirstOf({"w_bit", "bits"}),
                              kUsualBlock, dtype);
    out.scheme->zero_points = section.Flag("zero_point").value_or(true);
  } else if (method == "gptq") {
    out.scheme = ReadIntegers(section, "bits", kUsualBlock, dtype);
    out.scheme->zero_points = !section.Flag("sym").value_or(true);
    TILEPLAN_RETURN_IF_ERROR(ReadGptqRules(section, out, budget));
  } else if (method == "compressed-tensors" || method == "compressed_tensors") {
    TILEPLAN_RETURN_IF_ERROR(ReadCompressed(section, dtype, out, budget));
  } else if (method.starts_with("modelopt") || section.Has("quant_algo") ||
             section.Has("kv_cache_quant_algo")) {
    ReadModelOpt(section, out);
  } else {
    RefuseWord(section, "quant_method",
               "fp8, fbgemm_fp8, mxfp4, awq, gptq, compressed-tensors and "
               "modelopt");
  }
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers",
                          "exclude_modules"}) {
    TILEPLAN_RETURN_IF_ERROR(AddEntries(section, key, out.ignored, budget));
  }
  TILEPLAN_RETURN_IF_ERROR(section.status());
  return out;
}

Quantization MakeQuantization(QuantizationOverride choice, DataType dtype) {
  switch (choice) {
    case QuantizationOverride::kNone:
      return {};
    case QuantizationOverride::kFp8:
      return {.scheme = Fp8(Scaling::kTensor)};
    case QuantizationOverride::kFp8Block:
      return {.scheme = BlockFp8(kUsualBlock, kUsualBlock)};
    case QuantizationOverride::kMxfp4:
      return {.expert_scheme = Mxfp4(dtype)};
    case QuantizationOverride::kInt4:
      return {.scheme = Scheme{DataType::kI4, dtype, Scaling::kGroup, 0,
                               kUsualBlock, /*zero_points=*/true}};
  }
  __builtin_unreachable();
}

}  // namespace tileplan::llm
