#include "server/llm/engine/execution.h"

#include "server/hardware/architecture.h"

namespace tileplan::llm {

Format LoadedFormat(const Ranks& ranks, const Matrix& matrix) {
  if (matrix.built) return matrix.format;
  if (matrix.format.weight == StoredType::kFp32 &&
      ranks.deployment.Platform().narrow_router.Has(ranks.model)) {
    return Unquantized(ranks.model.dtype);
  }
  const auto loaded_format = ranks.engine.weights.loaded_format;
  return loaded_format != nullptr ? loaded_format(ranks, matrix)
                                  : matrix.format;
}

Execution ExecutionOf(const Ranks& ranks, const Matrix& matrix) {
  if (matrix.built) return matrix.built->execution;
  const Format format = LoadedFormat(ranks, matrix);
  if (format.scaling == Scaling::kNone)
    return matrix.format.scaling == Scaling::kNone ? Execution::kNative
                                                   : Execution::kWidened;
  if (IsMicroscaled(format))
    return ranks.engine.weights.mx_execution(ranks, format,
                                             IsRouted(matrix.role));
  if (ranks.arch == Arch::kSm89 && format.scaling == Scaling::kBlock &&
      !IsRouted(matrix.role) &&
      ranks.deployment.Platform().prefers_marlin_to_triton &&
      !ranks.deployment.force_triton)
    return Execution::kWeightOnly;
  const bool lacks_instructions =
      format.activation == StoredType::kFp8 && !InfoOf(ranks.arch).has_fp8;
  return lacks_instructions || IsWeightOnly(format) ? Execution::kWeightOnly
                                                    : Execution::kNative;
}

}  // namespace tileplan::llm
