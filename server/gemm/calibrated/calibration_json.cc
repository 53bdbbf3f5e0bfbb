#include "server/gemm/calibrated/calibration_json.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <sstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/base/gzip.h"
#include "server/hardware/profiles.h"

namespace tileplan::calibrated {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;
// Keeps every product of a constant or a time with a count finite.
constexpr double kLeastValue = 1e-9;
constexpr double kMostValue = 1e12;

constexpr std::pair<Evidence, absl::string_view> kEvidenceNames[] = {
    {Evidence::kTimedSweeps, "timed_sweeps"},
    {Evidence::kTunedWinners, "tuned_winners"},
    {Evidence::kOtherArchitecture, "other_architecture"},
    {Evidence::kUserTimings, "user_timings"}};

constexpr std::pair<const char*, int32_t KernelConfig::*> kKnobs[] = {
    {"num_warps", &KernelConfig::num_warps},
    {"num_stages", &KernelConfig::num_stages},
    {"split_k", &KernelConfig::split_k},
    {"group_size_m", &KernelConfig::group_size_m},
    {"kpack", &KernelConfig::kpack}};
constexpr std::pair<const char*, std::optional<int32_t> KernelConfig::*>
    kOptionalKnobs[] = {
        {"waves_per_eu", &KernelConfig::waves_per_eu},
        {"matrix_instr_nonkdim", &KernelConfig::matrix_instr_nonkdim}};

// Reads an object's keys, and keeps the first thing that is wrong with them. A
// key that is left out reads as zero, or as empty.
class Fields {
 public:
  explicit Fields(const Json& object) : object_(object) {
    if (!object.is_object()) status_ = InvalidField("", "is not a JSON object");
  }

  int64_t Integer(const char* key, int64_t most = INT32_MAX) {
    const Json& value = Find(key, 0, value_t::number_float, "a number");
    const auto real = value.get<double>();
    if (real >= 0 && real <= Real(most) && real == std::floor(real))
      return value.get<int64_t>();
    Check(InvalidField(
        key, absl::StrFormat("is %g; it must be a whole number from 0 to %d",
                             real, most)));
    return 0;
  }

  double Positive(const char* key) {
    const auto value =
        Find(key, 0.0, value_t::number_float, "a number").get<double>();
    if (value >= kLeastValue && value <= kMostValue) return value;
    Check(InvalidField(key, absl::StrFormat("is %g; it must be from %g to %g",
                                            value, kLeastValue, kMostValue)));
    return 1;
  }

  std::string Text(const char* key) {
    return Find(key, "", value_t::string, "text").get<std::string>();
  }
  const Json& List(const char* key) {
    return Find(key, Json::array(), value_t::array, "a list");
  }
  const Json& Object(const char* key) {
    return Find(key, Json::object(), value_t::object, "an object");
  }

  template <typename T>
  T Parsed(const char* key, absl::StatusOr<T> (*parse)(absl::string_view)) {
    const absl::StatusOr<T> value = parse(Text(key));
    Check(Within(key, value.status()));
    return value.value_or(T());
  }

  void Check(const absl::Status& status) { status_.Update(status); }
  const absl::Status& status() const { return status_; }

 private:
  using value_t = Json::value_t;

  const Json& Find(const char* key, Json absent, value_t type,
                   const char* expected) {
    const auto found = object_.find(key);
    if (found != object_.end()) {
      if (found->type() == type ||
          (type == value_t::number_float && found->is_number()))
        return *found;
      Check(InvalidField(key, absl::StrCat("is not ", expected)));
    }
    return absent_ = std::move(absent);
  }

