// Where a plan's memory goes, for both the terminal and the page.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_MEMORY_TEXT_H_
#define TILEPLAN_CLIENT_CLI_RENDER_MEMORY_TEXT_H_

#include <string>

#include "client/cli/render/model_text.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::cli {

// A row for each group of ranks.
Cells MemoryCells(const v1::ModelMemory& memory);

// A row for each part of the tightest rank's memory.
Cells MemoryPartCells(const v1::ModelMemory& memory);

// The limits that the engine will run with. Empty if they are unknown.
std::string LimitsSentence(const v1::ModelMemory& memory);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_MEMORY_TEXT_H_
