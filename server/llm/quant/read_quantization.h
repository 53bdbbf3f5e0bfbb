// From a checkpoint's files, or a request's override, to a Quantization.

#ifndef TILEPLAN_SERVER_LLM_QUANT_READ_QUANTIZATION_H_
#define TILEPLAN_SERVER_LLM_QUANT_READ_QUANTIZATION_H_

#include "absl/status/statusor.h"
#include "server/llm/quant/quantization.h"

namespace tileplan::llm {

// `section` is a `quantization_config`, or the `quantization` of ModelOpt's own
// file. `dtype` is the type of the model's activations.
absl::StatusOr<Quantization> ReadQuantization(const ConfigReader& section,
                                              StoredType dtype,
                                              WorkBudget& budget);

// quant_config.json or quantize_config.json, which may not name their method.
absl::StatusOr<Quantization> ReadQuantizeFile(const ConfigReader& file,
                                              StoredType dtype,
                                              WorkBudget& budget);

Quantization MakeQuantization(QuantizationOverride choice, StoredType dtype,
                              bool has_experts);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_READ_QUANTIZATION_H_
