#include "server/export/record.h"

#include <cmath>

#include "nlohmann/json.hpp"
#include "server/base/digest.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/engine/ranks.h"

namespace tileplan::exports {
namespace {

using Record = nlohmann::ordered_json;

std::string RecordText(const Record& record) {
  return record.dump(2, ' ', false, Record::error_handler_t::replace) + "\n";
}

// A file's name leaves out much of this, and timing the file needs it all. The
// keys are those of the API's Problem.
Record Describe(const Problem& problem) {
  const auto& [shape, format, experts] = problem;
  return {{"n", shape.n},
          {"k", shape.k},
          {"a_dtype", std::string(DataTypeName(format.a.type))},
          {"b_dtype", std::string(DataTypeName(format.b.type))},
          {"scale_block_n", format.scale_block_n},
          {"scale_block_k", format.scale_block_k},
          {"expert_count", experts.count},
          {"experts_per_token", experts.per_token},
          {"local_expert_count", experts.Local()},
          {"ungated", experts.ungated}};
}

Record Describe(const File& file) {
  if (file.kind == FileKind::kAiterList)
    return {{"source", "the model's shapes"}};
  if (file.kind == FileKind::kAiterTable)
    return {{"source", "aiter's rows, and then predicted ones"},
            {"predicted_rows", file.predicted_row_count}};
  return {{"source", "predicted"},
          {"cost_model",
           file.basis.model == ModelName::kOrigami ? "origami" : "calibrated"},
          {"constants", std::string(file.basis.constants)},
          {"predicted_loss", std::round(file.predicted_loss * 1e4) / 1e4},
          {"problem", Describe(file.problem)}};
}

}  // namespace

File MakeRecord(const llm::Model& model, const llm::Deployment& deployment,
                const ExportOptions& options, const Export& made,
                const Provenance& provenance) {
  Record record = {
      {"note",
       "tileplan predicted these configs with a cost model. They were not "
       "tuned on a GPU."},
      {"tileplan_version", std::string(provenance.version)},
      {"fingerprint", std::string(provenance.fingerprint)},
      {"model_type", model.type},
      {"config_sha256", Sha256(provenance.config_json)},
      {"model_sha256",
       Sha256(llm::ConfigReader("", provenance.config_json).Canonical())},
      {"engine", std::string(deployment.engine->package)},
      {"layout", ToString(deployment.layout)},
      {"aiter", llm::Ranks(model, deployment).aiter},
      {"device", deployment.device.name},
      {"cu_count", deployment.device.figures.cu_count},
      {"max_configs", options.max_configs},
      {"files", Record::object()}};
  if (!options.triton_version.empty())
    record["triton_version"] = options.triton_version.substr(0, 64);
  for (const File& file : made.files)
    record["files"][file.path] = Describe(file);
  return {"tileplan-export.json", RecordText(record), FileKind::kRecord};
}

}  // namespace tileplan::exports
