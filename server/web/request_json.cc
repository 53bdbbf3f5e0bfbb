#include "server/web/request_json.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "google/protobuf/util/json_util.h"
#include "nlohmann/json.hpp"
#include "server/base/error.h"
#include "server/base/json_blanks.h"

namespace tileplan::web {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Json = nlohmann::json;

constexpr int64_t kMaxDepth = 32;  // No request needs ten.
constexpr size_t kShownBytes = 200;

absl::Status BadBody(absl::string_view complaint) {
  return CallError(Reason::kInvalidField, absl::StrCat("the body ", complaint));
}

// A library's complaint may hold any bytes of the body.
std::string Printable(absl::string_view complaint) {
  return absl::StrReplaceAll(absl::CHexEscape(complaint.substr(0, kShownBytes)),
                             {{"\\'", "'"}, {"\\\"", "\""}});
}

absl::Status CheckAtMost(int64_t count, int64_t most, absl::string_view what) {
  if (count <= most) return absl::OkStatus();
  return CallError(
      Reason::kLimitExceeded,
      absl::StrCat("the body passes the limit of ", most, " ", what));
}

// These two take the place of an opening mark, and return that of its closing
// one, or else the text's size.
size_t EndOfString(absl::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at)
    at += text[at] == '\\' ? 1 : 0;
  return std::min(at, text.size());
}

size_t EndOfObject(absl::string_view text, size_t at) {
  for (int64_t depth = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at;
    if (text[at] == '"') at = EndOfString(text, at);
  }
  return text.size();
}

// Puts each file that is given as an object into base64, and bounds what a
// parser would make of the rest. A file keeps its very bytes, since the order
// of its keys can matter, and Python writes words such as Infinity.
absl::StatusOr<std::string> WithFilesAsBytes(absl::string_view body,
                                             const Limits& limits) {
  std::string result;
  size_t copied = 0;
  absl::string_view key;
  int64_t depth = 0;
  int64_t object_count = 0;
  int64_t value_count = 0;
  for (size_t at = 0; at < body.size(); ++at) {
    const char c = body[at];
    if (c == '"') {
      const size_t start = at + 1;
      at = EndOfString(body, at);
      key = body.substr(start, at - start);
    } else if (c == '}' || c == ']') {
      --depth;
    } else if (c == '{' || c == '[') {
      TILEPLAN_RETURN_IF_ERROR(
          CheckAtMost(++depth, kMaxDepth, "levels of nesting"));
      TILEPLAN_RETURN_IF_ERROR(CheckAtMost(
          ++object_count, 2 * MaxMessages(limits), "objects and lists"));
    } else if (c == ',') {
      TILEPLAN_RETURN_IF_ERROR(
          CheckAtMost(++value_count, limits.max_request_bytes / 2, "values"));
    } else if (c == ':' &&
               (absl::EndsWith(key, "_json") || absl::EndsWith(key, "Json"))) {
      const absl::string_view rest =
          absl::StripLeadingAsciiWhitespace(absl::StripPrefix(
              absl::StripLeadingAsciiWhitespace(body.substr(at + 1)),
              "\xEF\xBB\xBF"));
      if (!absl::StartsWith(rest, "{")) continue;
      const size_t end = EndOfObject(rest, 0);
      if (end == rest.size())
        return BadBody(absl::StrCat("ends early, within ", Quoted(key)));
      absl::StrAppend(&result, body.substr(copied, at + 1 - copied), "\"",
                      absl::Base64Escape(rest.substr(0, end + 1)), "\"");
      at = body.size() - rest.size() + end;
      copied = at + 1;
    }
  }
  absl::StrAppend(&result, body.substr(copied));
  return result;
}

// Of two, the parser would keep one in silence. `text` is well-formed.
absl::Status CheckNoFieldTwice(absl::string_view text) {
  std::vector<absl::flat_hash_set<std::string>> open_objects;
  absl::string_view key;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      const size_t start = at + 1;
      at = EndOfString(text, at);
      key = text.substr(start, at - start);
    } else if (text[at] == '{') {
      open_objects.emplace_back();
    } else if (text[at] == '}') {
      open_objects.pop_back();
    } else if (text[at] == ':') {
      // Both spellings of a name come to the same.
      std::string name = absl::AsciiStrToLower(key);
      std::erase(name, '_');
      if (!open_objects.back().insert(std::move(name)).second)
        return BadBody(absl::StrCat("gives ", Quoted(key), " twice"));
    }
  }
  return absl::OkStatus();
}

absl::Status Wants(const Json& value, absl::string_view wanted,
                   Reason reason = Reason::kInvalidField) {
  const std::string shown = value.is_string()
                                ? Quoted(value.get_ref<const std::string&>())
                            : value.is_array()  ? "a list"
                            : value.is_object() ? "an object"
                                                : value.dump();
  return FieldError(reason, "", absl::StrCat("is ", shown, "; give ", wanted));
}

// The mapping lets any number be written as a string.
absl::Status CheckNumber(const Json& value, double bound,
                         absl::string_view wanted) {
  double number = value.is_number() ? value.get<double>() : 0;
  const bool is_number =
      value.is_number() ||
      (value.is_string() &&
       absl::SimpleAtod(value.get_ref<const std::string&>(), &number));
  const bool fits =
      bound == 0 || (number == std::floor(number) && std::abs(number) <= bound);
  return is_number && fits ? absl::OkStatus() : Wants(value, wanted);
}

