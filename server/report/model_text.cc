#include "server/report/model_text.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/base/arithmetic.h"
#include "server/llm/engine/layout.h"
#include "server/report/format.h"
#include "server/report/serving_text.h"

namespace tileplan::report {
namespace {

constexpr char kUnknown[] = "unknown";

std::string StoredText(const v1::Weight& weight) {
  const std::string& type = weight.stored_dtype();
  switch (weight.scaling()) {
    case v1::SCALING_BLOCK:
      return absl::StrCat(type, ", block ", weight.scale_block_n(), "x",
                          weight.scale_block_k());
    case v1::SCALING_GROUP:
      return absl::StrCat(type, ", group ", weight.scale_block_k());
    case v1::SCALING_CHANNEL:
      return type + ", by channel";
    default:
      return type;
  }
}

std::vector<std::string> WeightRow(const v1::Weight& weight) {
  int64_t unpadded_bytes = weight.bytes();
  for (const auto& padding : weight.paddings())
    unpadded_bytes -= padding.bytes();
  std::vector<std::string> paddings;
  for (const v1::WeightPadding& padding : weight.paddings()) {
    paddings.push_back(
        absl::StrFormat("+%.1f%%: %s",
                        100 * Real(padding.bytes()) /
                            Real(std::max<int64_t>(unpadded_bytes, 1)),
                        padding.description()));
  }
  return {weight.name(),
          absl::StrCat(weight.n(), "x", weight.k()),
          weight.expert_count() > 0 ? absl::StrCat(weight.expert_count()) : "-",
          absl::StrCat(weight.layer_count()),
          weight.split() == v1::SPLIT_UNSPECIFIED
              ? "whole"
              : absl::StrCat(weight.split() == v1::SPLIT_N ? "N/" : "K/",
                             weight.shard_count()),
          StoredText(weight),
          weight.activation_dtype(),
          ShortEnumName(v1::Execution_Name(weight.execution()), "EXECUTION_"),
          weight.tied() ? "tied" : FormatBytes(weight.bytes()),
          paddings.empty() ? "none" : absl::StrJoin(paddings, "; ")};
}

std::string TimeText(const v1::StepCost& cost) {
  return cost.has_predicted_us() ? TwoFigures(cost.predicted_us() / 1000)
                                 : kUnknown;
}

bool IsAnyExtrapolated(const v1::SearchLayoutsResponse& search) {
  return std::ranges::any_of(search.layouts(),
                             [](const v1::LegalLayout& legal) {
                               return legal.serving().extrapolated();
                             });
}

// Of the layouts that share the first one's standing.
bool TiesWithFirst(const v1::SearchLayoutsResponse& search,
                   const v1::LegalLayout& legal) {
  const v1::LegalLayout& first = search.layouts(0);
  return &legal != &first && legal.has_serving() && first.has_serving() &&
         legal.fits() == first.fits() &&
         std::abs(legal.serving().output_tokens_per_second() /
                      first.serving().output_tokens_per_second() -
                  1) <= kTieShare;
}

std::string CacheSentence(const v1::PlanModelResponse& plan) {
  const v1::ModelMemory& memory = plan.memory();
  if (!memory.has_kv_token_count()) return "The model has no KV cache.";
  std::string text = absl::StrCat(
      "That leaves KV cache for ", WithCommas(memory.kv_token_count()),
      " tokens",
      plan.layout().data_parallel() > 1 ? " in each data-parallel group" : "");
  if (memory.fits()) {
    absl::StrAppendFormat(&text, ": %.1f sequences of %s",
                          memory.max_concurrency(),
                          WithCommas(memory.max_sequence_tokens()));
  }
  return text + ".";
}

bool NamesHeadNode(const std::string& flag) {
  return flag.starts_with(llm::kHeadNodeAddress);
}

std::string NodeCommand(
    const Subject& subject, const v1::Launch& launch,
    const google::protobuf::RepeatedPtrField<std::string>& flags) {
  std::vector<std::string> words;
  for (const std::string& setting : launch.environment()) {
    const size_t value_start = setting.find('=') + 1;
    words.push_back(setting.substr(0, value_start) +
                    ShellWord(setting.substr(value_start)));
  }
  words.emplace_back(subject.engine.launch.command);
  words.push_back(ModelWord(subject));
  for (const std::string& flag : flags) {
    // The shell is to fill in that variable, and nothing else.
    const std::string variable =
        NamesHeadNode(flag) ? llm::kHeadNodeAddress : "";
    words.push_back(variable + ShellWord(flag.substr(variable.size())));
  }
  return absl::StrJoin(words, " ");
}

}  // namespace

std::string ShellWord(const std::string& word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_./=,:", c);
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string ModelWord(const Subject& subject) {
  if (subject.model.ends_with(".json")) return llm::kModelWord;
  // The engine would take it for a flag.
  return ShellWord(
      absl::StrCat(subject.model.starts_with('-') ? "./" : "", subject.model));
}

std::string WithCommas(int64_t count) {
  std::string text = absl::StrCat(count);
  for (auto place = std::ssize(text) - 3; place > 0; place -= 3) {
    text.insert(place, 1, ',');
  }
  return text;
}

std::string Counted(int64_t count, const std::string& noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string LayoutText(const v1::ParallelLayout& layout) {
  return ToString(llm::Layout{
      layout.tensor_parallel(), layout.pipeline_parallel(),
      layout.data_parallel(), layout.expert_parallel(),
      layout.expert_parallel_size(), layout.data_parallel_attention()});
}

std::string RanksText(const v1::RankMemory& group) {
  constexpr size_t kMaxRuns = 4;
  std::vector<std::string> runs;
  const auto& ranks = group.ranks();
  for (int first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1)
      ++last;
    runs.push_back(first == last
                       ? absl::StrCat(ranks[first])
                       : absl::StrCat(ranks[first], "-", ranks[last]));
  }
  if (runs.size() > kMaxRuns) runs = {runs[0], runs[1], "...", runs.back()};
  return absl::StrJoin(runs, ", ");
}

std::string ShapeText(const v1::Problem& problem) {
  const int64_t count =
      std::max<int64_t>(problem.batch(), problem.local_expert_count());
  return absl::StrCat(count > 0 ? absl::StrCat(count, " x ") : "", problem.n(),
                      "x", problem.k());
}

std::string BackendText(v1::GemmBackend backend) {
  return ShortEnumName(v1::GemmBackend_Name(backend), "GEMM_BACKEND_");
}

std::string Heading(const Subject& subject, const v1::ModelSummary& model) {
  return absl::StrFormat(
      "%s, %.1fB parameters, under %s%s%s", model.model_type(),
      Real(model.parameter_count()) / 1e9, subject.engine.name,
      subject.version.empty() ? "" : " ", subject.version);
}

std::string Heading(const Subject& subject, const v1::ModelSummary& model,
                    const v1::Device& device, int32_t gpu_count) {
  return absl::StrCat(Heading(subject, model), " on ", gpu_count, " x ",
                      device.name());
}

std::vector<std::string> Verdict(const v1::PlanModelResponse& plan) {
  const std::string layout = LayoutText(plan.layout());
  if (!plan.violations().empty()) {
    return {absl::StrCat(layout, " is illegal: it breaks ",
                         Counted(plan.violations_size(), "rule"), ".")};
  }
  const v1::ModelMemory& memory = plan.memory();
  const std::string weights =
      absl::StrCat("the fullest rank holds ",
                   FormatBytes(memory.weight_bytes()), " of weights");
  if (!memory.has_fits()) {
    return {absl::StrCat(layout, " is legal: ", weights, "."),
            "Whether it fits is unknown, as the device gives no memory size."};
  }
  std::vector<std::string> lines = {absl::StrCat(
      layout,
      memory.fits() ? " is legal and fits: " : " is legal, but does not fit: ",
      weights, ", of ",
      FormatBytes(std::max<int64_t>(memory.usable_bytes(), 0)), " usable.")};
  if (memory.weight_bytes() < memory.usable_bytes()) {
    lines.push_back(CacheSentence(plan));
  }
  if (plan.has_serving() && memory.fits())
    lines.push_back(ServingSentence(plan.serving()));
  return lines;
}

std::vector<std::string> CommandLines(const Subject& subject,
                                      const v1::Launch& launch) {
  if (launch.nodes_size() <= 1)
    return {NodeCommand(subject, launch, launch.flags())};
  std::vector<std::string> lines;
  if (std::ranges::any_of(launch.flags(), NamesHeadNode)) {
    lines.emplace_back(
        "# On every node, set HEAD_NODE_ADDRESS to the address of the node "
        "with --node-rank 0.");
  }
  for (int node = 0; node < launch.nodes_size(); ++node) {
    lines.push_back(absl::StrCat("# Node ", node));
    lines.push_back(NodeCommand(subject, launch, launch.nodes(node).flags()));
  }
  return lines;
}

Cells WeightCells(const v1::PlanModelResponse& plan) {
  Cells cells = {{"weight", "NxK", ">experts", ">layers", "split", "stored as",
                  "inputs", "runs", ">bytes", "padding"}};
  if (plan.has_embedding()) cells.rows.push_back(WeightRow(plan.embedding()));
  for (const v1::Weight& weight : plan.weights()) {
    cells.rows.push_back(WeightRow(weight));
  }
  return cells;
}

Cells LayoutCells(const v1::SearchLayoutsResponse& search) {
  Cells cells = {{"layout", "fits", ">weights", ">padding", ">KV tokens",
                  ">tokens/s", ">TTFT ms", ">TPOT ms", ">decode ms", ">sent",
                  ">prefill ms", "notes"}};
  for (const v1::LegalLayout& legal : search.layouts()) {
    std::vector<std::string> notes;
    const auto served = [&](double value) {
      return legal.has_serving() ? TwoFigures(value) : "-";
    };
    if (TiesWithFirst(search, legal)) notes.emplace_back("tie");
    if (legal.serving().extrapolated()) notes.emplace_back("unmeasured");
    if (legal.spans_nodes()) notes.emplace_back("spans nodes");
    if (!legal.warnings().empty()) {
      notes.push_back(Counted(legal.warnings_size(), "warning"));
    }
    cells.rows.push_back(
        {LayoutText(legal.layout()),
         !legal.has_fits() ? kUnknown
         : legal.fits()    ? "yes"
                           : "no",
         FormatBytes(legal.weight_bytes()),
         absl::StrFormat(
             "%.1f%%", 100 * Real(legal.padding_bytes()) /
                           Real(legal.weight_bytes() - legal.padding_bytes())),
         legal.has_total_kv_token_count()
             ? WithCommas(legal.total_kv_token_count())
             : kUnknown,
         served(legal.serving().output_tokens_per_second()),
         served(legal.serving().time_to_first_token_ms()),
         served(legal.serving().time_per_output_token_ms()),
         TimeText(legal.decode()),
         FormatBytes(legal.decode().communicated_bytes()),
         TimeText(legal.prefill()),

         absl::StrJoin(notes, ", ")});
  }
  return cells;
}

std::string LayoutLegend(const v1::SearchLayoutsResponse& search) {
  const v1::LegalLayout& first = search.layouts(0);
  const std::string steps = absl::StrFormat(
      "Weights are the fullest rank's. Steps have %d tokens in decode and %d "
      "in prefill, on all GPUs.",
      first.decode().token_count(), first.prefill().token_count());
  if (!first.has_serving()) return steps;
  const v1::Workload& workload = first.serving().workload();
  return absl::StrCat(
      steps,
      " A tie is within 5% of the first's tokens/s.\nTimes are predicted for ",
      Counted(workload.concurrency(), "request"), " of ", LengthsText(workload),
      ", with a typical error of ", ErrorText(first.serving()),
      IsAnyExtrapolated(search) ? ". For what is unmeasured, add --assumptions."
                                : ".");
}

const v1::Violation* FirstBeyondLayout(
    const v1::SearchLayoutsResponse& search) {
  if (search.rejected().empty()) return nullptr;
  // A search gives ways out for no other rule.
  for (const v1::Violation& violation : search.rejected(0).violations()) {
    if (!violation.ways_out().empty()) return &violation;
  }
  return nullptr;
}

std::vector<Rejection> Rejections(const v1::SearchLayoutsResponse& search) {
  std::vector<Rejection> rejections;
  for (const v1::RejectedLayout& rejected : search.rejected()) {
    Rejection next = {LayoutText(rejected.layout())};
    for (const v1::Violation& violation : rejected.violations()) {
      next.reasons.push_back(violation.message());
    }
    const auto same =
        std::ranges::find(rejections, next.reasons, &Rejection::reasons);
    if (same == rejections.end()) {
      rejections.push_back(std::move(next));
    } else {
      absl::StrAppend(&same->layouts, "; ", next.layouts);
    }
  }
  return rejections;
}

}  // namespace tileplan::report
