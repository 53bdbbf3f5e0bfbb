#include "server/llm/model/description.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/config/config_reader.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kFormatVersion = 1;

// Far beyond any model. Together they keep every sum of bytes below 2^62.
constexpr size_t kMaxEntries = 128;
constexpr size_t kMaxRows = 256;  // Of weights or of caches, in one layout.
constexpr int64_t kMaxRanks = 1024;
constexpr int64_t kMaxSide = int64_t{1} << 24;
constexpr int64_t kMaxPartBytes = int64_t{1} << 40;
constexpr int64_t kMaxCacheBytes = int64_t{1} << 30;
constexpr size_t kMaxNameBytes = 128;
constexpr size_t kMaxRefusalBytes = 400;

constexpr int64_t kWorkPerRow = 16;

// Errors are recorded in the file, as everywhere in this reader.
int64_t Required(const ConfigReader& row, absl::string_view key, int64_t least,
                 int64_t most) {
  if (!row.Has(key)) row.Refuse(key, "is missing");
  return row.Integer(key, least, most).value_or(least);
}

// Names are printed, and become parts of other files.
std::string PlainName(const ConfigReader& row, absl::string_view key) {
  std::string name = row.Text(key).value_or("");
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) ||
           absl::string_view("._-+").find(c) != absl::string_view::npos;
  };
  if (name.empty() || name.size() > kMaxNameBytes ||
      !std::ranges::all_of(name, is_plain))
    row.Refuse(key, absl::StrCat("must be 1 to ", kMaxNameBytes,
                                 " letters, digits, or any of ._-+"));
  return name;
}

// `words` are in the enum's order, and the first stands for a missing key.
template <typename Enum>
Enum OneOf(const ConfigReader& row, absl::string_view key,
           std::initializer_list<absl::string_view> words) {
  const std::string word = row.Text(key).value_or(std::string(*words.begin()));
  const auto* found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<Enum>(found - words.begin());
  row.Refuse(key, absl::StrCat("is ", Quoted(word), "; it must be one of ",
                               absl::StrJoin(words, ", ")));
  return {};
}

StoredType TypeAt(const ConfigReader& row, absl::string_view key) {
  const std::string name = row.Text(key).value_or("");
  const std::optional<StoredType> type = FindStoredType(name);
  if (!type)
    row.Refuse(key,
               absl::StrCat("is ", Quoted(name), ", which is no stored_dtype"));
  return type.value_or(StoredType::kBf16);
}

std::vector<ConfigReader> RowsAt(const ConfigReader& parent,
                                 absl::string_view key, size_t most) {
  std::vector<ConfigReader> rows = parent.Sections(key);
  if (rows.size() <= most) return rows;
  parent.Refuse(key, absl::StrCat("has more than ", most, " entries"));
  return {};
}

Layers LayersAt(const ConfigReader& row, const Model& model) {
  Layers layers;
  for (const int64_t layer : row.Integers("layers", 0, model.layer_count - 1))
    layers.set(layer);
  if (layers.none()) row.Refuse("layers", "is missing or empty");
  return layers;
}

Format FormatAt(const ConfigReader& row) {
  Format format = {
      TypeAt(row, "stored_dtype"), TypeAt(row, "activation_dtype"),
      OneOf<Scaling>(row, "scaling",
                     {"none", "tensor", "channel", "block", "group"})};
  if (format.scaling == Scaling::kBlock)
    format.block_n = row.Width("scale_block_n");
  if (format.scaling == Scaling::kBlock || format.scaling == Scaling::kGroup)
    format.block_k = row.Width("scale_block_k");
  return format;
}

Matrix MatrixAt(const ConfigReader& row, const Model& model) {
  Matrix matrix = {
      .name = PlainName(row, "name"),
      .role =
          OneOf<Role>(row, "role",
                      {"embedding", "attention", "mlp", "router",
                       "shared_expert", "expert_up", "expert_down", "head"}),
      .n = Required(row, "n", 1, kMaxSide),
      .k = Required(row, "k", 1, kMaxWidth),
      .layers = LayersAt(row, model),
      .format = FormatAt(row),
      .built = Built{
          OneOf<Split>(row, "split", {"whole", "column", "row"}),
          Required(row, "bytes", 0, kMaxPartBytes),
          OneOf<Execution>(row, "execution",
                           {"native", "weight_only", "emulated", "widened"})}};
  if (IsRouted(matrix.role) && model.routing.expert_count == 0)
    row.Refuse("role", "is an expert's, but expert_count is 0");
  return matrix;
}

