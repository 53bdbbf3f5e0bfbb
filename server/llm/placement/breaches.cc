#include "server/llm/placement/breaches.h"

#include <algorithm>
#include <numeric>

#include "server/base/arithmetic.h"
#include "server/llm/model/description.h"
#include "server/llm/placement/weights.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kPackedWordBits = 32;

Rule RuleOf(const Extent& extent, Role role) {
  switch (extent.kind) {
    case Extent::Kind::kHeads:
      return Rule::kHeads;
    case Extent::Kind::kKvHeads:
      return Rule::kKvHeads;
    case Extent::Kind::kGroups:
      return Rule::kGroups;
    case Extent::Kind::kWidth:
      return IsRouted(role) ? Rule::kExpertWidth : Rule::kMlpWidth;
    case Extent::Kind::kVocabulary:
      return Rule::kVocabulary;
  }
  __builtin_unreachable();
}

class Checker {
 public:
  explicit Checker(const Ranks& ranks) : ranks_(ranks) {}

  void CheckLayout() {
    const Model& model = ranks_.model;
    const Layout& layout = ranks_.layout;
    if (layout.pipeline_parallel > model.layer_count) {
      Add({Rule::kPipelineDepth, "pipeline_parallel", layout.pipeline_parallel,
           model.layer_count});
    }
    if (ranks_.WaysOf(Role::kAttention) == 0) {
      Add({Rule::kAttentionGroups, "data_parallel", layout.tensor_parallel,
           layout.data_parallel});
    }
    const Routing& routing = model.routing;
    if (routing.expert_count == 0) {
      if (layout.expert_parallel) Add({Rule::kNoExperts, "expert_parallel"});
      return;
    }
    const int64_t parts = ranks_.expert_part_count;
    if (ranks_.WaysOf(Role::kExpertUp) == 0) {
      Add({Rule::kExpertParallelSize, "expert_parallel_size",
           layout.tensor_parallel, parts});
    }
    if (!ranks_.engine.layout.deals_experts_unevenly &&
        !Divides(parts, routing.expert_count)) {
      Add({.rule = Rule::kExpertCount,
           .subject = routing.key,
           .value = routing.expert_count,
           .divisor = parts,
           .engine_name = ranks_.engine.name});
    }
  }

  void CheckSupport() {
    const Model& model = ranks_.model;
    const EngineRules& engine = ranks_.engine;
    if (const std::optional<Refusal> refusal = engine.support.refusal(ranks_)) {
      const bool is_format = refusal->cause == Refusal::Cause::kFormat;
      Add({.rule = is_format ? Rule::kCheckpoint
                   : refusal->cause == Refusal::Cause::kAttention
                       ? Rule::kSparseAttention
                       : Rule::kModelType,
           .subject = is_format ? "quantization_config" : "model_type",
           .matrix = refusal->matrix,
           .engine_name = engine.name,
           .reason = refusal->reason});
    }
    const int64_t longest = engine.support.longest_tokens(model.positions);
    if (const int64_t tokens =
            ranks_.deployment.max_sequence_tokens.value_or(1);
        tokens > longest) {
      Add({Rule::kSequenceLength, "max_sequence_tokens", tokens, longest});
    }
    if (model.tower && ranks_.TowerResists() &&
        engine.layout.always_cut_tower.Has(model)) {
      Add({Rule::kTowerHeads, "vision_config",
           model.tower->head_count.value_or(1),
           ranks_.WaysOf(Role::kAttention)});
    }
    if (ranks_.layout.pipeline_parallel == 1) return;
    if (model.description ? !model.description->pipelines
                          : engine.layout.pipelines != nullptr &&
                                !engine.layout.pipelines(model)) {
      Add({.rule = Rule::kPipelineModel,
           .subject = "pipeline_parallel",
           .engine_name = engine.name});
    }
    if (model.mtp_layer_count > 0 && !engine.layout.pipelines_mtp) {
      Add({.rule = Rule::kPipelineMtp,
           .subject = "pipeline_parallel",
           .engine_name = engine.name});
    }
    if (model.dependent_layers.none() ||
        ranks_.layout.pipeline_parallel > model.layer_count)
      return;
    for (const Stage& stage : ranks_.Stages()) {
      if (!model.dependent_layers[stage.first_layer]) continue;
      Add({.rule = Rule::kPipelineSplit,
           .subject = "pipeline_parallel",
           .value = stage.first_layer,
           .model = &model});
      return;
    }
  }

  // The engine's verdict takes the place of the rules about shapes.
  void CheckDescribed(const Description& description) {
    const Layout& layout = ranks_.layout;
    const bool has_experts = ranks_.model.routing.expert_count > 0;
    const Description::Entry* entry = description.Find(
        layout.tensor_parallel, layout.expert_parallel && has_experts);
    if (has_experts && layout.data_parallel > 1) {
      Add({Rule::kDescription, "data_parallel"});
    } else if (entry == nullptr || !entry->refusal.empty()) {
      Add({.rule = Rule::kDescription,
           .subject = "tensor_parallel",
           .value = layout.tensor_parallel,
           .reason = entry == nullptr ? "" : absl::string_view(entry->refusal),
           .model = &ranks_.model});
    }
  }

