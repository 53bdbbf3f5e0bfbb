// Where a plan's memory goes, for both the terminal and the page.

#ifndef TILEPLAN_SERVER_REPORT_MEMORY_TEXT_H_
#define TILEPLAN_SERVER_REPORT_MEMORY_TEXT_H_

#include <string>

#include "server/report/model_text.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::report {

// A row for each group of ranks.
Cells MemoryCells(const v1::ModelMemory& memory);

// A row for each part of the tightest rank's memory.
Cells MemoryPartCells(
    const google::protobuf::RepeatedPtrField<v1::MemoryPart>& parts);

// The limits that the engine will run with. Empty if they are unknown.
std::string LimitsSentence(const v1::ModelMemory& memory);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_MEMORY_TEXT_H_
