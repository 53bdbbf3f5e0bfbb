// tileplan: flags, help and exit codes.

#include <cstdio>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "client/cli/access_flags.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/completion.h"
#include "client/cli/commands/parse.h"
#include "client/cli/integer_option.h"
#include "client/cli/model_options.h"
#include "server/flags/completion.h"
#include "server/flags/flags.h"
#include "server/rpc/build_info.h"

namespace tileplan::cli {
namespace {

constexpr int kExitRefused = 1;
constexpr int kExitUsage = 2;
constexpr int kExitUnreachable = 3;

constexpr char kFooter[] = R"(Examples:
  tileplan size deepseek-ai/DeepSeek-V3 --device h200 --input-tokens 1000 --output-tokens 300 --requests-per-second 20
  tileplan layouts Qwen3-235B-FP8/ --device mi300x --gpus 8
  tileplan select 32x1280x8192 --device mi300x
  tileplan shard 50257x8192 --mesh 8 --placements 0 --uneven-policy pad

Exit status:
  0  answered
  1  refused, does not fit, or the server is not serving
  2  the command line is wrong
  3  the server could not be reached, or is overloaded)";

constexpr char kSelectFooter[] = R"(Examples:
  tileplan select 1x1280x8192 4096x1280x8192 --device mi300x
  tileplan select 4096x7168x8192 --device mi355x --dtype fp8 --top-k 5
  tileplan select 32x8192x3584 --device mi300x --explain
  tileplan select 16384x7168x8192 --device mi300x --table --max-configs 4
  tileplan select 64x256x7168 --device mi300x --kernel triton_moe --dtype fp8 \
    --scale-block 128 --experts 256 --experts-per-token 8
  tileplan select 512x512x512 --device mi210 --tile 64x64x64 --tile 128x128x32
  tileplan select 32x8192x28672 --device mi300x --shard-count 8 --split k
  tileplan select --from hipblaslt.log --device mi300x --kernel triton)";

constexpr char kShardFooter[] = R"(Examples:
  tileplan shard 57344x8192 --mesh 8 --placements 0
  tileplan shard 8192x28672 --mesh 2x4 --placements R,1
  tileplan shard 50257x8192 --mesh 8 --placements 0 --uneven-policy pad --alignment 32)";

// Returns the two flags.
std::vector<CLI::Option*> AddUnevenFlags(CLI::App& app, UnevenFlags& flags) {
  return {app.add_option("--uneven-policy", flags.policy,
                         "For a cut that is not even: strict, chunk or pad")
              ->capture_default_str(),
          AddCount(app, "--alignment", flags.alignment,
                   "With pad, a multiple for each shard's length")};
}

CLI::App* AddSelect(CLI::App& parent, SelectFlags& flags) {
  CLI::App& app =
      *parent.add_subcommand("select", "Choose a tile for each GEMM");
  app.footer(kSelectFooter);
  CLI::Option* shapes =
      app.add_option("shapes", flags.shapes,
                     "MxNxK: tokens, a weight's outputs, and its inputs");
  CLI::Option* from =
      app.add_option(
             "--from", flags.log_path,
             "In place of shapes: a log of hipBLASLt, TunableOp or aiter, one "
             "of "
             "aiter's lists, or a CSV with m, n and k; - for standard input")
          ->type_name("FILE")
          ->excludes(shapes);
  AddDeviceFlags(app, flags.device_name, flags.device_file,
                 "to plan for, in place of the detected GPU");
  CLI::Option* top_k = AddCount(app, "--top-k", flags.top_k,
                                "Choices for each GEMM; 1 by default");
  CLI::Option* explain =
      app.add_flag("--explain", flags.explain,
                   "Show where the cycles go, and why each other tile lost");
  CLI::Option* table =
      app.add_flag("--table", flags.table,
                   "Give the pick for every M up to the shape's, as ranges")
          ->excludes(top_k, explain);
  from->excludes(top_k, explain, table);
  AddCount(app, "--max-configs", flags.max_configs,
           "The most distinct configs in a table")
      ->needs(table);

  app.option_defaults()->group("The GEMMs");
  app.add_option("--dtype,--a-dtype", flags.a_dtype,
                 "A's type, and by default B's")
      ->capture_default_str();
  app.add_option("--b-dtype", flags.b_dtype, "B's type: the weight's");
  app.add_option("--out-dtype", flags.out_dtype,
                 "By default A's, or bf16 if that is narrower");
  app.add_option("--instruction-dtype", flags.instruction_dtype,
                 "The type to multiply in; inferred by default");
  app.add_option("--layout", flags.layout, "BLAS letters; a linear layer is TN")
      ->transform(CLI::IsMember({"TN", "TT", "NN", "NT"}, CLI::ignore_case))
      ->capture_default_str();
  AddInteger<int64_t>(app, "--batch", flags.batch,
                      "Products in each GEMM; 1 by default");
  AddInteger<int32_t>(app, "--mx-block", flags.mx_block,
                      "Elements that share an MX scale");

  app.add_option("--scale-block", flags.scale_block,
                 "The weight's block that shares a scale: 128, or NxK");
  CLI::Option* experts = AddInteger<int32_t>(
      app, "--experts", flags.expert_count,
      "Experts in the layer; N is then one's width, and K the hidden size");
  experts->needs(AddInteger<int32_t>(app, "--experts-per-token",
                                     flags.experts_per_token,
                                     "Experts that a token is routed to")
                     ->needs(experts));
  AddInteger<int32_t>(app, "--local-experts", flags.local_expert_count,
                      "Experts on this device; all by default")
      ->needs(experts);
  app.add_flag("--ungated", flags.ungated, "The experts have no gate")
      ->needs(experts);

  app.option_defaults()->group("The candidates");
  app.add_option("--kernel", flags.kernel,
                 "triton, triton_moe, aiter, aiter_moe_up, aiter_moe_down, "
                 "tensile or tensile_stream_k");
  app.add_option("--cost-model", flags.cost_model,
                 "calibrated if a kernel is named, and otherwise origami");
  app.add_option("--triton-version", flags.triton_version, "3.9 by default");
  CLI::Option* tile = app.add_option("--tile", flags.tiles,
                                     "MxNxK; repeat it. By default the "
                                     "kernel's own, or 150 powers of two")
                          ->allow_extra_args(false);
  AddInteger<int32_t>(app, "--num-warps", flags.num_warps,
                      "For each --tile; by rule by default")
      ->needs(tile);
  AddInteger<int32_t>(app, "--num-stages", flags.num_stages,
                      "For each --tile; by rule by default")
      ->needs(tile);
  AddInteger<int32_t>(app, "--occupancy", flags.occupancy,
                      "Workgroups on a CU; 1 by default");
  app.add_option("--grid-strategy", flags.grid_strategy,
                 "k_split_aware by default; data_parallel for plain kernels");
  AddInteger<int32_t>(app, "--cu-limit", flags.cu_limit,
                      "CUs that the kernel may use");

  app.option_defaults()->group("Across devices");
  CLI::Option* shard_count =
      AddInteger<int32_t>(app, "--shard-count", flags.shard_count,
                          "Cut each GEMM over this many devices");
  shard_count->excludes(table, from)
      ->needs(app.add_option("--split", flags.split,
                             "n (column-parallel) or k (row-parallel)")
                  ->needs(shard_count));
  for (CLI::Option* flag : AddUnevenFlags(app, flags.uneven))
    flag->needs(shard_count);
  return &app;
}

