// The ways in which checkpoints describe their quantisation. Each has one
// reader.

#ifndef TILEPLAN_SERVER_LLM_QUANT_DIALECTS_DIALECTS_H_
#define TILEPLAN_SERVER_LLM_QUANT_DIALECTS_DIALECTS_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/llm/quant/quantization.h"

namespace tileplan::llm {

// `dtype` is the type of the model's activations. A bad value is recorded in
// `section`, and the caller reads the lists of ignored modules.
using DialectReader = absl::Status(const ConfigReader& section,
                                   StoredType dtype, Quantization& out,
                                   WorkBudget& budget);

DialectReader ReadAwq, ReadCompressedTensors, ReadFbgemmFp8, ReadFp8, ReadGptq,
    ReadModelOpt, ReadMxfp4, ReadMxfp8, ReadQuark;

// Older files of these two have another name, or none.
bool IsCompressedTensors(const ConfigReader& section);
bool IsModelOpt(const ConfigReader& section);

struct Dialect {
  absl::string_view method;  // Its `quant_method`.
  DialectReader* read;
  bool (*recognises)(const ConfigReader& section) = nullptr;
};

// The first that fits is taken.
inline constexpr Dialect kDialects[] = {
    {"fp8", ReadFp8},
    {"fbgemm_fp8", ReadFbgemmFp8},
    {"mxfp4", ReadMxfp4},
    {"mxfp8", ReadMxfp8},
    {"quark", ReadQuark},
    {"awq", ReadAwq},
    {"gptq", ReadGptq},
    {"compressed-tensors", ReadCompressedTensors, IsCompressedTensors},
    {"modelopt", ReadModelOpt, IsModelOpt},
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_DIALECTS_DIALECTS_H_
