// The command line of the subcommands that take a whole model. CLI11 is slow to
// compile, so only main.cc includes this.

#ifndef TILEPLAN_CLIENT_CLI_MODEL_OPTIONS_H_
#define TILEPLAN_CLIENT_CLI_MODEL_OPTIONS_H_

#include <string>

#include "CLI/CLI.hpp"
#include "client/cli/commands/model_commands.h"
#include "client/cli/integer_option.h"
#include "server/flags/flags.h"

namespace tileplan::cli {

inline void AddModelFlags(CLI::App& app, ModelFlags& flags,
                          bool has_one_device = true) {
  app.option_defaults()->group("The deployment");
  app.add_option(
         "model", flags.model,
         "A config.json, a model's folder, or its name on the Hugging Face Hub")
      ->required();
  app.add_option("--revision", flags.revision,
                 "Of that name: a branch, a tag or a commit");
  app.add_option(
         "--description", flags.description_path,
         "From `python -m tileplan.describe`, for an unknown model type")
      ->type_name("FILE");
  if (has_one_device)
    AddDeviceFlags(app, flags.device_name, flags.device_file,
                   "to plan for, in place of the detected GPU");
  app.add_option("--engine", flags.engine, "vllm or sglang")
      ->capture_default_str();
  app.add_option("--engine-version", flags.engine_version,
                 "By default python3's, or else vLLM 0.35.0 or SGLang 1.0.1");
  AddCount(app, "--gpus-per-node", flags.gpus_per_node,
           "By default the device's");
  CLI::Option* aiter = app.add_flag("--aiter", flags.aiter,
                                    "The engine runs AMD's aiter kernels");
  app.add_flag("--no-aiter-moe", flags.no_aiter_moe, "But not for the experts")
      ->needs(aiter);
  app.add_flag("--force-triton", flags.force_triton,
               "NVIDIA: launch with the kernels that read configs");
  app.add_flag("--fuse-shared-expert", flags.fuse_shared_expert,
               "Run the shared expert as one more routed expert");
  app.add_flag("--language-model-only", flags.language_model_only,
               "vLLM: serve text alone, with no vision tower");
  CLI::Option* mtp = app.add_flag("--mtp", flags.mtp,
                                  "Load the layers for multi-token prediction");
  AddCount(app, "--draft-tokens", flags.draft_tokens,
           "What they draft in a step; by default the engine's own")
      ->needs(mtp);
  app.add_option(
      "--quantization", flags.quantization,
      "In place of the config's: none, fp8, fp8_block, mxfp4 or int4");
  app.add_option("--kv-cache-dtype", flags.kv_cache_dtype,
                 "fp8, or the model's own bf16 or fp16");
  app.add_option_function<double>(
      "--memory-utilization",
      [&flags](double share) { flags.memory_utilization = share; },
      "The engine's share of each GPU; by default its own");
  app.add_option(
      "--reserved-gib", flags.reserved_gib,
      "Of that share, what to leave for activations; by default an estimate");
  AddCount(app, "--max-sequence-tokens", flags.max_sequence_tokens,
           "The longest sequence, by default the longest that fits");
  AddCount(app, "--max-sequences", flags.max_sequences,
           "The most that one data-parallel group runs at once");
  AddCount(app, "--max-batched-tokens", flags.max_batched_tokens,
           "The most in one of its steps");
  AddCount(app, "--mxfp4-alignment", flags.mxfp4_alignment,
           "What the engine pads the sides of MXFP4 experts to");
}

inline void AddLayoutFlags(CLI::App& app, LayoutFlags& flags) {
  app.option_defaults()->group("The layout");
  AddCount(app, "--tp", flags.tensor_parallel, "Tensor-parallel size");
  AddCount(app, "--pp", flags.pipeline_parallel, "Pipeline-parallel size");
  AddCount(app, "--dp", flags.data_parallel, "Data-parallel size");
  app.add_flag("--ep", flags.expert_parallel, "Deal whole experts to ranks");
  AddCount(app, "--ep-size", flags.expert_parallel_size,
           "SGLang: parts to deal the experts into");
  app.add_flag("--dp-attention", flags.data_parallel_attention,
               "SGLang: --dp splits attention within --tp, and adds no GPUs");
  app.add_option("--layer-partition", flags.layer_partition,
                 "Layers in each stage, such as 30,31");
}

// The API would take a 0 to mean that the flag was not given.
inline CLI::Option* AddAmount(CLI::App& app, const std::string& name,
                              double& target, const std::string& help) {
  return app.add_option(name, target, help)->check([](const std::string& text) {
    double value = 0;
    return std::string(absl::SimpleAtod(text, &value) && value > 0
                           ? ""
                           : "give a number above 0");
  });
}

inline void AddWorkloadFlags(CLI::App& app, WorkloadFlags& flags,
                             bool is_sizing) {
  app.option_defaults()->group("The workload");
  const std::string usual = is_sizing ? "" : "; 1024 by default";
  AddCount(app, "--input-tokens", flags.input_tokens,
           "In a request, on average" + usual)
      ->required(is_sizing);
  AddCount(app, "--output-tokens", flags.output_tokens, "In its answer" + usual)
      ->required(is_sizing);
  if (!is_sizing)
    AddCount(app, "--concurrency", flags.concurrency,
             "Requests in flight, on all the GPUs; 64 by default");
  app.add_option("--cached-input-share", flags.cached_input_share,
                 "Of the input, what the prefix cache holds; 0 to 1");
  app.add_flag("--equal-lengths", flags.equal_lengths,
               "Every request has just these lengths");
  AddAmount(app, "--accepted-length", flags.accepted_length,
            "With --mtp: the tokens that a step yields, on average");
  CLI::Option* runs = app.add_option("--runs", flags.run_paths,
                                     "Result files of either engine's serving "
                                     "benchmark, which correct the times")
                          ->type_name("FILE");
  app.add_option("--runs-layout", flags.runs_layout,
                 "Of the runs that do not record theirs, such as tp8,EP")
      ->needs(runs);
  if (is_sizing)
    app.add_option("--runs-device", flags.runs_device,
                   "Likewise; by default the first device")
        ->needs(runs);
}

inline void AddReportFlags(CLI::App& app, bool& assumptions, PageFlags& page) {
  app.add_flag("--assumptions", assumptions,
               "What the figures take for granted");
  CLI::Option* html =
      app.add_option("--html", page.path, "Also write one self-contained page")
          ->type_name("FILE");
  app.add_flag("--force", page.force,
               "Replace a file that is not tileplan's page")
      ->needs(html);
}

inline CLI::App* AddPlan(CLI::App& parent, PlanFlags& flags) {
  CLI::App& app = *parent.add_subcommand(
      "plan",
      "Check one layout of a model, and list what a rank holds and runs");
  app.footer(R"(Examples:
  tileplan plan Qwen3-235B-FP8/ --device mi300x --tp 8 --ep --html plan.html
  tileplan plan deepseek-ai/DeepSeek-V3 --device mi300x --tp 8 --pp 2 --rank 8 --weights

A layout that is illegal or does not fit exits with status 1.)");
  AddModelFlags(app, flags.model);
  AddLayoutFlags(app, flags.layout);
  AddWorkloadFlags(app, flags.workload, /*is_sizing=*/false);
  app.option_defaults()->group("Detail");
  app.add_flag(
      "--serving", flags.view.serving,
      "Where a step's time goes, and the benchmark that would check it");
  AddInteger<int32_t>(app, "--rank", flags.rank,
                      "Whose weights and GEMMs to show; 0 by default");
  app.add_option("--tokens", flags.token_counts,
                 "Token counts to predict at, such as 1,32,8192");
  app.add_flag("--weights", flags.view.weights,
               "Each weight's shape, split, type, bytes and padding");
  app.add_flag("--kernels", flags.view.kernels,
               "Each GEMM's picks, and how a config reaches it");
  app.add_flag("--memory", flags.view.memory,
               "What each rank's memory goes to");
  AddReportFlags(app, flags.view.assumptions, flags.page);
  return &app;
}

inline CLI::App* AddLayouts(CLI::App& parent, LayoutsFlags& flags) {
  CLI::App& app = *parent.add_subcommand(
      "layouts", "List the legal layouts of a model, best first");
  app.footer(R"(Examples:
  tileplan layouts Qwen3-235B-FP8/ --device mi300x --gpus 8
  tileplan layouts config.json --device h100 --max-sequence-tokens 32768

If no layout is legal and fits, it exits with status 1.)");
  AddModelFlags(app, flags.model);
  AddWorkloadFlags(app, flags.workload, /*is_sizing=*/false);
  app.option_defaults()->group("The search");
  AddCount(app, "--gpus", flags.gpu_count, "By default, the fewest that fit");
  app.add_option(
         "--order", flags.order,
         "throughput, decode_time, prefill_time, kv_capacity or communication")
      ->capture_default_str();
  AddCount(app, "--decode-tokens", flags.decode_token_count,
           "In a step of the whole deployment; by default the concurrency");
  AddCount(app, "--prefill-tokens", flags.prefill_token_count,
           "Likewise; 4096 by default");
  app.option_defaults()->group("Detail");
  app.add_flag(
      "--all", flags.view.all,
      "Every layout and every node's command, and not only the first few");
  AddReportFlags(app, flags.view.assumptions, flags.page);
  return &app;
}

inline CLI::App* AddSize(CLI::App& parent, SizeFlags& flags) {
  CLI::App& app = *parent.add_subcommand(
      "size", "Find the GPUs that a model needs for a load, cheapest first");
  app.footer(R"(Examples:
  tileplan size deepseek-ai/DeepSeek-V3 --device mi300x=2.0 --device h200=3.0 --aiter \
      --input-tokens 4000 --output-tokens 500 --requests-per-second 30 --ttft-ms 2000 --tpot-ms 50
  tileplan size Qwen/Qwen3-32B --device h100 --gpus 8 --input-tokens 1000 --output-tokens 300 --runs runs.jsonl
If nothing keeps the limits, it exits with status 1.)");
  app.option_defaults()->group("The GPUs");
  app.add_option("--device", flags.devices,
                 "A device, with the price of one GPU for an hour; repeat it. "
                 "By default, the detected GPU")
      ->type_name("NAME[=PRICE]")
      ->allow_extra_args(false);
  app.add_option("--device-file", flags.device_files,
                 "Likewise, from a JSON file")
      ->type_name("FILE[=PRICE]")
      ->allow_extra_args(false);
  CLI::App* load = app.add_option_group("The load");
  CLI::Option* rate = AddAmount(*load, "--requests-per-second",
                                flags.requests_per_second, "To carry");
  AddCount(*load, "--gpus", flags.gpu_count, "On hand, of each device");
  load->require_option(1);
  app.option_defaults()->group("The limits");
  AddAmount(app, "--ttft-ms", flags.first_token_ms,
            "On the mean time to first token");
  AddAmount(app, "--tpot-ms", flags.token_ms,
            "On the mean time per output token after it");
  AddWorkloadFlags(app, flags.workload, /*is_sizing=*/true);
  AddModelFlags(app, flags.model, /*has_one_device=*/false);
  app.add_flag("--separate-prefill", flags.separate_prefill,
               "Also consider separate servers for prefill and decode")
      ->needs(rate);
  app.option_defaults()->group("Detail");
  app.add_flag("--all", flags.view.all,
               "Every choice and its commands, and not only the first few");
  AddReportFlags(app, flags.view.assumptions, flags.page);
  return &app;
}

inline CLI::App* AddExport(CLI::App& parent, ExportFlags& flags) {
  CLI::App& app = *parent.add_subcommand(
      "export", "Write a model's picks as the files that vLLM and SGLang read");
  app.footer(R"(Examples:
  tileplan export Qwen3-235B-FP8/ --device mi355x --tp 8 --ep --output configs
  tileplan export deepseek-ai/DeepSeek-V3 --device mi300x --tp 8 --engine sglang --aiter)");
  AddModelFlags(app, flags.model);
  AddLayoutFlags(app, flags.layout);
  app.option_defaults()->group("The files");
  app.add_option("-o,--output", flags.output,
                 "The folder; keep one for each deployment")
      ->capture_default_str();
  app.add_flag("--force", flags.force,
               "Replace files that are not this model's, and export weights "
               "that do not fit");
  app.add_option(
         "--device-name", flags.device_names,
         "As the engine spells it; repeat it. By default, every known spelling")
      ->allow_extra_args(false);
  app.add_option("--triton-version", flags.triton_version,
                 "The engine's; 3.9.0 by default");
  AddCount(app, "--max-configs", flags.max_configs,
           "Distinct configs in a file; 8 by default");
  app.add_option("--aiter-configs", flags.aiter_configs,
                 "aiter's configs folder, whose tables are filled in; by "
                 "default python3's. It implies --aiter")
      ->check(CLI::ExistingDirectory);
  app.add_option("--engine-dir", flags.engine_dir,
                 "The engine's package, whose measured files are kept; by "
                 "default python3's")
      ->check(CLI::ExistingDirectory)
      ->excludes(
          app.add_flag("--ignore-shipped", flags.ignore_shipped,
                       "Predict even where the engine has a measured file"));
  return &app;
}

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_MODEL_OPTIONS_H_