CLI::App* AddShard(CLI::App& parent, ShardFlags& flags) {
  CLI::App& app =
      *parent.add_subcommand("shard", "Cut and pad a tensor across a mesh");
  app.footer(kShardFooter);
  app.add_option("shape", flags.shape, "The whole tensor, such as 8192x1024")
      ->required();
  app.add_option("--mesh", flags.mesh, "The grid of devices, such as 8 or 2x4")
      ->required();
  app.add_option("--placements", flags.placements,
                 "For each axis, the dim to cut, or R to replicate")
      ->required();
  app.add_option("--distribution-shape", flags.distribution_shape,
                 "The grid to spread over, if it is not the mesh");
  AddUnevenFlags(app, flags.uneven);
  return &app;
}

CLI::App* AddLearner(CLI::App& parent, const std::string& name,
                     const std::string& purpose, CommonFlags& common,
                     LearnFlags& flags) {
  CLI::App* app = parent.add_subcommand(name, purpose);
  app->add_option("data", flags.paths,
                  "Measurement files in CSV, or folders of them")
      ->required();
  app->add_flag("--json", common.json, "Print the figures as JSON");
  return app;
}

CLI::App* AddEvaluate(CLI::App& parent, CommonFlags& common,
                      LearnFlags& flags) {
  CLI::App* app =
      AddLearner(parent, "evaluate",
                 "Score the cost models against measurements", common, flags);
  app->footer(
      "Examples:\n  tileplan evaluate timings.csv\n  tileplan evaluate "
      "--cross-validate measurements/");
  app->add_flag(
      "--tables", flags.tables,
      "Also judge the plugins' tables against the engines' defaults; slow");
  app->add_flag("--cross-validate", flags.cross_validate,
                "Fit afresh on five folds that share no weight")
      ->excludes(
          app->add_option("--calibration", common.calibration,
                          "Score this file, and not the built-in calibration"));
  return app;
}

CLI::App* AddCalibrate(CLI::App& parent, CommonFlags& common,
                       LearnFlags& flags) {
  CLI::App* app =
      AddLearner(parent, "calibrate", "Turn timings into a calibration file",
                 common, flags);
  app->footer(
      "Example:\n  tileplan calibrate timings.csv --output calibration.json");
  app->add_option("-o,--output", flags.output,
                  "The file to write, in gzip if it ends in .gz")
      ->capture_default_str();
  app->add_flag("--force", flags.force,
                "Replace that file, even if timings in it are lost");
  CLI::Option* refit =
      app->add_flag("--refit", flags.refit,
                    "Also fit the constants, starting from the built-in ones");
  app->add_flag("--from-scratch", flags.from_scratch,
                "Fit every set afresh, and write only the constants")
      ->needs(refit);
  return app;
}

