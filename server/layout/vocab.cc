#include "server/layout/vocab.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

constexpr int64_t kLogitsVocabDim = 3;
constexpr int64_t kMegatronMultiple = 128;  // --make-vocab-size-divisible-by
constexpr int64_t kVllmMultiple = 64;       // DEFAULT_VOCAB_PADDING_SIZE

absl::Status CheckSpec(const VocabSpec& spec) {
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("vocab_size", spec.vocab_size, 1));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("padded_size", spec.padded_size.value_or(spec.vocab_size),
                   spec.vocab_size));
  if (spec.mesh.size() != 2) {
    return InvalidField(
        "mesh", absl::StrFormat("is %s; give two extents, such as [1, 8]",
                                ToString(spec.mesh)));
  }
  TILEPLAN_RETURN_IF_ERROR(Distribution::Make(spec.mesh, {}).status());
  TILEPLAN_RETURN_IF_ERROR(CheckInRange("gather_axis", spec.gather_axis, 0, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("tile_side", spec.tile_side, 1));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("multiple", spec.multiple.value_or(1), 1));
  if (spec.rule && spec.padded_size) {
    return InvalidField("rule",
                        "is set, and so is padded_size; set only one of them");
  }
  if (spec.multiple && spec.rule != VocabRule::kMegatron &&
      spec.rule != VocabRule::kVllm) {
    return InvalidField(
        "multiple", "is set; set rule to MEGATRON or VLLM, or leave it unset");
  }
  return absl::OkStatus();
}

// The only axis with several devices, whatever the gather axis says.
int64_t VocabAxis(const VocabSpec& spec) {
  if (spec.mesh[0] == 1) return 1;
  return spec.mesh[1] == 1 ? 0 : spec.gather_axis;
}

absl::StatusOr<int64_t> PowerOfTwoShards(const VocabSpec& spec,
                                         int64_t shard_count) {
  TILEPLAN_ASSIGN_OR_RETURN(
      const uint64_t width,
      RoundUpSize(CeilDiv(spec.vocab_size, shard_count), spec.tile_side));
  if (const auto size = CheckedProduct(std::bit_ceil(width), shard_count))
    return *size;
  return FieldError(
      Reason::kOverflow, "",
      absl::StrFormat("is %d, which overflows 64 bits in power-of-two shards; "
                      "use another rule",
                      spec.vocab_size));
}

// vLLM's padding takes no account of the shards, and it fails at load if they
// do not divide the result.
absl::StatusOr<int64_t> VllmSize(const VocabSpec& spec, int64_t shard_count) {
  TILEPLAN_ASSIGN_OR_RETURN(
      const int64_t size,
      RoundUpSize(spec.vocab_size, spec.multiple.value_or(kVllmMultiple)));
  if (Divides(shard_count, size)) return size;
  return FieldError(
      Reason::kUnevenSplit, "",
      absl::StrFormat(
          "is %d, which vLLM pads to %d, and %d shards do not divide "
          "that; use a mesh that does",
          spec.vocab_size, size, shard_count));
}

absl::StatusOr<int64_t> PaddedSize(const VocabSpec& spec, int64_t shard_count) {
  if (spec.padded_size) return *spec.padded_size;
  if (spec.rule == VocabRule::kPowerOfTwo)
    return PowerOfTwoShards(spec, shard_count);
  if (spec.rule == VocabRule::kVllm) return VllmSize(spec, shard_count);
  const int64_t alignment = spec.rule == VocabRule::kMegatron
                                ? spec.multiple.value_or(kMegatronMultiple)
                                : spec.tile_side;
  return LengthToCut(spec.vocab_size, shard_count, UnevenPolicy::kPad,
                     alignment);
}

MaskKind KindOfMask(const VocabSpec& spec, int64_t padding,
                    int64_t shard_width) {
  if (padding == 0) return MaskKind::kNone;
  const bool is_tail = padding <= shard_width &&
                       Divides(spec.tile_side, padding) &&
                       Divides(spec.tile_side, shard_width);
  return is_tail && !spec.full_mask ? MaskKind::kTail : MaskKind::kFull;
}

}  // namespace

absl::StatusOr<VocabPlan> PlanVocab(const VocabSpec& spec) {
  TILEPLAN_RETURN_IF_ERROR(CheckSpec(spec));
  const int64_t axis = VocabAxis(spec);
  VocabPlan plan = {.shard_count = spec.mesh[axis],
                    .placements = std::vector<Placement>(2)};
  if (plan.shard_count > 1) plan.placements[axis] = kLogitsVocabDim;
  TILEPLAN_ASSIGN_WITHIN("vocab_size", plan.padded_size,
                         PaddedSize(spec, plan.shard_count));
  plan.masked = {spec.vocab_size, plan.padded_size};
  if (Divides(plan.shard_count, plan.padded_size)) {
    const int64_t width = plan.padded_size / plan.shard_count;
    plan.shard_width = width;
    for (int64_t shard = 0; shard < plan.shard_count; ++shard) {
      plan.shard_masked.push_back(
          {std::clamp<int64_t>(spec.vocab_size - shard * width, 0, width),
           width});
    }
  }
  plan.mask_kind =
      KindOfMask(spec, plan.padded_size - spec.vocab_size, plan.shard_width);
  return plan;
}

}  // namespace tileplan
