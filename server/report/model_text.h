// A model's plan in words and cells, for both the terminal and the page.

#ifndef TILEPLAN_SERVER_REPORT_MODEL_TEXT_H_
#define TILEPLAN_SERVER_REPORT_MODEL_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "server/llm/engine/rules.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::report {

// What the user asked about.
struct Subject {
  std::string model;  // As typed.
  const llm::EngineRules& engine;
  std::string version;  // The engine's, if it is known.
  int32_t rank = 0;
};

// Headings are as Table takes them.
struct Cells {
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
};

// Quoted, if a shell would make more of it.
std::string ShellWord(const std::string& word);
// As an engine takes it: a folder or a name, and never a config alone.
std::string ModelWord(const Subject& subject);

// "1,048,576".
std::string WithCommas(int64_t count);
// "3 layouts".
std::string Counted(int64_t count, const std::string& noun);
// "tp 16, pp 2, EP".
std::string LayoutText(const v1::ParallelLayout& layout);
// "0-7, 16-23".
std::string RanksText(const v1::RankMemory& group);
// "1280x8192", or "16 x 512x128" for a batch or for experts.
std::string ShapeText(const v1::Problem& problem);
std::string BackendText(v1::GemmBackend backend);

// "llama, 70.6B parameters, under vLLM".
std::string Heading(const Subject& subject, const v1::ModelSummary& model);

// The same, and then "on 8 x mi300x".
std::string Heading(const Subject& subject, const v1::ModelSummary& model,
                    const v1::Device& device, int32_t gpu_count);
// Whether the layout is legal and fits, in a sentence or two.
std::vector<std::string> Verdict(const v1::PlanModelResponse& plan);
// A command is shown only if it may.
inline bool MayStart(const v1::ModelMemory& memory) {
  return memory.fits() || !memory.has_fits();
}
// Ready for a shell: one command, or one for each node under a comment.
std::vector<std::string> CommandLines(const Subject& subject,
                                      const v1::Launch& launch);

Cells WeightCells(const v1::PlanModelResponse& plan);
Cells LayoutCells(const v1::SearchLayoutsResponse& search);
// What the columns of LayoutCells mean.
std::string LayoutLegend(const v1::SearchLayoutsResponse& search);

struct Rejection {
  std::string layouts;
  std::vector<std::string> reasons;
};

// A broken rule that no layout would mend, or null.
const v1::Violation* FirstBeyondLayout(const v1::SearchLayoutsResponse& search);

// Layouts that fail for the same reasons are told together.
std::vector<Rejection> Rejections(const v1::SearchLayoutsResponse& search);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_MODEL_TEXT_H_
