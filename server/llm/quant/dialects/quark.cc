// AMD's Quark: a scheme for the model, others for some modules, and a list of
// exceptions. The schemes are those that vLLM 0.35.0 has a class for.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/llm/quant/dialects/dialects.h"
#include "server/llm/quant/dialects/fields.h"

namespace tileplan::llm {
namespace {

// One step in quantising a weight or an input. NVFP4 takes two.
struct Step {
  explicit Step(const ConfigReader& step)
      : type(Word(step, "dtype")),
        shared_by(Word(step, "qscheme")),
        scale_format(Word(step, "scale_format")),
        group_size(step.Integer("group_size", -1, kMaxWidth).value_or(0)),
        block(step.Integers("block_size", 1, kMaxCount)),
        has_power_scales(Word(step, "scale_type") == "float8_e8m0fnu"),
        is_dynamic(step.Flag("is_dynamic").value_or(false)),
        is_symmetric(step.Flag("symmetric").value_or(false)) {}

  bool Is(absl::string_view wanted_type, absl::string_view sharing) const {
    return type == wanted_type && shared_by == sharing;
  }

  std::optional<Scaling> RowScaling() const {
    if (shared_by == "per_tensor") return Scaling::kTensor;
    if (shared_by == "per_channel") return Scaling::kChannel;
    return std::nullopt;
  }

  // What its elements would be in a microscaled format.
  std::optional<StoredType> MxType() const {
    if (type == "fp4") return StoredType::kMxfp4;
    if (type == "fp6_e2m3" || type == "fp6_e3m2") return StoredType::kMxfp6;
    if (type == "fp8_e4m3") return StoredType::kMxfp8;
    return std::nullopt;
  }

