#include "server/shapes/tunable_op.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"

namespace tileplan::shapes {
namespace {

using Words = std::vector<absl::string_view>;

constexpr absl::string_view kOpMark = "TunableOp_";

// Spreadsheets change the delimiter, and may add quotes.
Words OpFields(absl::string_view line) {
  return absl::StrSplit(line, absl::ByAnyChar(",;\t\" "), absl::SkipEmpty());
}

// Names hold underscores too, as Float8_e4m3fn does, so the longest one wins.
absl::StatusOr<std::vector<DataType>> OpTypes(absl::string_view names) {
  std::vector<DataType> types;
  for (absl::string_view name = names; !names.empty();) {
    constexpr size_t kLongestName = 32;
    name = name.substr(0, kLongestName);
    if (const absl::StatusOr<DataType> type = ParseDataType(name); type.ok()) {
      types.push_back(*type);
      names.remove_prefix(std::min(name.size() + 1, names.size()));
      name = names;
    } else if (const size_t cut = name.rfind('_');
               cut != absl::string_view::npos) {
      name = name.substr(0, cut);
    } else {
      return Within("the op's type", type.status());
    }
  }
  return types;
}

}  // namespace

bool IsTunableOpLine(absl::string_view line) {
  const absl::string_view start =
      absl::StripPrefix(absl::StripLeadingAsciiWhitespace(line), "\"");
  const absl::string_view first =
      start.substr(0, start.find_first_of(",;\t\" "));
  return first == "Validator" || absl::StrContains(first, kOpMark);
}

absl::StatusOr<std::optional<LoggedGemm>> ParseTunableOpLine(
    absl::string_view line, bool is_terminated) {
  Words fields = OpFields(line);
  if (const size_t last = line.rfind(kOpMark);
      last != absl::string_view::npos &&
      last > line.find(fields[0]) + fields[0].size())
    return InvalidField("the op", "is not alone on its line");
  if (!fields.empty() && fields[0] == "Validator")
    return std::optional<LoggedGemm>();
  if (!is_terminated && fields.size() < 3 && !absl::StrContains(line, "_ld_"))
    return CutShort();
  fields.resize(2);
  // ScaledGemmTunableOp_<a>_<b>_<out>_TN, or any other with one type.
  const Words op = absl::StrSplit(fields[0], kOpMark);
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<DataType> types,
                            OpTypes(op.back().substr(0, op.back().rfind('_'))));
  if (types.size() != 1 && types.size() != 3)
    return BadWord("the op", fields[0], "a GEMM with one type or three");
  // tn_<m>_<n>_<k>, and then perhaps _B_<batch>.
  Words params = absl::StrSplit(fields[1], '_');
  params.resize(6);
  if (params[0].size() != 2)
    return BadWord("the op's signature", fields[1], "like tn_1280_32_8192");
  TILEPLAN_ASSIGN_OR_RETURN(
      const LoggedGemm gemm,
      FromBlas({params[1], params[2], params[3],
                params[4] == "B" ? params[5] : "1", params[0].substr(0, 1),
                params[0].substr(1), types.front(), types[types.size() / 2],
                types.back()}));
  return std::optional(gemm);
}

}  // namespace tileplan::shapes
