#include "server/llm/timing/fit/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "server/base/arithmetic.h"
#include "server/llm/timing/correction.h"
#include "server/llm/timing/serving.h"

namespace tileplan::llm::fit {
namespace {

using JudgedRuns = std::vector<Judged>;

double Quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  const double place = share * Real(std::ssize(values) - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(values[below],
                   values[std::min(below + 1, values.size() - 1)],
                   place - std::floor(place));
}

std::string ErrorText(const std::vector<double>& errors) {
  if (errors.empty()) return "-";
  return absl::StrFormat("%.1f / %.1f", 100 * Quantile(errors, 0.5),
                         100 * Quantile(errors, 0.9));
}

struct Errors {
  explicit Errors(const JudgedRuns& runs) {
    const auto add = [](std::vector<double>& errors, double predicted,
                        double measured) {
      if (measured > 0) errors.push_back(std::abs(predicted / measured - 1));
    };
    for (const auto& [run, predicted] : runs) {
      add(throughput, predicted.TokensPerSecond(), run->tokens_per_second);
      if (!run->has_budget) continue;
      add(token, predicted.token_ms, run->token_ms);
      add(first_token, predicted.first_token_ms, run->first_token_ms);
    }
  }

  std::vector<double> token;
  std::vector<double> throughput;
  std::vector<double> first_token;
};

std::map<std::string, JudgedRuns> GroupedBy(const JudgedRuns& runs,
                                            std::string Run::*key) {
  std::map<std::string, JudgedRuns> groups;
  for (const Judged& each : runs) groups[each.run->*key].push_back(each);
  return groups;
}

void PrintGroups(const JudgedRuns& runs, std::string Run::*key,
                 const std::string& suffix = "") {
  for (const auto& [name, group] : GroupedBy(runs, key)) {
    const Errors errors(group);
    absl::PrintF("%-28s %5d %14s %14s %14s\n", name + suffix, group.size(),
                 ErrorText(errors.token), ErrorText(errors.throughput),
                 ErrorText(errors.first_token));
  }
}

// In each series, the runs at these quantiles of concurrency are the user's.
// Gives the others, corrected.
JudgedRuns AfterOwnRuns(JudgedRuns runs,
                        std::initializer_list<double> quantiles) {
  std::erase_if(runs, [](const Judged& each) {
    return each.run->first_token_ms == 0 || each.run->token_ms == 0;
  });
  JudgedRuns others;
  for (auto& [name, series] : GroupedBy(runs, &Run::series)) {
    std::ranges::stable_sort(series, {}, [](const Judged& each) {
      const Workload& workload = each.run->workload;
      return std::tuple(workload.concurrency, workload.input_tokens,
                        workload.output_tokens, each.run->tensor_parallel);
    });
    Correction correction;
    for (const double quantile : quantiles) {
      Judged& own =
          series[static_cast<size_t>(quantile * Real(std::ssize(series)))];
      if (own.run == nullptr) continue;
      correction.AddRun(own.run->gpu_count, own.predicted,
                        own.run->first_token_ms, own.run->token_ms);
      own.run = nullptr;
    }
    for (Judged& each : series) {
      if (each.run == nullptr) continue;
      correction.Apply(each.run->gpu_count, each.predicted);
      others.push_back(each);
    }
  }
  return others;
}

// Among layouts that were measured at one load for each GPU, what taking the
// best by `score` loses.
void PrintLayoutLoss(const std::string& label, const JudgedRuns& runs,
                     double (*score)(const Judged&)) {
  std::map<std::tuple<std::string, int64_t, int64_t, double>, JudgedRuns>
      choices;
  for (const Judged& each : runs) {
    const Run& run = *each.run;
    if (run.tokens_per_second == 0) continue;
    choices[{run.series, run.workload.input_tokens, run.workload.output_tokens,
             Real(run.workload.concurrency) / Real(run.gpu_count)}]
        .push_back(each);
  }
  const auto measured = [](const Judged& each) {
    return each.run->tokens_per_second / Real(each.run->gpu_count);
  };
  double count = 0;
  double best_count = 0;
  double total_loss = 0;
  for (const auto& [key, layouts] : choices) {
    if (layouts.size() < 2) continue;
    const double loss =
        1 - measured(std::ranges::max(layouts, {}, score)) /
                measured(std::ranges::max(layouts, {}, measured));
    ++count;
    if (loss == 0) ++best_count;
    total_loss += loss;
  }
  if (count > 0)
    absl::PrintF(
        "%s is the best in %.0f%% of %.0f choices, and loses %.1f%% on "
        "average.\n",
        label, 100 * best_count / count, count, 100 * total_loss / count);
}

}  // namespace

double MedianTokenError(const JudgedRuns& runs, const std::string& vendor) {
  return Quantile(Errors(GroupedBy(runs, &Run::vendor)[vendor]).token, 0.5);
}

void PrintKernelErrors(const KernelTables& tables,
                       const ServingConstantSets& sets) {
  constexpr const char* kNames[] = {"GEMMs", "experts", "attention",
                                    "all-reduce"};
  absl::PrintF(
      "Errors are in percent, as median / 90th percentile.\n\nSingle kernels, "
      "as fitted\n");
  for (size_t kind = 0; kind < tables.size(); ++kind) {
    std::vector<double> errors;
    for (const KernelTime& row : tables[kind]) {
      GpuSpeeds gpu = row.gpu;
      gpu.fit = &sets[row.set];
      errors.push_back(std::abs(row.predict(gpu) / row.time_us - 1));
    }
    absl::PrintF("%-28s %5d %14s\n", kNames[kind], errors.size(),
                 ErrorText(errors));
  }
}

void PrintRunErrors(const std::string& title, const JudgedRuns& runs) {
  if (runs.empty()) return;
  absl::PrintF("\n%-28s %5s %14s %14s %14s\n", title, "runs", "TPOT",
               "throughput", "TTFT");
  for (const auto key : {&Run::vendor, &Run::device, &Run::family})
    PrintGroups(runs, key);
  PrintGroups(AfterOwnRuns(runs, {0.5}), &Run::vendor, ", after one run");
  PrintGroups(AfterOwnRuns(runs, {0.1, 0.5, 0.9}), &Run::vendor,
              ", after three");
  for (const auto& [vendor, group] : GroupedBy(runs, &Run::vendor)) {
    PrintLayoutLoss(
        vendor + ": the predicted layout", group, [](const Judged& each) {
          return each.predicted.TokensPerSecond() / Real(each.run->gpu_count) /
                 DoubtOf(each.run->work);
        });
    PrintLayoutLoss(vendor + ": the widest tp", group, [](const Judged& each) {
      return Real(each.run->tensor_parallel);
    });
  }
}

std::string ToCsv(const JudgedRuns& runs) {
  std::string text =
      "series,layout,input_tokens,output_tokens,concurrency,running,ttft_ms,"
      "predicted_ttft_ms,tpot_ms,predicted_tpot_ms,tokens_per_s,predicted_"
      "tokens_per_s\n";
  // The space keeps a spreadsheet from taking a cell for a formula.
  const auto quoted = [](const std::string& cell) {
    return absl::StrCat("\" ", absl::StrReplaceAll(cell, {{"\"", "\"\""}}),
                        "\"");
  };
  for (const auto& [run, predicted] : runs) {
    absl::StrAppendFormat(
        &text, "%s,%s,%d,%d,%d,%d,%g,%g,%g,%g,%g,%g\n", quoted(run->series),
        quoted(run->layout), run->workload.input_tokens,
        run->workload.output_tokens, run->workload.concurrency,
        predicted.running_requests, run->first_token_ms,
        predicted.first_token_ms, run->token_ms, predicted.token_ms,
        run->tokens_per_second, predicted.TokensPerSecond());
  }
  return text;
}

}  // namespace tileplan::llm::fit
