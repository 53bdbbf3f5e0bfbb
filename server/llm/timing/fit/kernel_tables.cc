#include "server/llm/timing/fit/kernel_tables.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/hardware/profiles.h"
#include "server/llm/timing/fit/table.h"
#include "server/llm/timing/rank_work.h"

namespace tileplan::llm::fit {
namespace {

using Predict = std::function<double(const GpuSpeeds&)>;

// Gives an empty function for a row that the curves are not meant for.
using RowReader = absl::StatusOr<Predict> (*)(Row& row, const Device& device);

// A table times the kernel that it names, so inputs of 16 bits mean that it
// unpacks.
Multiply MultiplyInTable(const Format& format, const Device& device) {
  return Bits(format.weight) < 16 && Bits(format.activation) == 16
             ? Multiply::kUnpacked
             : MultiplyOf(format, device);
}

double BytesPerValue(const Format& format) {
  constexpr int64_t kSide = 1024;
  return Real(StoredBytes(format, kSide, kSide)) / Real(kSide * kSide);
}

absl::StatusOr<Predict> ReadGemm(Row& row, const Device& device) {
  TILEPLAN_ASSIGN_OR_RETURN(const Format format,
                            FormatNamed(row.Text("dtype")));
  const double n = row.Positive("n");
  const double k = row.Positive("k");
  const LinearShape shape = {n, k, n * k * BytesPerValue(format),
                             MultiplyInTable(format, device)};
  return [shape, m = row.Positive("m")](const GpuSpeeds& gpu) {
    return GemmUs(gpu, shape, m);
  };
}

// Skew is left to the whole runs, which have real routers.
absl::StatusOr<Predict> ReadExperts(Row& row, const Device& device) {
  if (row.Text("routing") == "skewed" || row.Count("ep") > 1) return Predict();
  TILEPLAN_ASSIGN_OR_RETURN(const Format format,
                            FormatNamed(row.Text("dtype")));
  const double value_count = 3 * row.Positive("hidden") * row.Positive("width");
  const ExpertShape shape = {
      .count = row.Positive("experts"),
      .per_token = row.Positive("topk"),
      .input_size = row.Positive("hidden"),
      .value_count = value_count,
      .weight_bytes = value_count * BytesPerValue(format),
      .multiply = MultiplyInTable(format, device)};
  constexpr double kEven = 1000;
  const ExpertLoad load = BusiestRank(shape, row.Positive("tokens"), kEven);
  return [=](const GpuSpeeds& gpu) { return ExpertsUs(gpu, shape, load); };
}

absl::StatusOr<Predict> ReadAttention(Row& row, const Device& /*device*/) {
  const bool decodes = row.Text("phase") == "decode";
  const double heads = row.Positive("heads");
  const double size = row.Positive("head_size");
  const double requests = row.Positive("requests");
  const double tokens = row.Positive("tokens");
  if (row.Text("kind") == "linear") {
    return [=, values = heads * size * size](const GpuSpeeds& gpu) {
      return decodes ? DecodeStateUs(gpu, requests, 4 * values)
                     : PrefillStateUs(gpu, requests * tokens, values);
    };
  }
  // The tables' latent attention is DeepSeek's.
  constexpr double kLatentDecodeDepth = 2 * 512 + 64;
  constexpr double kLatentPrefillDepth = 192 + 128;
  const bool is_latent = row.Text("kind") == "mla";
  const double madds = heads * (!is_latent ? 2 * size
                                : decodes  ? kLatentDecodeDepth
                                           : kLatentPrefillDepth);
  const double token_bytes = (is_latent ? 1 : 2 * row.Positive("kv_heads")) *
                             size * (row.Text("kv_dtype") == "fp8" ? 1 : 2);
  const double window = row.PositiveOrZero("window");
  const double limit = window > 0 ? window : kNoLimit;
  return [=](const GpuSpeeds& gpu) {
    return decodes
               ? DecodeAttentionUs(gpu, requests * std::min(tokens, limit),
                                   token_bytes, madds, is_latent)
               : PrefillAttentionUs(gpu, requests * tokens,
                                    MeanSeenTokens(0, tokens, limit), madds);
  };
}

// Those that engines use in a graph, at the sizes that a step has.
absl::StatusOr<Predict> ReadCollective(Row& row, const Device& /*device*/) {
  const double bytes = row.Positive("bytes");
  const int64_t size = row.Count("gpus");
  if ((row.Text("library") != "vllm" && row.Text("library") != "quickreduce") ||
      bytes < 0x1p12 || bytes > 0x1p28 || size == 1)
    return Predict();
  return [=](const GpuSpeeds& gpu) {
    return AllReduceUs(gpu, {size, size}, bytes);
  };
}

}  // namespace

absl::StatusOr<Format> FormatNamed(absl::string_view name) {
  const std::pair<absl::string_view, Format> formats[] = {
      {"bf16", Unquantized(StoredType::kBf16)},
      {"fp8", Fp8(Scaling::kTensor)},
      {"fp8_block", BlockFp8(128, 128)},
      {"int4",
       {StoredType::kInt4, StoredType::kBf16, Scaling::kGroup, 0, kMxBlock}},
      {"mxfp4", Mxfp4(StoredType::kMxfp4)},
      {"mxfp4_a8", Mxfp4(StoredType::kFp8)},
      {"mxfp4_a16", Mxfp4(StoredType::kBf16)},
      {"nvfp4", Microscaled(StoredType::kNvfp4, StoredType::kNvfp4)}};
  for (const auto& [known, format] : formats) {
    if (known == name) return format;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the type ", Quoted(name), " is unknown"));
}

absl::Status ReadKernelTables(const std::string& folder, KernelTables& tables) {
  constexpr std::pair<const char*, RowReader> kFiles[] = {
      {"library_gemms.csv", ReadGemm},
      {"experts.csv", ReadExperts},
      {"attention.csv", ReadAttention},
      {"collectives.csv", ReadCollective}};
  for (size_t kind = 0; kind < tables.size(); ++kind) {
    const auto take = [&](Row& row) {
      TILEPLAN_ASSIGN_WITHIN("device", const Device device,
                             FindProfile(row.Text("device")));
      TILEPLAN_ASSIGN_OR_RETURN(Predict predict,
                                kFiles[kind].second(row, device));
      if (predict)
        tables[kind].push_back({NearestMeasured(device.arch),
                                {device, BuiltInConstants(device.arch)},
                                row.Positive("time_us"),
                                std::move(predict)});
      return absl::OkStatus();
    };
    TILEPLAN_RETURN_IF_ERROR(
        ForEachRow(absl::StrCat(folder, "/", kFiles[kind].first),
                   {"device", "time_us"}, take));
  }
  return absl::OkStatus();
}

}  // namespace tileplan::llm::fit