  std::string type;
  std::string shared_by;
  std::string scale_format;
  int64_t group_size;
  std::vector<int64_t> block;
  bool has_power_scales;
  bool is_dynamic;
  bool is_symmetric;
};

using Steps = std::vector<Step>;

bool IsNvfp4(const Steps& steps) {
  return steps.size() == 2 && steps[0].Is("fp4", "per_group") &&
         steps[0].group_size == InfoOf(StoredType::kNvfp4).mx_block &&
         steps[1].Is("fp8_e4m3", "per_tensor");
}

std::optional<Format> TwoStepFormat(const Steps& weight, const Steps& input) {
  if (IsNvfp4(weight) && IsNvfp4(input) && input[0].is_dynamic)
    return Microscaled(StoredType::kNvfp4, StoredType::kNvfp4);
  if (weight.size() == 2 && weight[0].Is("fp8_e4m3", "per_tensor") &&
      weight[1].Is("int4", "per_channel") && input.size() == 1 &&
      input[0].type == "fp8_e4m3")
    return Format{StoredType::kInt4, StoredType::kFp8, Scaling::kChannel};
  return std::nullopt;
}

// `input` is null if it stays in 16 bits.
std::optional<Format> MxFormat(const Step& weight, const Step* input,
                               StoredType dtype) {
  const std::optional<StoredType> type = weight.MxType();
  const bool is_grouped = weight.shared_by == "per_group" &&
                          weight.group_size == kMxBlock &&
                          weight.scale_format == "e8m0";
  // Such scales are repeated for each row as they load.
  const bool is_blocked = weight.Is("fp8_e4m3", "per_block") &&
                          weight.has_power_scales && weight.block.size() == 2 &&
                          weight.block[1] == kMxBlock;
  if (!type || !(is_grouped || is_blocked)) return std::nullopt;
  if (input == nullptr) return Microscaled(*type, dtype);
  if (input->type == "fp8_e4m3" && input->group_size != kMxBlock) {
    if (input->is_dynamic ||
        (type == StoredType::kMxfp4 && input->shared_by == "per_tensor"))
      return Microscaled(*type, StoredType::kFp8);
    return std::nullopt;
  }
  const std::optional<StoredType> input_type = input->MxType();
  if (!input_type || !input->is_dynamic) return std::nullopt;
  return Microscaled(*type, *input_type);
}

std::optional<Format> EightBitFormat(const Step& weight, const Step& input) {
  if (weight.type != input.type) return std::nullopt;
  const std::optional<Scaling> scaling = weight.RowScaling();
  const bool is_static = !input.is_dynamic && input.shared_by == "per_tensor";
  if (weight.type == "int8" && scaling && weight.is_symmetric &&
      (is_static || (input.is_dynamic && input.shared_by == "per_channel")))
    return Format{StoredType::kInt8, StoredType::kInt8, *scaling};
  if (weight.type != "fp8_e4m3") return std::nullopt;
  if (scaling && (is_static || input.is_dynamic)) return Fp8(*scaling);
  if (weight.shared_by == "per_block" &&
      weight.block == std::vector{kUsualBlock, kUsualBlock} &&
      input.is_dynamic && input.group_size == kUsualBlock)
    return BlockFp8(kUsualBlock, kUsualBlock);
  return std::nullopt;
}

std::optional<Format> QuarkFormat(const Steps& weight, const Steps& input,
                                  StoredType dtype) {
  if (weight.size() != 1 || input.size() > 1)
    return TwoStepFormat(weight, input);
  const Step& only = weight[0];
  if (input.empty() && (only.type == "int4" || only.type == "uint4")) {
    const bool is_grouped = only.group_size > 0;
    return Format{StoredType::kInt4,
                  dtype,
                  is_grouped ? Scaling::kGroup : Scaling::kChannel,
                  0,
                  is_grouped ? only.group_size : 0,
                  /*zero_points=*/!only.is_symmetric};
  }
  if (const auto format =
          MxFormat(only, input.empty() ? nullptr : input.data(), dtype))
    return format;
  return input.empty() ? std::nullopt : EightBitFormat(only, input[0]);
}

std::string DescribeSteps(const Steps& steps, absl::string_view none) {
  if (steps.empty()) return std::string(none);
  const Step& step = steps[0];
  std::string words = absl::StrCat(step.type, " ", step.shared_by);
  if (step.group_size > 0) absl::StrAppend(&words, " ", step.group_size);
  if (!step.scale_format.empty())
    absl::StrAppend(&words, " ", step.scale_format);
  return Quoted(words);
}

Scheme ReadQuarkScheme(const ConfigReader& scheme, StoredType dtype,
                       Checkpoint& checkpoint) {
  const auto read = [&](absl::string_view key) {
    const std::vector<ConfigReader> steps = scheme.Sections(key);
    return Steps(steps.begin(), steps.end());
  };
  const Steps weight = read("weight");
  const Steps input = read("input_tensors");
  const std::optional<Format> format = QuarkFormat(weight, input, dtype);
  if (!format) {
    return {Unquantized(dtype),
            absl::StrCat("has no kernel, on any GPU, for Quark's scheme of ",
                         DescribeSteps(weight, "unquantised"), " weights with ",
                         DescribeSteps(input, "16-bit"), " activations")};
  }
  if (format->activation == StoredType::kFp8 && !input[0].is_dynamic)
    checkpoint.input_scales = Checkpoint::InputScales::kStatic;
  return {*format};
}

absl::Status ReadExclusions(const ConfigReader& section, Quantization& out,
                            WorkBudget& budget) {
  out.ignored = ModuleList(ModuleList::Match::kWhole);
  const std::vector<std::string> entries = section.Texts("exclude");
  bool has_glob = false;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].starts_with("re:")) {
      TILEPLAN_RETURN_IF_ERROR(AddEntry(section, Indexed("exclude", i),
                                        entries[i], out.ignored, budget));
    } else {
      has_glob |= absl::StrContains(entries[i], '*');
      out.ignored.AddName(entries[i]);
    }
  }
  if (has_glob) {
    out.assumptions.emplace_back(
        "Quark's exclude list has a glob, which vLLM takes for a name. If it "
        "was meant for modules "
        "that are stored in 16 bits, they will not load: write it as re: and "
        "an expression.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadQuark(const ConfigReader& section, StoredType dtype,
                       Quantization& out, WorkBudget& budget) {
  out.targets = ModuleList(ModuleList::Match::kWhole);
  const auto add = [&](const ConfigReader& parent, absl::string_view key,
                       absl::string_view modules) {
    const std::optional<ConfigReader> scheme = parent.Section(key);
    if (!scheme) {
      parent.Refuse(key, "is missing or null, and Quark needs a scheme there");
      return parent.status();
    }
    const auto rank = static_cast<int>(out.schemes.size());
    out.schemes.push_back(ReadQuarkScheme(*scheme, dtype, out.checkpoint));
    if (absl::StrContains(modules, '*'))
      return AddEntry(parent, key, modules, out.targets, budget, rank);
    out.targets.AddName(modules, rank);
    return parent.status();
  };
  if (const auto layers = section.Section("layer_quant_config");
      layers && !layers->Keys().empty()) {
    for (const std::string& key : layers->KeysInOrder())
      TILEPLAN_RETURN_IF_ERROR(add(*layers, key, key));
  }
  TILEPLAN_RETURN_IF_ERROR(add(section, "global_quant_config", "*"));
  if (!section.Has("export"))
    out.checkpoint.flaw =
        "loads Quark's checkpoints only if their config has an export section";
  return ReadExclusions(section, out, budget);
}

}  // namespace tileplan::llm