CLI::App* AddWeb(CLI::App& parent, CommonFlags& common, WebFlags& flags) {
  CLI::App& app = *parent.add_subcommand(
      "web", "Serve the sizing page to this machine, and print its address");
  app.footer("Example:\n  tileplan web");
  AddInteger<int32_t>(app, "--port", flags.port,
                      "7472 by default, if that is free; 0 for any");
  AddDeviceFlags(app, flags.device_name, flags.device_file,
                 "for the page to offer first");
  app.add_option("--calibration", common.calibration,
                 "A file from `tileplan calibrate`")
      ->envname("TILEPLAN_CALIBRATION");
  return &app;
}

void AddCommonFlags(CLI::App& app, CommonFlags& flags) {
  app.option_defaults()->group("Options");
  app.add_option(
         "--server", flags.server,
         app.get_name() == "health"
             ? "HOST:PORT or unix:PATH; 127.0.0.1:7470 by default"
             : "HOST:PORT or unix:PATH; without one, plan in this process")
      ->envname("TILEPLAN_SERVER");
  app.add_option("--timeout-s", flags.timeout_s,
                 "How long to wait for an answer")
      ->check(SecondsUpTo(86400))
      ->capture_default_str();
  app.add_flag("--json", flags.json, "Print the API's response as JSON");
  AddAccessFlags(app, flags.access);
  if (app.get_name() == "health") return;
  app.add_option(
         "--calibration", flags.calibration,
         "A file from `tileplan calibrate`, if planning in this process")
      ->envname("TILEPLAN_CALIBRATION");
}

int Finish(absl::Status status) {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    status.Update(absl::DataLossError("could not write to standard output"));
  }
  if (status.ok()) return 0;
  for (const absl::string_view line : absl::StrSplit(status.message(), '\n')) {
    absl::FPrintF(stderr, "tileplan: %s\n", line);
  }
  if (IsUsageError(status)) return kExitUsage;
  return IsUnanswered(status) ? kExitUnreachable : kExitRefused;
}

int Main(int argc, char** argv) {
  CLI::App app("Plans models, GEMM tiles, shards and padding for GPUs.",
               "tileplan");
  app.set_version_flag("--version", kVersion);
  app.require_subcommand(0, 1);
  CommonFlags common;
  SelectFlags select_flags;
  ShardFlags shard_flags;
  CLI::App* devices =
      app.add_subcommand("devices", "List detected GPUs and built-in profiles")
          ->footer("Example:\n  tileplan devices --json");
  CLI::App* select = AddSelect(app, select_flags);
  CLI::App* shard = AddShard(app, shard_flags);
  PlanFlags plan_flags;
  LayoutsFlags layouts_flags;
  SizeFlags size_flags;
  CLI::App* size = AddSize(app, size_flags);
  CLI::App* layouts = AddLayouts(app, layouts_flags);
  CLI::App* plan = AddPlan(app, plan_flags);
  ExportFlags export_flags;
  CLI::App* exporter = AddExport(app, export_flags);
  LearnFlags learn_flags;
  CLI::App* evaluate = AddEvaluate(app, common, learn_flags);
  CLI::App* calibrate = AddCalibrate(app, common, learn_flags);
  CLI::App* health =
      app.add_subcommand("health", "Ask a server whether it is serving")
          ->footer(
              "Example:\n  tileplan health --server unix:/run/tileplan.sock");
  WebFlags web_flags;
  CLI::App* web = AddWeb(app, common, web_flags);
  std::string shell;
  CLI::App* completion =
      app.add_subcommand("completion",
                         "Print a script that completes commands in a shell")
          ->footer(
              "Example, for ~/.bashrc:\n  eval \"$(tileplan completion "
              "bash)\"");
  completion->add_option("shell", shell, "bash or zsh")->required();
  for (CLI::App* command :
       {devices, select, shard, size, layouts, plan, exporter, health})
    AddCommonFlags(*command, common);
  app.footer(kFooter);
  if (Complete(app, {argv + 1, argv + argc}, CompletedValues())) return 0;
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (*completion) return Finish(RunCompletion(shell));
  if (*web) return Finish(RunWeb(common, web_flags));
  if (*evaluate) return Finish(RunEvaluate(common, learn_flags));
  if (*calibrate) return Finish(RunCalibrate(common, learn_flags));
  if (const absl::Status status = LoadCalibration(common); !status.ok())
    return Finish(status);
  if (*devices) return Finish(RunDevices(common));
  if (*select) return Finish(RunSelect(common, select_flags));
  if (*shard) return Finish(RunShard(common, shard_flags));
  if (*size) return Finish(RunSize(common, size_flags));
  if (*layouts) return Finish(RunLayouts(common, layouts_flags));
  if (*plan) return Finish(RunPlan(common, plan_flags));
  if (*exporter) return Finish(RunExport(common, export_flags));
  if (*health) return Finish(RunHealth(common));
  absl::FPrintF(stderr, "%s", app.help());
  return kExitUsage;
}

}  // namespace
}  // namespace tileplan::cli

int main(int argc, char** argv) { return tileplan::cli::Main(argc, argv); }