Mixer MixerAt(const ConfigReader& row, const Model& model) {
  const auto size_at = [&](absl::string_view key) {
    return row.Integer(key, 0, kMaxCacheBytes).value_or(0);
  };
  Mixer mixer = {
      .kind =
          OneOf<Mixer::Kind>(row, "kind", {"full", "window", "chunk", "state"}),
      .layers = LayersAt(row, model),
      .heads = 1,
      .kv_heads = 1,
      .key_size = size_at("token_elements"),
      .plain_index_size = CeilDiv(size_at("token_bytes"), 2),
      .packed_block_tokens =
          row.Integer("packed_block_tokens", 1, kMaxPositions).value_or(0)};
  if (row.Text("kind") == "state") {
    // One head, whose matrix has that many bytes.
    return {
        .kind = Mixer::Kind::kStateSpace,
        .layers = mixer.layers,
        .heads = 1,
        .key_size = CeilDiv(Required(row, "state_bytes", 1, kMaxCacheBytes), 4),
        .value_size = 1,
        .packed_block_tokens = mixer.packed_block_tokens,
        .state = Mixer::State{4, 0, 1}};
  }
  if (mixer.key_size + mixer.plain_index_size == 0)
    row.Refuse("token_elements", "is missing or 0, and so is token_bytes");
  if (mixer.kind != Mixer::Kind::kFull)
    mixer.span_tokens = Required(row, "span_tokens", 1, kMaxPositions);
  return mixer;
}

// What every layout shares.
Model CommonPart(const ConfigReader& file) {
  Model model = {.type = PlainName(file, "model_type"),
                 .layer_count = Required(file, "layer_count", 1, kMaxLayers),
                 .hidden_size = Required(file, "hidden_size", 1, kMaxWidth),
                 .vocab_size = Required(file, "vocab_size", 1, kMaxSide),
                 .positions = {.count = Required(file, "max_sequence_tokens", 1,
                                                 kMaxPositions)},
                 .dtype = TypeAt(file, "dtype"),
                 .activation = OneOf<Activation>(
                     file, "activation",
                     {"silu", "gelu", "relu2", "clamped_swiglu", "other"}),
                 .tied = file.Flag("tied").value_or(false)};
  if (Bits(model.dtype) != 16) file.Refuse("dtype", "must be bf16 or fp16");
  Routing& routing = model.routing;
  routing = {.expert_count = Required(file, "expert_count", 0, kMaxCount),
             .key = "expert_count",
             .gated = file.Flag("gated_experts").value_or(true)};
  routing.experts_per_token = Required(
      file, "experts_per_token", std::min<int64_t>(routing.expert_count, 1),
      routing.expert_count);
  model.checkpoint.prefers_fp8_cache = file.Flag("fp8_cache").value_or(false);
  if (file.Flag("static_input_scales") == true)
    model.checkpoint.input_scales = Checkpoint::InputScales::kStatic;
  constexpr int64_t kMaxParameters = int64_t{1} << 52;
  model.parameter_count = Required(file, "parameter_count", 0, kMaxParameters);
  model.encoder_parameter_count =
      Required(file, "encoder_parameter_count", 0, kMaxParameters);
  return model;
}

// A model with no lm_head of its own multiplies by its embedding.
void AddMissingHead(Model& model) {
  const auto embedding =
      std::ranges::find(model.matrices, Role::kEmbedding, &Matrix::role);
  if (embedding == model.matrices.end() ||
      std::ranges::count(model.matrices, Role::kHead, &Matrix::role) > 0)
    return;
  Matrix head = *embedding;
  head.name = "lm_head";
  head.role = Role::kHead;
  head.layers = LayerRange(model.layer_count - 1, model.layer_count);
  if (head.built) head.built->is_listed = false;
  model.matrices.push_back(std::move(head));
  model.tied = true;
}