absl::Status CheckEnum(const Json& value,
                       const google::protobuf::EnumDescriptor& type) {
  if (value.is_number_integer() ||
      (value.is_string() &&
       type.FindValueByName(value.get_ref<const std::string&>()) != nullptr))
    return absl::OkStatus();
  std::vector<absl::string_view> names;
  for (int i = 1; i < type.value_count(); ++i)
    names.emplace_back(type.value(i)->name());
  return Wants(
      value, "one of " + absl::StrJoin(names, ", "),
      value.is_string() ? Reason::kUnknownField : Reason::kInvalidField);
}

// `base64` breaks its lines, which Protobuf's releases do not all take.
absl::Status TidyBytes(Json& value, const FieldDescriptor& field) {
  std::string bytes;
  if (const auto* text = value.get_ptr<const std::string*>();
      text == nullptr || !(absl::Base64Unescape(*text, &bytes) ||
                           absl::WebSafeBase64Unescape(*text, &bytes))) {
    return Wants(value, absl::EndsWith(field.name(), "_json")
                            ? "the file's JSON object, or its bytes in base64"
                            : "bytes in base64");
  }
  value = absl::Base64Escape(bytes);
  return absl::OkStatus();
}

absl::Status CheckMessage(Json& value, const Descriptor& type);

absl::Status CheckValue(Json& value, const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return CheckMessage(value, *field.message_type());
    case FieldDescriptor::CPPTYPE_ENUM:
      return CheckEnum(value, *field.enum_type());
    case FieldDescriptor::CPPTYPE_BOOL:
      return value.is_boolean() ? absl::OkStatus()
                                : Wants(value, "true or false");
    case FieldDescriptor::CPPTYPE_STRING:
      if (field.type() == FieldDescriptor::TYPE_BYTES)
        return TidyBytes(value, field);
      return value.is_string() ? absl::OkStatus() : Wants(value, "a string");
    case FieldDescriptor::CPPTYPE_DOUBLE:
    case FieldDescriptor::CPPTYPE_FLOAT:
      return CheckNumber(value, 0, "a number");
    case FieldDescriptor::CPPTYPE_INT32:
      return CheckNumber(value, INT32_MAX, "a whole number of 32 bits");
    default:
      return CheckNumber(value, 0x1p63, "a whole number of 64 bits");
  }
}

absl::Status CheckField(Json& value, const FieldDescriptor& field) {
  if (value.is_null()) return absl::OkStatus();
  if (!field.is_repeated())
    return Within(field.name(), CheckValue(value, field));
  if (!value.is_array()) return Within(field.name(), Wants(value, "a list"));
  for (size_t i = 0; i < value.size(); ++i) {
    if (const absl::Status status = CheckValue(value[i], field); !status.ok())
      return Within(Indexed(field.name(), i), status);
  }
  return absl::OkStatus();
}

// Protobuf would find these faults too, but its words change with its release,
// and do not always say where.
absl::Status CheckMessage(Json& value, const Descriptor& type) {
  if (!value.is_object()) return Wants(value, "an object");
  for (auto item = value.begin(); item != value.end(); ++item) {
    const FieldDescriptor* field = type.FindFieldByName(item.key());
    if (field == nullptr) field = type.FindFieldByCamelcaseName(item.key());
    if (field == nullptr) {
      return FieldError(
          Reason::kUnknownField,
          item.key().empty() ? "\"\""
                             : absl::CHexEscape(item.key().substr(0, 64)),
          absl::StrCat("is no field of a ", type.name(),
                       "; /v1/openapi.json lists those that there are"));
    }
    TILEPLAN_RETURN_IF_ERROR(CheckField(item.value(), *field));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Checked(absl::string_view body,
                                    const Limits& limits,
                                    const Descriptor& type) {
  // The parser would take one for the end, and ignore what follows.
  if (absl::StrContains(body, '\0'))
    return BadBody("is not JSON in UTF-8: it has a NUL byte, as UTF-16 does");
  TILEPLAN_RETURN_IF_ERROR(CheckAtMost(MostJsonBlanks(body), kMaxJsonBlanks,
                                       "line breaks and tabs between values"));
  TILEPLAN_ASSIGN_OR_RETURN(const std::string text,
                            WithFilesAsBytes(body, limits));
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::exception& error) {
    // What comes before is a place in our text, and not in the caller's.
    absl::string_view cause = error.what();
    if (const size_t start = cause.find(": "); start != cause.npos)
      cause.remove_prefix(start + 2);
    return BadBody("is not JSON in UTF-8: " + Printable(cause));
  }
  if (!json.is_object()) return BadBody("must be a JSON object");
  TILEPLAN_RETURN_IF_ERROR(CheckMessage(json, type));
  TILEPLAN_RETURN_IF_ERROR(CheckNoFieldTwice(text));
  return json.dump();
}

}  // namespace

absl::Status ParseRequestJson(absl::string_view body, const Limits& limits,
                              google::protobuf::Message& request) {
  if (body.empty()) return absl::OkStatus();
  TILEPLAN_ASSIGN_OR_RETURN(const std::string text,
                            Checked(body, limits, *request.GetDescriptor()));
  const auto status =
      google::protobuf::util::JsonStringToMessage(text, &request);
  if (status.ok()) return absl::OkStatus();
  return BadBody("breaks Protobuf's JSON mapping: " +
                 Printable(std::string(status.message())));
}

}  // namespace tileplan::web
