// One program for every target. FUZZ_TARGET names an RPC or a reader, and
// FUZZ_FOLDER is where a reader's file may be written.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "server/access/credential_files.h"
#include "server/base/error.h"
#include "server/export/aiter_table.h"
#include "server/gemm/calibrated/built_in.h"
#include "server/gemm/calibrated/calibration_json.h"
#include "server/gemm/calibrated/fit/evaluate.h"
#include "server/gemm/calibrated/fit/learn.h"
#include "server/gemm/calibrated/fit/picks.h"
#include "server/gemm/models/models.h"
#include "server/hardware/device_json.h"
#include "server/hardware/probe/kfd.h"
#include "server/hardware/profiles.h"
#include "server/local/result_files.h"
#include "server/rpc/handlers/methods.h"
#include "server/shapes/shape_log.h"
#include "tests/fuzz/http_targets.h"
#include "tests/fuzz/mutator.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::fuzz {
namespace {

const std::string& Target() {
  static const auto* const kTarget =
      new std::string(std::getenv("FUZZ_TARGET"));
  return *kTarget;
}

// Null if the target is a reader.
std::unique_ptr<google::protobuf::Message> NewMessage(const std::string& method,
                                                      const char* suffix) {
  const auto* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
          absl::StrCat("tileplan.v1.", method, suffix));
  if (type == nullptr) return nullptr;
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()
          ->GetPrototype(type)
          ->New());
}

// A refusal has a reason, and a reply can be parsed.
void Ask(const std::string& method, const std::string& request) {
  static auto* const kModels = new Models;
  static const auto* const kDevices =
      new DeviceCatalog(FindProfile("mi300x").value(), {});
  const Limits limits = {.max_work_units = 1 << 21};
  WorkBudget budget(limits.max_work_units);
  Call call = {*kDevices, *kModels, limits, "", budget};
  const auto reply = std::ranges::find(AllMethods(), method, &Method::name)
                         ->answer(call, request);
  if (reply.ok() ? !NewMessage(method, "Response")->ParseFromString(*reply)
                 : ReasonOf(reply.status()).empty()) {
    std::abort();
  }
}

std::string Saved(const std::string& text, const std::string& name = "input") {
  const auto path = std::filesystem::path(std::getenv("FUZZ_FOLDER")) / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << text;
  return path;
}

void ModelConfig(const std::string& text) {
  v1::PlanModelRequest request;
  request.mutable_deployment()->set_config_json(text);
  request.mutable_deployment()->set_tensor_parallel(1 << text.size() % 4);
  request.add_token_counts(64);
  Ask("PlanModel", request.SerializeAsString());
}

// Its seeds have the digest of the config `{}`.
void DescriptionFile(const std::string& text) {
  v1::SearchLayoutsRequest search;
  v1::Deployment& deployment = *search.mutable_deployment();
  deployment.set_config_json("{}");
  deployment.set_description_json(text);
  search.set_gpu_count(4);
  Ask("SearchLayouts", search.SerializeAsString());
  v1::PlanModelRequest request;
  deployment.set_tensor_parallel(1 << text.size() % 3);
  *request.mutable_deployment() = deployment;
  request.add_token_counts(64);
  Ask("PlanModel", request.SerializeAsString());
}

// As a section of a config, and as ModelOpt's own file.
void QuantizationSection(const std::string& text) {
  const std::string start =
      R"({"model_type": "qwen3_moe", "hidden_size": 256, "intermediate_size": 512, "moe_intermediate_size": 128, "num_experts": 4, "num_experts_per_tok": 2, "mlp_only_layers": [0], "num_attention_heads": 4, "num_hidden_layers": 2, "vocab_size": 64)";
  v1::PlanModelRequest request;
  v1::Deployment& deployment = *request.mutable_deployment();
  const char* const devices[] = {"mi300x", "mi355x", "h100", "b200"};
  deployment.mutable_device()->set_name(devices[text.size() % 4]);
  deployment.set_engine(text.size() % 3 == 0 ? v1::ENGINE_SGLANG
                                             : v1::ENGINE_VLLM);
  deployment.set_config_json(
      absl::StrCat(start, R"(, "quantization_config": )", text, "}"));
  request.add_token_counts(64);
  Ask("PlanModel", request.SerializeAsString());
  deployment.set_config_json(start + "}");
  deployment.set_hf_quant_config_json(text);
  Ask("PlanModel", request.SerializeAsString());
}

