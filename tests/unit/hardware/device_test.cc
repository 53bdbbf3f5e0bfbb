#include "server/hardware/device.h"

#include "server/hardware/child_process.h"
#include "server/hardware/profiles.h"
#include "tests/support/checks.h"

namespace tileplan::testing {
namespace {

using Names = std::vector<std::string>;

TEST(ProfilesTest, PassTheChecksOnCustomDevices) {
  for (const Device& profile : Profiles()) {
    EXPECT_EQ(MakeCustomDevice({.base_profile = profile.name}).value().figures,
              profile.figures);
  }
  EXPECT_EQ(FindProfile("MI300X").value().unconfirmed, Names());
  EXPECT_EQ(FindProfile("mi355x").value().unconfirmed,
            Names({"core_mhz", "memory_mhz", "memory_bytes"}));
}

TEST(ProfilesTest, HaveTheMemoryThatTheRuntimeReports) {
  const std::pair<const char*, int64_t> names_and_bytes[] = {
      {"a100", 84'932'978'278},    {"h100", 85'029'615'042},
      {"h200", 150'109'106'995},   {"mi300x", 206'136'955'371},
      {"mi308x", 206'136'955'371}, {"mi325x", 274'856'432'107},
      {"mi350x", 309'216'170'475}, {"mi355x", 309'216'170'475},
      {"r9700", 34'209'414'512}};
  for (const auto& [name, bytes] : names_and_bytes) {
    EXPECT_EQ(FindProfile(name).value().figures.memory_bytes, bytes) << name;
  }
}

TEST(CustomDeviceTest, TakesOnlyWhatIsUnsetFromItsBase) {
  const Device device =
      MakeCustomDevice({.base_profile = "mi355x",
                        .figures = {.cu_count = 128, .core_mhz = 2000}})
          .value();
  EXPECT_EQ(device.arch, Arch::kGfx950);
  EXPECT_EQ(device.figures.cu_count, 128);
  EXPECT_EQ(device.figures.lds_bytes, 160 << 10);
  EXPECT_EQ(device.unconfirmed, Names({"xcd_count", "memory_mhz",
                                       "memory_bytes", "memory_gb_per_s"}));
}

TEST(CustomDeviceTest, NamesTheFieldAtFault) {
  const struct {
    DeviceSpec spec;
    const char* field;
    const char* words;
  } cases[] = {
      {{}, "arch", "base_profile"},
      {{.arch = "gfx9000"}, "arch", "gfx942"},
      {{.arch = "gfx942"}, "cu_count", "base_profile"},
      {{.base_profile = "mi300x", .figures = {.cu_count = 1025}},
       "cu_count",
       "1024"},
      {{.base_profile = "mi300x", .figures = {.cu_count = 4}},
       "xcd_count",
       "(4)"},
      {{.base_profile = "mi300x", .figures = {.l2_bytes = -1}},
       "l2_bytes",
       "-1"},
      {{.base_profile = "mi300x", .figures = {.core_mhz = 2'100'000}},
       "core_mhz",
       "2100000"},
      {{.name = "a\x1b[2J", .base_profile = "mi300x"}, "name", "one line"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(Refuses(MakeCustomDevice(c.spec).status(), "INVALID_FIELD",
                        c.field, c.words));
  }
}

absl::StatusOr<Device> Detected(const char* arch, int64_t cu_count) {
  return MakeDetectedDevice({.arch = arch, .figures = {.cu_count = cu_count}},
                            DeviceSource::kHip);
}

TEST(DetectedDeviceTest, InfersAnUnreportedDieCountFromTheCus) {
  const std::pair<int64_t, int64_t> cus_and_dies[] = {
      {304, 8}, {228, 6}, {152, 4}, {38, 1}, {80, 4}, {20, 1}};
  for (const auto& [cus, dies] : cus_and_dies) {
    const Device device = Detected("gfx942", cus).value();
    EXPECT_EQ(device.figures.xcd_count, dies) << cus;
    EXPECT_EQ(device.unconfirmed.front(), "xcd_count");
  }
  EXPECT_TRUE(Refuses(Detected("gfx942", 77).status(), "INVALID_FIELD",
                      "xcd_count", "is 0"));
  EXPECT_EQ(Detected("gfx90a", 77).value().figures.xcd_count, 1);
}

TEST(DetectedDeviceTest, HalfAnMi300xIsNotAnMi300a) {
  const DeviceSpec half = {
      .arch = "gfx942",
      .figures = {.cu_count = 152, .memory_bytes = int64_t{96} << 30}};
  EXPECT_EQ(MakeDetectedDevice(half, DeviceSource::kHip)
                .value()
                .figures.memory_gb_per_s,
            2650);
}

TEST(DetectedDeviceTest, OnlyAnR9700HasItsProfile) {
  constexpr struct {
    const char* name;
    int64_t cu_count, core_mhz, memory_gib;
    const char* want;
  } kCases[] = {
      {"AMD Radeon AI PRO R9700", 64, 2400, 0, "r9700"},
      {"AMD Radeon Graphics", 64, 2400, 31, "r9700"},
      {"", 64, 2400, 31, "r9700"},
      {"AMD Radeon RX 9070 XT", 64, 2350, 15, "rx9070xt"},
      {"AMD Radeon RX 9070 GRE", 48, 2220, 11, "rx9070xt"},
      {"AMD Radeon of another name", 64, 2350, 31, "rx9070xt"},
      {"", 64, 2350, 15, "rx9070xt"},
      {"", 48, 2350, 31, "rx9070xt"},
      {"", 64, 0, 0, "rx9070xt"},
  };
  for (const auto& c : kCases) {
    const DeviceSpec spec = {.name = c.name,
                             .arch = "gfx1201",
                             .figures = {.cu_count = c.cu_count,
                                         .core_mhz = c.core_mhz,
                                         .memory_bytes = c.memory_gib << 30}};
    EXPECT_EQ(MakeDetectedDevice(spec, DeviceSource::kHip).value().base_profile,
              c.want)
        << c.name << ", " << c.cu_count << " CUs, " << c.memory_gib << " GiB";
  }
  EXPECT_EQ(BoardNamed("unknown", Arch::kGfx1201)->name, "rx9070xt");
  EXPECT_EQ(BoardNamed("AMD_Radeon_R9700", Arch::kGfx1201)->name, "r9700");
}

ChildResult RunShell(const std::string& script,
                     absl::Duration timeout = absl::Seconds(60)) {
  return RunChild({"/bin/sh", "-c", script}, timeout, {});
}

TEST(ChildProcessTest, ReturnsOutputLongerThanAPipeHolds) {
  EXPECT_EQ(RunShell("head -c 300000 /dev/zero").output.value().size(),
            300000U);
}

TEST(ChildProcessTest, SaysHowAChildFailed) {
  const auto failure = [](const ChildResult& result) {
    EXPECT_FALSE(result.stuck);
    return std::string(result.output.status().message());
  };
  EXPECT_EQ(failure(RunShell("exit 3")), "exited with status 3");
  EXPECT_EQ(failure(RunShell("kill -KILL $$")), "crashed: Killed");
  EXPECT_EQ(failure(RunShell("yes")), "printed more than 1048576 bytes");
  EXPECT_EQ(failure(RunShell("exec >&-; sleep 600", absl::Milliseconds(50))),
            "gave no answer in 50ms");
  EXPECT_EQ(failure(RunChild({"/no/such"}, absl::Seconds(1), {})),
            "could not run /no/such: No such file or directory");
}

}  // namespace
}  // namespace tileplan::testing
