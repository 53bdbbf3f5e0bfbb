#ifndef TILEPLAN_SERVER_LLM_ENGINE_VLLM_VLLM_H_
#define TILEPLAN_SERVER_LLM_ENGINE_VLLM_VLLM_H_

#include <cstdint>
#include <span>

#include "server/llm/engine/rules.h"

namespace tileplan::llm {

// From the oldest to the newest.
std::span<const EngineRules> VllmReleases();

// The release that plans are made for, unless the user names another.
const EngineRules& Vllm();

// Whether these MXFP4 experts run on OpenAI's Triton kernel, on NVIDIA's GPUs.
bool RunsOnOpenAiKernel(const Ranks& ranks, const Format& format);

// Whether the launch must keep the experts off the kernel that vLLM would pick.
bool MustNameMarlin(const Ranks& ranks);

// Each file of this folder fills in its part of the rules.
void AddVllmBackendRules(EngineRules& rules);
void AddVllmMicroscalingRules(EngineRules& rules);
void AddVllmLaunchRules(EngineRules& rules);
void AddVllmMemoryRules(EngineRules& rules);
void AddVllmServingRules(EngineRules& rules);
void AddVllmSupportRules(EngineRules& rules);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_VLLM_VLLM_H_