  const Json& object_;
  Json absent_;
  absl::Status status_;
};

absl::StatusOr<ConstantSet> ParseSet(const Json& object) {
  Fields fields(object);
  ConstantSet set;
  const std::string evidence = fields.Text("evidence");
  const auto* known =
      std::ranges::find(kEvidenceNames, evidence,
                        &std::pair<Evidence, absl::string_view>::second);
  if (known == std::end(kEvidenceNames)) {
    fields.Check(InvalidField(
        "evidence", absl::StrCat("is ", Quoted(evidence),
                                 "; for your own, write user_timings")));
  } else {
    set.evidence = known->first;
  }
  for (const auto& [name, member] : kConstantFields)
    set.values.*member = fields.Positive(name);
  TILEPLAN_RETURN_IF_ERROR(fields.status());
  return set;
}

absl::StatusOr<Timing> ParseTiming(const Json& object, bool has_time) {
  Fields fields(object);
  Timing timing = {
      .config = {.tile = {fields.Integer("block_m"), fields.Integer("block_n"),
                          fields.Integer("block_k")}}};
  KernelConfig& config = timing.config;
  for (const auto& [name, knob] : kKnobs)
    config.*knob = static_cast<int32_t>(fields.Integer(name));
  for (const auto& [name, knob] : kOptionalKnobs) {
    if (object.contains(name))
      config.*knob = static_cast<int32_t>(fields.Integer(name));
  }
  if (has_time) timing.time_us = fields.Positive("time_us");
  fields.Check(CheckConfig(config));
  fields.Check(CheckAtLeast("num_warps", config.num_warps, 1));
  fields.Check(CheckAtLeast("num_stages", config.num_stages, 1));
  fields.Check(CheckAtLeast("split_k", config.split_k, 1));
  TILEPLAN_RETURN_IF_ERROR(fields.status());
  return timing;
}

absl::StatusOr<Major> ParseMajor(absl::string_view name) {
  if (name == "k" || name == "mn") return name == "k" ? Major::kK : Major::kMn;
  return InvalidField("", absl::StrCat("is ", Quoted(name), "; it is k or mn"));
}

// `timed` has its timings and failures already.
absl::StatusOr<TimedProblem> ParseTimed(const Json& object,
                                        TimedProblem timed) {
  Fields fields(object);
  timed.kernel = fields.Parsed("kernel", ParseKernel);
  const auto size = [&](const char* key) {
    return fields.Integer(key, int64_t{1} << 53);
  };
  timed.problem = {
      .shape = {size("m"), size("n"), size("k"), size("batch")},
      .format = {.a = {fields.Parsed("a_dtype", ParseDataType),
                       fields.Parsed("a_major", ParseMajor)},
                 .b = {fields.Parsed("b_dtype", ParseDataType),
                       fields.Parsed("b_major", ParseMajor)},
                 .out_type = fields.Parsed("out_dtype", ParseDataType),
                 .scale_block_k = fields.Integer("scale_block_k")},
      .experts = {fields.Integer("expert_count"),
                  fields.Integer("experts_per_token"),
                  fields.Integer("local_expert_count"),
                  fields.Integer("ungated", 1) == 1}};
  const absl::StatusOr<Device> profile =
      Within("board", FindProfile(fields.Text("board")));
  const int64_t cu_count = fields.Integer("cu_count");
  fields.Check(profile.status());
  fields.Check(CheckProblem(timed.problem));
  fields.Check(CheckKernelRuns(timed.kernel, timed.problem));
  fields.List("timings");
  fields.List("failures");
  TILEPLAN_RETURN_IF_ERROR(fields.status());
  TILEPLAN_ASSIGN_OR_RETURN(
      timed.board, Board::Named(profile->name, profile->arch, cu_count));
  timed.timings.shrink_to_fit();
  std::ranges::stable_sort(timed.timings, {}, &Timing::time_us);
  return timed;
}

// Takes each problem and each timing out of the JSON as soon as it is parsed,
// since a tree of the whole file would be eight times its size.
class ProblemTaker {
 public:
  // As nlohmann's callback: returns whether the tree is to keep `parsed`.
  bool operator()(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (event == Event::key && depth == 1) in_problems_ = parsed == "problems";
    if (event == Event::key && depth == 3) list_ = parsed.get<std::string>();
    if (event == Event::key || event == Event::object_start ||
        event == Event::array_start)
      return depth <= kMaxDepth;
    if (in_problems_ && depth == 2) {
      if (status.ok())
        status =
            Within(Indexed("problems", problems.size()), TakeProblem(parsed));
      return false;
    }
    if (in_problems_ && depth == 4 &&
        (list_ == "timings" || list_ == "failures")) {
      if (status.ok())
        status = Within(Indexed("problems", problems.size()), TakeRun(parsed));
      return false;
    }
    return true;
  }

  std::vector<TimedProblem> problems;
  absl::Status status;

 private:
  static constexpr int kMaxDepth = 8;

  absl::Status TakeProblem(const Json& parsed) {
    TILEPLAN_ASSIGN_OR_RETURN(TimedProblem timed,
                              ParseTimed(parsed, std::exchange(runs_, {})));
    problems.push_back(std::move(timed));
    return absl::OkStatus();
  }

  absl::Status TakeRun(const Json& parsed) {
    const bool has_time = list_ == "timings";
    TILEPLAN_ASSIGN_WITHIN(
        Indexed(list_, has_time ? runs_.timings.size() : runs_.failures.size()),
        const Timing timing, ParseTiming(parsed, has_time));
    has_time ? runs_.timings.push_back(timing)
             : runs_.failures.push_back(timing.config);
    return absl::OkStatus();
  }

