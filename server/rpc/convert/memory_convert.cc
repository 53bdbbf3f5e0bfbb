#include "server/rpc/convert/memory_convert.h"

#include <algorithm>
#include <cstdint>

namespace tileplan {
namespace {

// The counts in these are bounded well within 32 bits.
void ToProto(const llm::RankMemory& group, v1::RankMemory& out) {
  for (const int64_t rank : group.ranks)
    out.add_ranks(static_cast<int32_t>(rank));
  out.set_stage(static_cast<int32_t>(group.stage_index));
  out.set_first_layer(static_cast<int32_t>(group.stage.first_layer));
  out.set_layer_count(static_cast<int32_t>(group.stage.layer_count));
  out.set_expert_count(static_cast<int32_t>(group.expert_count));
  out.set_weight_bytes(group.WeightBytes());
  out.set_padding_bytes(group.padding_bytes);
  out.set_tower_bytes(group.tower_bytes);
  out.set_buffer_bytes(group.buffer_bytes);
  out.set_kv_bytes_per_token(group.kv_bytes_per_token);
  out.set_state_bytes_per_sequence(group.state_bytes_per_sequence);
  if (group.free_bytes) out.set_free_bytes(*group.free_bytes);
  if (group.kv_token_count) out.set_kv_token_count(*group.kv_token_count);
}

void ToProto(const llm::Division& division, v1::ModelMemory& out) {
  const llm::Capacity& capacity = division.capacity;
  out.set_memory_utilization(division.share);
  out.set_usable_bytes(division.usable_bytes);
  out.set_reserved_bytes(division.reserved_bytes);
  out.set_kv_cache_bytes(std::max<int64_t>(division.cache_bytes, 0));
  out.set_max_sequences(static_cast<int32_t>(capacity.sequence_count));
  if (capacity.token_count) {
    out.set_kv_token_count(*capacity.token_count);
    out.set_max_concurrency(capacity.concurrency);
  }
  if (capacity.window_token_count)
    out.set_window_kv_token_count(*capacity.window_token_count);
  if (capacity.state_slot_count)
    out.set_state_slot_count(*capacity.state_slot_count);
}

}  // namespace

void AddMemoryParts(const llm::Memory& memory, const Device& device,
                    google::protobuf::RepeatedPtrField<v1::MemoryPart>& out) {
  if (!memory.division) return;
  const llm::Division& division = *memory.division;
  const llm::RankMemory& fullest = *std::ranges::max_element(
      memory.rank_groups, {}, &llm::RankMemory::WeightBytes);
  const auto add = [&](const char* name, int64_t bytes) {
    if (bytes <= 0) return;
    v1::MemoryPart& part = *out.Add();
    part.set_name(name);
    part.set_bytes(bytes);
  };
  const llm::Overhead& reserve = division.reserve;
  add("weights", fullest.parameter_bytes);
  add("tower", fullest.tower_bytes);
  add("buffers", fullest.buffer_bytes);
  add("libraries", reserve.library_bytes);
  add("activations", reserve.activation_bytes);
  add("workspaces", reserve.workspace_bytes);
  add("graphs", reserve.graph_bytes);
  add("headroom", reserve.headroom_bytes);
  add("reserved", division.reserved_bytes - reserve.Total());
  add("cache", division.cache_bytes);
  add("outside", device.figures.memory_bytes - division.usable_bytes -
                     division.reserved_bytes);
}

void ToProto(const llm::Memory& memory, const Device& device,
             v1::ModelMemory& out) {
  if (memory.fits) out.set_fits(*memory.fits);
  out.set_weight_bytes(memory.weight_bytes);
  out.set_max_sequence_tokens(memory.settings.sequence_tokens);
  out.set_max_batched_tokens(memory.limits.batched_tokens);
  for (const llm::RankMemory& group : memory.rank_groups) {
    ToProto(group, *out.add_rank_groups());
  }
  if (memory.division) ToProto(*memory.division, out);
  AddMemoryParts(memory, device, *out.mutable_parts());
}

}  // namespace tileplan
