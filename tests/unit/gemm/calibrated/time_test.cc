// The calibrated model's times: reference vectors, and the laws that they keep.

#include "server/gemm/calibrated/time.h"

#include <cmath>

#include "absl/strings/str_replace.h"
#include "server/gemm/calibrated/built_in.h"
#include "server/gemm/calibrated/calibration_json.h"
#include "server/gemm/kernels/menu/menu.h"
#include "server/hardware/profiles.h"
#include "tests/support/property.h"
#include "tests/support/vectors.h"

namespace tileplan::calibrated {
namespace {

using testing::Between;
using testing::OneOf;

kernels::Target TargetOf(const std::string& profile, Kernel kernel) {
  const Device device = FindProfile(profile).value();
  return kernels::Target(Selection{
      .device = device, .cu_limit = device.figures.cu_count, .kernel = kernel});
}

const ConstantSets::value_type& SetFor(const kernels::Target& target,
                                       const Problem& problem) {
  return FindConstants(BuiltIn().constants,
                       Lineage(target.arch, target.kernel, problem.format));
}

TEST(CalibratedTimeTest, MatchesEveryVector) {
  const std::vector<testing::Row> rows =
      testing::ReadVectors("vectors.csv", "calibration");
  ASSERT_EQ(rows.size(), 600);
  const Calibration used = Merged(
      BuiltIn(),
      ReadCalibration(testing::DataPath("calibration/vector_constants.json"))
          .value());
  for (const testing::Row& row : rows) {
    SCOPED_TRACE(row.label);
    const std::string kernel =
        absl::StrReplaceAll(row.Text("kernel"), {{"streamk", "stream_k"}});
    const kernels::Target target =
        TargetOf(row.Text("profile"), ParseKernel(kernel).value());
    const std::string& layout = row.Text("layout");
    const Problem problem = {
        .shape = {row.Int("m"), row.Int("n"), row.Int("k"), row.Int("batch")},
        .format = {.a = {row.Type("dtype_a"),
                         layout.starts_with("mk") ? Major::kK : Major::kMn},
                   .b = {row.Type("dtype_b"),
                         layout.ends_with("nk") ? Major::kK : Major::kMn},
                   .out_type = row.Type("dtype_out"),
                   .scale_block_k = row.Int("scale_block")},
        .experts = {row.Int("experts"), row.Int("topk")}};
    const KernelConfig config = {
        .tile = {row.Int("block_m"), row.Int("block_n"), row.Int("block_k")},
        .num_warps = row.Int32("num_warps"),
        .num_stages = row.Int32("num_stages"),
        .split_k = row.Int32("split_k")};
    const auto& [name, set] = FindConstants(
        used.constants, Lineage(target.arch, target.kernel, problem.format));
    EXPECT_EQ(name, row.Text("constants"));
    EXPECT_NEAR(
        PredictUs(target, problem, config, set.values) / row.Double("time_us"),
        1, 1e-6);
  }
}

// A layer of aligned sizes, and one config of its kernel's own space.
struct Layer {
  static Layer Draw() {
    const bool has_experts = OneOf({false, true});
    const kernels::Target target =
        TargetOf(OneOf({"mi300x", "mi355x", "h100"}),
                 has_experts ? Kernel::kTritonMoe : Kernel::kTriton);
    const DataType type = OneOf({DataType::kBf16, DataType::kF8});
    Problem problem = {
        .shape = {Between(1, 1 << Between(1, 16)), 128 * Between(1, 128),
                  128 * Between(1, 128)},
        .format = {
            .a = {type},
            .b = {type},
            .scale_block_k = type == DataType::kF8 ? OneOf({0, 128}) : 0}};
    if (has_experts) {
      problem.experts = {.count = 8 << Between(0, 5),
                         .per_token = Between(1, 8),
                         .ungated = OneOf({false, true})};
      problem.experts.local_count = problem.experts.count / OneOf({1, 1, 8});
    }
    const kernels::Menu menu(target, problem.format, std::nullopt);
    return {target, problem,
            menu.offered[Between(0, std::ssize(menu.offered) - 1)].config};
  }

  double TimeUs() const {
    return PredictUs(target, problem, config,
                     SetFor(target, problem).second.values);
  }

  kernels::Target target;
  Problem problem;
  KernelConfig config;
};

TEST(CalibratedTimeTest, IsNeverBelowTheRoofline) {
  testing::CheckProperty(1000, [] {
    const Layer layer = Layer::Draw();
    const auto& [shape, format, experts] = layer.problem;
    double rows = Real(shape.m);
    double weights = 1;
    double elements = Real(shape.n * shape.k);
    if (experts.count > 0) {
      const double share = Real(experts.per_token) / Real(experts.count);
      weights = Real(experts.Local()) * (1 - std::pow(1 - share, rows));
      rows *= share * Real(experts.Local());
      elements *= experts.ungated ? 2 : 3;
    }
    const kernels::Target& target = layer.target;
    const int64_t flops_per_us =
        (Bits(format.a.type) == 16 ? target.rates.at_16_bits
                                   : target.rates.at_8_bits) *
        target.cu_count * target.core_mhz;
    RC_ASSERT(layer.TimeUs() >= 2 * rows * elements / Real(flops_per_us));
    RC_ASSERT(layer.TimeUs() >= weights * elements * Bytes(format.b.type) /
                                    (1000 * Real(target.memory_gb_per_s)));
  });
}

TEST(CalibratedTimeTest, NeverFallsAsAnAlignedSizeGrows) {
  testing::CheckProperty(2000, [] {
    const Layer smaller = Layer::Draw();
    Layer larger = smaller;
    const auto size = OneOf({&GemmShape::m, &GemmShape::n, &GemmShape::k});
    const bool is_m = size == &GemmShape::m;
    larger.problem.shape.*size +=
        (is_m ? 1 : 128) * Between(1, 1 << Between(0, 7));
    // vLLM gives each of a few tokens a block of its own, and sorts more tokens
    // into fewer blocks.
    const auto is_sorted = [](const Problem& problem) {
      return 4 * problem.shape.m * problem.experts.per_token >
             problem.experts.count;
    };
    RC_PRE(is_sorted(smaller.problem) == is_sorted(larger.problem));
    RC_ASSERT(larger.TimeUs() >= smaller.TimeUs());
  });
}

TEST(RoutingTest, RowBlocksAreTheBinomialExpectation) {
  testing::CheckProperty(300, [] {
    const int64_t m = Between(1, 1 << Between(1, 13));
    Experts experts = {.count = 16 * Between(1, 24),
                       .per_token = Between(1, 15)};
    experts.local_count = experts.count / OneOf({1, 4});
    const int64_t block_m = OneOf({1, 16, 48, 256});
    const double p = Real(experts.per_token) / Real(experts.count);
    double blocks = 0;
    for (int64_t x = 1; x <= m; ++x) {
      blocks += Real(CeilDiv(x, block_m) * experts.Local()) *
                std::exp(std::lgamma(m + 1) - std::lgamma(x + 1) -
                         std::lgamma(m - x + 1) + Real(x) * std::log(p) +
                         Real(m - x) * std::log1p(-p));
    }
    kernels::Routing routing(Kernel::kAiterMoeUp,
                             {.shape = {m, 128, 128}, .experts = experts});
    RC_ASSERT(std::abs(routing.RowBlocks(block_m) - std::max(blocks, 1.0)) <
              0.5001);
  });
}

}  // namespace
}  // namespace tileplan::calibrated
