#include "server/llm/engine/catalog/catalog.h"

#include <array>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "server/base/error.h"
#include "server/llm/engine/sglang/sglang.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

using ReleaseNumbers = std::array<int, 3>;

std::optional<ReleaseNumbers> ParseRelease(absl::string_view version) {
  static const auto* const kPattern = new RE2(
      R"([vV]?(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?(?:[-+.a-zA-Z][-+.\w]{0,63})?)");
  ReleaseNumbers numbers = {};
  std::string patch;
  if (!RE2::FullMatch({version.data(), version.size()}, *kPattern,
                      numbers.data(), &numbers[1], &patch)) {
    return std::nullopt;
  }
  if (!patch.empty()) numbers[2] = std::stoi(patch);
  return numbers;
}

}  // namespace

std::span<const EngineRules* const> DefaultEngines() {
  static const std::array kEngines = {&Vllm(), &Sglang()};
  return kEngines;
}

absl::StatusOr<const EngineRules*> FindRelease(Engine engine,
                                               absl::string_view version) {
  const bool is_vllm = engine == Engine::kVllm;
  const EngineRules& usual = is_vllm ? Vllm() : Sglang();
  if (version.empty()) return &usual;
  const std::optional<ReleaseNumbers> wanted = ParseRelease(version);
  if (!wanted) {
    return InvalidField(
        "", absl::StrCat("is ", Quoted(version), "; give a version of ",
                         usual.name, ", such as ", usual.release));
  }
  const std::span<const EngineRules> releases =
      is_vllm ? VllmReleases() : SglangReleases();
  const EngineRules* found = releases.data();
  for (const EngineRules& rules : releases) {
    if (ParseRelease(rules.release) <= wanted) found = &rules;
  }
  return found;
}

bool IsRelease(const EngineRules& rules, absl::string_view version) {
  return ParseRelease(rules.release) == ParseRelease(version);
}

}  // namespace tileplan::llm
