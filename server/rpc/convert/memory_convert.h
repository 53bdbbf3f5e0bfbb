#ifndef TILEPLAN_SERVER_RPC_CONVERT_MEMORY_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_MEMORY_CONVERT_H_

#include "server/hardware/device.h"
#include "server/llm/placement/memory.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan {

// Of the rank with the most weights. None if the device's memory is unknown.
void AddMemoryParts(const llm::Memory& memory, const Device& device,
                    google::protobuf::RepeatedPtrField<v1::MemoryPart>& out);

void ToProto(const llm::Memory& memory, const Device& device,
             v1::ModelMemory& out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_MEMORY_CONVERT_H_