  // Ranks fill the nodes in order, and every node starts as many.
  void CheckNodes() {
    const Layout& layout = ranks_.layout;
    const int64_t node_size = ranks_.deployment.gpus_per_node;
    if (layout.GpuCount() <= node_size) return;
    const auto nest = [](int64_t a, int64_t b) {
      return Divides(a, b) || Divides(b, a);
    };
    const int64_t replica_size =
        layout.tensor_parallel * layout.pipeline_parallel;
    if (!Divides(node_size, layout.GpuCount())) {
      Add({Rule::kWholeNodes, "gpus_per_node", layout.GpuCount(), node_size});
    } else if (!nest(replica_size, node_size)) {
      Add({.rule = Rule::kReplicaNodes,
           .subject = "gpus_per_node",
           .value = replica_size,
           .divisor = node_size,
           .reason = "replica"});
    } else if (!ranks_.engine.layout.stages_straddle_nodes &&
               !nest(layout.tensor_parallel, node_size)) {
      Add({.rule = Rule::kReplicaNodes,
           .subject = "gpus_per_node",
           .value = layout.tensor_parallel,
           .divisor = node_size,
           .reason = "stage"});
    }
  }

  void CheckMatrix(const Matrix& matrix) {
    const int64_t ways = ranks_.WaysOf(matrix.role);
    if (ways == 0 || !CheckCounts(matrix, ways)) return;
    if (matrix.role == Role::kExpertDown) CheckExperts(matrix, ways);
    if (!IsRouted(matrix.role)) CheckDense(matrix, ways);
  }

  std::vector<Breach> Take() { return std::move(breaches_); }

 private:
  void Add(const Breach& breach) {
    const auto repeats = [&](const Breach& known) {
      return known.IsSameAs(breach) && known.value == breach.value;
    };
    if (std::ranges::none_of(breaches_, repeats)) breaches_.push_back(breach);
  }

  bool CheckCounts(const Matrix& matrix, int64_t ways) {
    bool all_divide = true;
    for (const Size* side : {&matrix.n, &matrix.k}) {
      for (const auto& [extent, each] : side->parts) {
        const int64_t count = extent.kind == Extent::Kind::kVocabulary
                                  ? PaddedVocabSize(ranks_.engine, extent.count)
                                  : extent.count;
        if (Divides(ways, count)) continue;
        if (extent.copies && Divides(count, ways)) continue;
        all_divide = false;
        Add({RuleOf(extent, matrix.role), extent.key, count, ways, &matrix,
             side == &matrix.k, &extent, ways, ways});
      }
    }
    return all_divide;
  }

  void AddShape(Rule rule, const Matrix& matrix, bool along_k, int64_t ways,
                int64_t divisor) {
    const Size& side = along_k ? matrix.k : matrix.n;
    Breach breach = {rule,    matrix.name, side.On(ways),
                     divisor, &matrix,     along_k};
    if (!side.parts.empty()) {
      breach.extent = &side.parts[0].extent;
      breach.ways = ways;
      breach.sufficient_multiple =
          ways * divisor / std::gcd(divisor, side.parts[0].each);
    }
    Add(breach);
  }

  void Require(Rule rule, const Matrix& matrix, bool along_k, int64_t ways,
               int64_t divisor) {
    if (Divides(divisor, (along_k ? matrix.k : matrix.n).On(ways))) return;
    AddShape(rule, matrix, along_k, ways, divisor);
  }

  void CheckDense(const Matrix& matrix, int64_t ways) {
    const Format& format = matrix.format;
    if (format.scaling == Scaling::kBlock && ways > 1) {
      if (!matrix.k.parts.empty()) {
        Require(Rule::kScaleBlock, matrix, true, ways, format.block_k);
      }
      if (!matrix.n.parts.empty() && !matrix.fused) {
        Require(Rule::kScaleBlock, matrix, false, ways, format.block_n);
      }
    }
    if (format.scaling == Scaling::kGroup) {
      Require(Rule::kQuantGroup, matrix, true, ways, format.block_k);
    }
    if (IsPacked(format)) {
      Require(Rule::kPacking, matrix, false, ways,
              kPackedWordBits / Bits(format.weight));
    }
  }

  // w2 has both of the sizes that matter. The engine pads some formats to fit.
  void CheckExperts(const Matrix& down, int64_t ways) {
    const Format& format = down.format;
    if (IsMicroscaled(format)) {
      const int64_t multiple =
          ranks_.engine.weights.mx_multiples(ranks_, format).unpadded_width;
      Require(Rule::kExpertQuantGroup, down, true, ways, multiple);
      Require(Rule::kExpertQuantGroup, down, false, ways, multiple);
      return;
    }
    if (format.block_k == 0) return;
    const WeightRules& rules = ranks_.engine.weights;
    const int64_t least =
        format.scaling == Scaling::kBlock && !rules.shrinks_blocks
            ? std::min(format.block_n, format.block_k)
            : std::min(rules.least_expert_block, format.block_k);
    const int64_t input_size = down.n.On(ways);
    if (ExpertBlockInUse(format, down.k.On(ways), input_size) >= least) return;
    const bool width_at_fault =
        ExpertBlockInUse(format, input_size, input_size) >= least;
    AddShape(format.scaling == Scaling::kBlock ? Rule::kExpertScaleBlock
                                               : Rule::kExpertQuantGroup,
             down, width_at_fault, ways, least);
  }

  const Ranks& ranks_;
  std::vector<Breach> breaches_;
};

}  // namespace

std::vector<Breach> FindBreaches(const Ranks& ranks) {
  Checker checker(ranks);
  checker.CheckLayout();
  if (ranks.model.description) {
    checker.CheckDescribed(*ranks.model.description);
  } else {
    for (const Matrix& matrix : ranks.model.matrices)
      checker.CheckMatrix(matrix);
  }
  checker.CheckSupport();
  checker.CheckNodes();
  return checker.Take();
}

}  // namespace tileplan::llm