void AddLayout(const ConfigReader& layout, Model& model) {
  double total_bytes = 0;
  for (const ConfigReader& row : RowsAt(layout, "weights", kMaxRows)) {
    const Matrix& matrix = model.matrices.emplace_back(MatrixAt(row, model));
    const double each_bytes =
        std::max(Real(matrix.built.value_or(Built()).bytes),
                 4 * Real(matrix.n.fixed) * Real(matrix.k.fixed));
    total_bytes +=
        each_bytes *
        Real(CountOf(matrix.layers) *
             (IsRouted(matrix.role) ? model.routing.expert_count : 1));
  }
  if (model.matrices.empty())
    layout.Refuse("weights", "is missing or empty, and there is no refusal");
  if (total_bytes > 0x1p54)
    layout.Refuse("weights", "come to far more bytes than any model has");
  AddMissingHead(model);
  for (const ConfigReader& row : RowsAt(layout, "caches", kMaxRows))
    model.mixers.push_back(MixerAt(row, model));
  for (const ConfigReader& row : RowsAt(layout, "other_parameters", kMaxRows))
    model.parameters.push_back(
        {CeilDiv(Required(row, "bytes", 0, kMaxPartBytes), 2),
         LayersAt(row, model)});
  model.built_buffer_bytes =
      layout.Integer("buffer_bytes", 0, kMaxPartBytes).value_or(0);
  if (const int64_t bytes =
          layout.Integer("tower_bytes", 0, kMaxPartBytes).value_or(0);
      bytes > 0)
    model.tower = {.whole_count = CeilDiv(bytes, 2),
                   .resists = layout.Flag("keeps_tower_whole").value_or(false)};
}

Description::Entry EntryAt(const ConfigReader& layout, const Model& common) {
  Description::Entry entry = {Required(layout, "tensor_parallel", 1, kMaxRanks),
                              layout.Flag("expert_parallel").value_or(false)};
  if (const std::optional<std::string> refusal = layout.Text("refusal")) {
    entry.refusal = refusal->empty() ? "no reason was given"
                                     : refusal->substr(0, kMaxRefusalBytes);
    std::ranges::replace_if(
        entry.refusal, [](char c) { return !absl::ascii_isprint(c); }, '?');
    return entry;
  }
  entry.model = common;
  AddLayout(layout, entry.model);
  return entry;
}

}  // namespace

const Description::Entry* Description::Find(int64_t tensor_parallel,
                                            bool expert_parallel) const {
  // On one rank there is nothing to deal.
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.tensor_parallel == tensor_parallel &&
           (entry.expert_parallel == expert_parallel || tensor_parallel == 1);
  });
  return found == entries.end() ? nullptr : &*found;
}

std::string Description::Command(absl::string_view device_name,
                                 bool with_aiter) const {
  return absl::StrCat("python -m tileplan.describe MODEL --device ",
                      device_name, with_aiter ? " --aiter" : "",
                      ran_own_code ? " --trust-remote-code" : "");
}

absl::StatusOr<Model> ReadDescription(absl::string_view text,
                                      absl::string_view config_digest,
                                      WorkBudget& budget) {
  const ConfigReader file(kDescriptionField, text);
  if (!file.Has("format_version"))
    file.Refuse(
        "format_version",
        "is missing; give a file that `python -m tileplan.describe` wrote");
  if (const int64_t version = file.Count("format_version");
      version != kFormatVersion) {
    file.Refuse("format_version",
                absl::StrCat("is ", version, ", and this release reads ",
                             kFormatVersion, "; upgrade tileplan"));
  }
  if (file.Text("config_digest") != config_digest) {
    file.Refuse("config_digest",
                "is not that of this model's files; describe it again with "
                "`python -m tileplan.describe`");
  }
  const absl::StatusOr<Arch> arch = ParseArch(file.Text("arch").value_or(""));
  if (!arch.ok()) file.Refuse("arch", arch.status().message());
  auto description = std::make_shared<Description>(Description{
      .engine_version = PlainName(file, "vllm_version"),
      .arch = arch.value_or(Arch()),
      .aiter = file.Flag("aiter").value_or(false),
      .pipelines = file.Flag("pipelines").value_or(false),
      .ran_own_code = file.Flag("trust_remote_code").value_or(false)});
  Model common = CommonPart(file);
  common.description = {std::shared_ptr<void>(), description.get()};
  for (const ConfigReader& layout : RowsAt(file, "layouts", kMaxEntries)) {
    TILEPLAN_RETURN_IF_ERROR(file.status());
    Description::Entry entry = EntryAt(layout, common);
    if (description->Find(entry.tensor_parallel, entry.expert_parallel) !=
        nullptr)
      layout.Refuse("tensor_parallel", "repeats an earlier layout");
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(kWorkPerRow * std::ssize(entry.model.matrices),
                     "reading the description"));
    description->entries.push_back(std::move(entry));
  }
  const auto legal =
      std::ranges::find(description->entries, "", &Description::Entry::refusal);
  if (legal == description->entries.end())
    file.Refuse("layouts", "has none that vLLM built");
  TILEPLAN_RETURN_IF_ERROR(file.status());
  Model model = legal->model;
  model.description = std::move(description);
  return model;
}

}  // namespace tileplan::llm