  bool in_problems_ = false;
  std::string list_;
  TimedProblem runs_;
};

Json ToJson(const KernelConfig& config) {
  Json out = {{"block_m", config.tile.m},
              {"block_n", config.tile.n},
              {"block_k", config.tile.k}};
  for (const auto& [name, knob] : kKnobs) {
    if (config.*knob != 0) out[name] = config.*knob;
  }
  for (const auto& [name, knob] : kOptionalKnobs) {
    if (config.*knob) out[name] = *(config.*knob);
  }
  return out;
}

Json ToJson(const TimedProblem& timed) {
  const auto& [shape, format, experts] = timed.problem;
  const auto type = [](DataType each) {
    return std::string(DataTypeName(each));
  };
  const auto major = [](const Operand& each) {
    return each.major == Major::kK ? "k" : "mn";
  };
  Json out = {{"board", timed.board.profile->name},
              {"cu_count", timed.board.cu_count},
              {"kernel", std::string(KernelName(timed.kernel))},
              {"m", shape.m},
              {"n", shape.n},
              {"k", shape.k},
              {"batch", shape.batch},
              {"a_dtype", type(format.a.type)},
              {"b_dtype", type(format.b.type)},
              {"out_dtype", type(format.out_type)},
              {"a_major", major(format.a)},
              {"b_major", major(format.b)},
              {"scale_block_k", format.scale_block_k},
              {"expert_count", experts.count},
              {"experts_per_token", experts.per_token},
              {"local_expert_count", experts.local_count},
              {"ungated", experts.ungated ? 1 : 0}};
  for (const Timing& timing : timed.timings) {
    out["timings"].emplace_back(ToJson(timing.config))["time_us"] =
        timing.time_us;
  }
  for (const KernelConfig& config : timed.failures)
    out["failures"].push_back(ToJson(config));
  return out;
}

absl::StatusOr<Calibration> ParseStream(std::istream& input) {
  Json json;
  ProblemTaker taker;
  try {
    json = Json::parse(input, std::ref(taker));
  } catch (const Json::exception& error) {
    absl::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);  // The exception's id.
    return absl::InvalidArgumentError(absl::StrCat(
        "not whole JSON, as `tileplan calibrate` writes it: ",
        absl::CHexEscape(cause.substr(0, cause.find("; last read")))));
  }
  if (!json.contains("format_version") || !json.contains("constants")) {
    return absl::InvalidArgumentError(
        "not a calibration: it lacks format_version or constants");
  }
  Fields fields(json);
  const int64_t version = fields.Integer("format_version");
  TILEPLAN_RETURN_IF_ERROR(fields.status());
  if (version != kFormatVersion) {
    return InvalidField("format_version",
                        absl::StrFormat("is %d, and this release reads %d; "
                                        "upgrade tileplan, or calibrate again",
                                        version, kFormatVersion));
  }
  Calibration calibration;
  for (const auto& item : fields.Object("constants").items()) {
    TILEPLAN_ASSIGN_WITHIN(absl::StrCat("constants[", Quoted(item.key()), "]"),
                           calibration.constants[item.key()],
                           ParseSet(item.value()));
  }
  fields.List("problems");
  TILEPLAN_RETURN_IF_ERROR(fields.status());
  TILEPLAN_RETURN_IF_ERROR(taker.status);
  calibration.timed = std::move(taker.problems);
  return calibration;
}

}  // namespace

absl::StatusOr<Calibration> ParseCalibration(absl::string_view text) {
  std::istringstream input{std::string(text)};
  return ParseStream(input);
}

absl::StatusOr<Calibration> ReadCalibration(const std::string& path) {
  UnpackedFile file(path, kMaxCalibrationBytes);
  absl::StatusOr<Calibration> calibration =
      file.status().ok() ? ParseStream(file.stream()) : file.status();
  if (calibration.ok() && file.status().ok()) return calibration;
  return InFile("calibration file", path,
                file.status().ok() ? calibration.status() : file.status());
}

std::string ToJson(const Calibration& calibration) {
  std::string text;
  WriteJson(calibration,
            [&](absl::string_view piece) { absl::StrAppend(&text, piece); });
  return text;
}

// One set or problem to a line, so that two files can be compared.
void WriteJson(const Calibration& calibration,
               absl::FunctionRef<void(absl::string_view)> write) {
  std::vector<std::string> sets;
  for (const auto& [name, set] : calibration.constants) {
    Json out = {{"evidence",
                 std::string(std::ranges::find(
                                 kEvidenceNames, set.evidence,
                                 &std::pair<Evidence, absl::string_view>::first)
                                 ->second)}};
    for (const auto& [field, member] : kConstantFields)
      out[field] = set.values.*member;
    sets.push_back(absl::StrCat("\n", Json(name).dump(), ": ", out.dump()));
  }
  write(absl::StrFormat(
      "{\"format_version\": %d,\n\"constants\": {%s},\n\"problems\": [",
      kFormatVersion, absl::StrJoin(sets, ",")));
  for (const TimedProblem& timed : calibration.timed) {
    write(&timed == calibration.timed.data() ? "\n" : ",\n");
    write(ToJson(timed).dump());
  }
  write("]}\n");
}

}  // namespace tileplan::calibrated