void QuantizeConfig(const std::string& text) {
  v1::PlanModelRequest request;
  request.mutable_deployment()->set_config_json(
      R"({"model_type": "llama", "hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4, "num_hidden_layers": 2, "vocab_size": 64})");
  request.mutable_deployment()->set_quantize_config_json(text);
  request.add_token_counts(64);
  Ask("PlanModel", request.SerializeAsString());
}

// What is read can be written, read again, and served.
void CalibrationFile(const std::string& text) {
  const auto calibration = calibrated::ParseCalibration(text);
  if (!calibration.ok()) return;
  const auto models =
      Models::CalibratedByFile(Saved(ToJson(*calibration))).value();
  for (const calibrated::TimedProblem& timed : calibration->timed) {
    WorkBudget budget(1 << 20);
    const auto selector = models->NewSelector(timed.board.Select(timed.kernel));
    if (selector.ok())
      (*selector)->Rank(timed.problem, {.explain = true}, budget).IgnoreError();
  }
}

// Whatever `tileplan calibrate` writes, a server reads.
void MeasurementFile(const std::string& text) {
  const auto measurements = calibrated::ReadMeasurements(
      std::vector{Saved(text)}, /*with_near_best=*/true);
  if (!measurements.ok()) return;
  calibrated::ParseCalibration(
      ToJson(Learn(*measurements, calibrated::Fitting::kNone)))
      .value();
  Evaluate(*measurements, {[](int) { return calibrated::BuiltIn(); }});
  JudgePicks(*measurements, calibrated::BuiltIn(), calibrated::UsualPickRules())
      .IgnoreError();
}

void ShapeLog(const std::string& text) {
  std::istringstream input(text);
  shapes::ReadShapeLog(input, [](const LineReader&) {}).IgnoreError();
}

void ResultFile(const std::string& text) {
  const auto results = local::ReadResultFile(Saved(text));
  if (!results.ok()) return;
  v1::PlanModelRequest request;
  request.mutable_deployment()->set_config_json(
      R"({"model_type": "llama", "hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4, "num_hidden_layers": 2, "vocab_size": 64})");
  request.add_token_counts(64);
  for (const std::string& result : *results)
    request.add_runs()->set_result_json(result);
  Ask("PlanModel", request.SerializeAsString());
}

void AiterTable(const std::string& text) {
  const exports::InstalledFile files[] = {
      {"a8w8_blockscale_tuned_gemm.csv", text}};
  auto table = exports::AiterTable::Merge(exports::kPlainTable, files,
                                          *FindProfile("mi300x"));
  if (!table.ok()) return;
  const exports::KernelPoll poll(table->tuned(), 1280, 4096,
                                 /*is_preshuffled=*/true);
  if (!poll.empty()) table->Add(16, 1280, 4096, poll.Choose(16));
}

void KfdTree(const std::string& text) {
  for (const char* folder : {"nodes/1", "nodes/1/mem_banks/0",
                             "nodes/1/caches/0", "nodes/1/io_links/0"}) {
    Saved(text, absl::StrCat(folder, "/properties"));
  }
  ReadDeviceFile(Saved(ToJson(ProbeKfd(std::getenv("FUZZ_FOLDER")))))
      .IgnoreError();
}

void Run(const std::string& input) {
  static const auto* const kReaders =
      new std::map<std::string, void (*)(const std::string&)>{
          {"calibration", CalibrationFile},
          {"device",
           [](const std::string& text) {
             ReadDeviceFile(Saved(text)).IgnoreError();
           }},
          {"description", DescriptionFile},
          {"http_bytes", HttpBytes},
          {"json_routes", JsonRoute},
          {"kfd", KfdTree},
          {"quantization_section", QuantizationSection},
          {"measurements", MeasurementFile},
          {"family_config", ModelConfig},
          {"model_config", ModelConfig},
          {"quantize_config", QuantizeConfig},
          {"aiter_table", AiterTable},
          {"result_file", ResultFile},
          {"shape_log", ShapeLog},
          {"tokens", [](const std::string& text) {
             ReadTokens(Saved(text)).IgnoreError();
           }}};
  kReaders->contains(Target()) ? kReaders->at(Target())(input)
                               : Ask(Target(), input);
}

}  // namespace
}  // namespace tileplan::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tileplan::fuzz::Run(std::string(data, data + size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  const auto request =
      tileplan::fuzz::NewMessage(tileplan::fuzz::Target(), "Request");
  if (!request || random() % 8 == 0 ||
      !request->ParseFromArray(data, static_cast<int>(size))) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  tileplan::fuzz::Mutate(*request, random);
  const std::string bytes = request->SerializeAsString().substr(0, max_size);
  std::memcpy(data, bytes.data(), bytes.size());
  return bytes.size();
}
