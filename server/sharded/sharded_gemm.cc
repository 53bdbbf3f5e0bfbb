#include "server/sharded/sharded_gemm.h"

#include <numeric>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// Floats under 8 bits are always scaled, by OCP's blocks of 32 unless told.
int64_t ScaleBlock(const Operand& operand) {
  if (operand.mx_block > 0) return operand.mx_block;
  return Bits(operand.type) < 8 && !IsInteger(operand.type) ? 32 : 1;
}

// Unless told, a block of 8-bit weights is square, and others are one wide.
int64_t ScaleBlockN(const GemmFormat& format) {
  const bool is_square =
      Bits(format.b.type) == 8 && !HasGroupedIntegers(format);
  return format.scale_block_n == 0 && is_square ? format.scale_block_k
                                                : format.scale_block_n;
}

// A device needs the whole of each block that it holds. MX scales run along K.
absl::Status CheckScaleBlocks(const GemmFormat& format, bool cuts_n,
                              const GemmShard& shard) {
  const int64_t mx_block = std::lcm(ScaleBlock(format.a), ScaleBlock(format.b));
  const int64_t scale_block =
      cuts_n ? ScaleBlockN(format) : format.scale_block_k;
  for (const int64_t block : {scale_block, cuts_n ? 0 : mx_block}) {
    if (shard.size == 0 || block == 0 || Divides(block, shard.offset)) continue;
    return FieldError(
        Reason::kUnevenSplit, cuts_n ? "problem.n" : "problem.k",
        absl::StrFormat(
            "is cut at %d, inside a block of %d that shares a scale; "
            "set uneven_policy to PAD and alignment to %d",
            shard.offset, block, block));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> OutputBytes(const Problem& problem) {
  const GemmShape& shape = problem.shape;
  const std::optional<int64_t> bits = CheckedProduct(
      shape.batch, shape.m, shape.n, Bits(problem.format.out_type));
  if (bits) return CeilDiv(*bits, 8);
  return FieldError(Reason::kOverflow, "problem",
                    "has an output of 2^60 bytes or more; split the problem");
}

}  // namespace

absl::StatusOr<ShardedGemm> ShardGemm(const ShardedGemmSpec& spec) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("shard_count", spec.shard_count, 1, kMaxMeshDevices));
  TILEPLAN_RETURN_IF_ERROR(CheckAlignment(spec.policy, spec.alignment));
  if (spec.problem.experts.count > 0) {
    return InvalidField(
        "problem.expert_count",
        "is set, but experts are two GEMMs that are cut in different ways; "
        "select a kernel for one rank's width, or plan the whole model");
  }
  const bool cuts_n = spec.split == GemmSplit::kN;
  int64_t GemmShape::*const cut = cuts_n ? &GemmShape::n : &GemmShape::k;
  const int64_t length = spec.problem.shape.*cut;

  Problem padded = spec.problem;
  TILEPLAN_ASSIGN_WITHIN(
      cuts_n ? "problem.n" : "problem.k", padded.shape.*cut,
      LengthToCut(length, spec.shard_count, spec.policy, spec.alignment));
  TILEPLAN_RETURN_IF_ERROR(Within("problem", CheckProblem(padded)));
  TILEPLAN_ASSIGN_OR_RETURN(const ShardPlan plan,
                            ShardPlan::Make({.shape = {length},
                                             .mesh = {spec.shard_count},
                                             .placements = {0},
                                             .policy = spec.policy,
                                             .alignment = spec.alignment}));

  ShardedGemm gemm = {.padded_size = padded.shape.*cut};
  for (int64_t cell = 0; cell < spec.shard_count; ++cell) {
    const Shard piece = plan.ShardOf(cell);
    GemmShard shard = {piece.offsets[0], piece.sizes[0], piece.pad_widths[0]};
    TILEPLAN_RETURN_IF_ERROR(
        CheckScaleBlocks(spec.problem.format, cuts_n, shard));
    Problem local = spec.problem;
    local.shape.*cut = shard.size + shard.pad_width;
    if (local.shape.*cut > 0) {
      // Local lengths never rise, so equal ones are neighbours.
      if (gemm.local_problems.empty() ||
          gemm.local_problems.back().shape.*cut != local.shape.*cut) {
        gemm.local_problems.push_back(local);
      }
      shard.local_index = gemm.local_problems.size() - 1;
    }
    gemm.shards.push_back(shard);
  }
  if (spec.shard_count > 1) {
    gemm.collective = cuts_n ? Collective::kAllGather : Collective::kAllReduce;
    TILEPLAN_ASSIGN_OR_RETURN(gemm.collective_bytes, OutputBytes(padded));
  }
  return gemm;
}

}  // namespace tileplan
