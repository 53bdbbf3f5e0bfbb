#include "server/llm/config/config_reader.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "nlohmann/json.hpp"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/base/json_blanks.h"

namespace tileplan::llm {
namespace {

using Json = nlohmann::json;

// Parsed, a value takes up to 50 times its text. And writing one out recurses.
absl::Status CheckSize(absl::string_view text) {
  constexpr int64_t kMaxValues = 1 << 20;
  constexpr int64_t kMaxDepth = 256;
  const auto over = [](int64_t limit, absl::string_view what) {
    return FieldError(Reason::kLimitExceeded, "",
                      absl::StrCat("passes the limit of ", limit, " ", what));
  };
  if (std::ssize(text) > kMaxConfigBytes) return over(kMaxConfigBytes, "bytes");
  if (MostJsonBlanks(text) > kMaxJsonBlanks)
    return over(kMaxJsonBlanks, "line breaks and tabs between values");
  int64_t value_count = 0;
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size();
       i += in_string && text[i] == '\\' ? 2 : 1) {
    const char c = text[i];
    in_string ^= c == '"';
    if (in_string) continue;
    const int opens = c == '[' || c == '{' ? 1 : 0;
    depth += opens - (c == ']' || c == '}' ? 1 : 0);
    value_count += opens + (c == ',' || c == ':' ? 1 : 0);
    if (depth > kMaxDepth) return over(kMaxDepth, "levels of nesting");
    if (value_count > kMaxValues) return over(kMaxValues, "keys and values");
  }
  return absl::OkStatus();
}

// JSON has no words for these floats, so they become strings.
std::string QuoteNonFinite(absl::string_view text) {
  std::string strict;
  bool in_string = false;
  while (!text.empty()) {
    const absl::string_view plain =
        text.substr(0, text.find_first_of(in_string ? "\"\\" : "\"IN-"));
    absl::StrAppend(&strict, plain);
    text.remove_prefix(plain.size());
    if (text.empty()) break;
    size_t length = in_string && text[0] == '\\' ? 2 : 1;
    in_string ^= text[0] == '"';
    absl::string_view quote;
    for (const absl::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (in_string || !absl::StartsWith(text, word)) continue;
      length = word.size();
      quote = "\"";
    }
    const absl::string_view token = text.substr(0, length);
    absl::StrAppend(&strict, quote, token, quote);
    text.remove_prefix(token.size());
  }
  return strict;
}

std::string WhyNotJson(absl::string_view text, const Json::exception& error) {
  if (absl::StripAsciiWhitespace(text).empty()) {
    return "is empty; give the contents of the model's file";
  }
  if (absl::StrContains(text.substr(0, 64), "version https://git-lfs")) {
    return "is a Git LFS pointer, and not the file; run `git lfs pull`";
  }
  if (absl::StartsWith(text, "\xff\xfe") ||
      absl::StartsWith(text, "\xfe\xff")) {
    return "is in UTF-16; save it as UTF-8";
  }
  absl::string_view cause = error.what();
  cause.remove_prefix(cause.find(' ') + 1);  // The exception's id.
  const bool truncated = absl::StrContains(cause, "unexpected end of input") ||
                         absl::StrContains(cause, "missing closing quote");
  constexpr size_t kShownBytes = 200;
  return absl::StrCat(
      truncated ? "ends early, as a truncated file does: "
                : "is not JSON in UTF-8: ",
      absl::CHexEscape(
          cause.substr(0, std::min(cause.find("; last read"), kShownBytes))));
}

std::string Shown(const Json& value) {
  if (value.is_string()) return Quoted(value.get_ref<const std::string&>());
  if (value.is_primitive()) return value.dump();
  return value.is_array() ? "a list" : "an object";
}

void Spell(const Json& value, std::string& out) {
  if (value.is_number()) {
    absl::StrAppendFormat(&out, "%.17g;", value.get<double>());
  } else if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    absl::StrAppend(&out, text.size(), ":", text);
  } else if (value.is_primitive()) {
    absl::StrAppend(&out, value.dump(), ";");
  } else {
    out += value.is_array() ? '[' : '{';
    for (const auto& item : value.items()) {
      if (value.is_object()) Spell(item.key(), out);
      Spell(item.value(), out);
    }
    out += ']';
  }
}

void RefuseValue(const ConfigReader& reader, absl::string_view key,
                 const Json& value, absl::string_view wanted) {
  reader.Refuse(key,
                absl::StrCat("is ", Shown(value), "; it must be ", wanted));
}

int64_t ToInteger(const ConfigReader& reader, absl::string_view key,
                  const Json& value, int64_t least, int64_t most) {
  if (value.is_number()) {
    // Exact, as every range is far below 2^53.
    const auto real = value.get<double>();
    if (real == std::floor(real) && real >= Real(least) && real <= Real(most)) {
      return static_cast<int64_t>(real);
    }
  }
  RefuseValue(reader, key, value,
              absl::StrCat("a whole number from ", least, " to ", most));
  return std::clamp<int64_t>(1, least, most);
}

}  // namespace

struct ConfigReader::File {
  std::string field;
  std::shared_ptr<Json> json = std::make_shared<Json>(Json::object());
  std::shared_ptr<const std::string> text;
  absl::Status status;
};

struct ConfigReader::Object {
  const Json* Find(absl::string_view key) const {
    const auto found = json->find(std::string(key));
    return found == json->end() || found->is_null() ? nullptr : &*found;
  }

  // Null if the key is absent or of another type, which is an error.
  const Json* Find(const ConfigReader& reader, absl::string_view key,
                   Json::value_t type, absl::string_view wanted) const {
    const Json* value = Find(key);
    if (value == nullptr || value->type() == type) return value;
    RefuseValue(reader, key, *value, wanted);
    return nullptr;
  }

  std::shared_ptr<File> file;
  const Json* json;
  std::string prefix;
  std::vector<std::string> keys;  // That lead to it.
};

ConfigReader::ConfigReader(std::shared_ptr<const Object> object)
    : object_(std::move(object)) {}

ConfigReader::ConfigReader(absl::string_view field, absl::string_view text) {
  auto file = std::make_shared<File>(File{.field = std::string(field)});
  file->status = Within(field, CheckSize(text));
  // Whatever its size, a list is the wrong kind of file.
  if (!file->status.ok()) text = absl::StartsWith(text, "[") ? "[]" : "{}";
  try {
    file->text = std::make_shared<std::string>(QuoteNonFinite(text));
    Json json = Json::parse(*file->text);
    if (json.is_object()) {
      *file->json = std::move(json);
    } else {
      file->status = InvalidField(
          field, absl::StrCat("is ", Shown(json), "; it must be an object"));
    }
  } catch (const Json::exception& error) {
    file->status = InvalidField(field, WhyNotJson(text, error));
  }
  object_ = std::make_shared<Object>(Object{file, file->json.get()});
}

const absl::Status& ConfigReader::status() const {
  return object_->file->status;
}

void ConfigReader::Refuse(absl::string_view key,
                          absl::string_view complaint) const {
  File& file = *object_->file;
  if (!file.status.ok()) return;
  file.status =
      InvalidField(absl::StrCat(file.field, ".", Path(key)), complaint);
}

ConfigReader ConfigReader::Apart() const {
  Object object = *object_;
  object.file = std::make_shared<File>(
      File{object.file->field, object.file->json, object.file->text});
  return ConfigReader(std::make_shared<Object>(std::move(object)));
}

std::string ConfigReader::Canonical() const { return object_->json->dump(); }

std::string ConfigReader::Spelt() const {
  std::string text;
  Spell(*object_->json, text);
  return text;
}

std::string ConfigReader::Path(absl::string_view key) const {
  constexpr size_t kShownBytes = 64;  // Some keys are the file's own.
  return object_->prefix + absl::CHexEscape(key.substr(0, kShownBytes));
}

bool ConfigReader::Has(absl::string_view key) const {
  return object_->Find(key) != nullptr;
}

bool ConfigReader::IsNull(absl::string_view key) const {
  return !Has(key) && object_->json->contains(std::string(key));
}

bool ConfigReader::IsList(absl::string_view key) const {
  return Has(key) && object_->Find(key)->is_array();
}

std::vector<std::string> ConfigReader::Keys() const {
  std::vector<std::string> keys;
  for (const auto& item : object_->json->items()) keys.push_back(item.key());
  return keys;
}

// The parser's ordered maps take time that grows with the square of their size.
std::vector<std::string> ConfigReader::KeysInOrder() const {
  std::vector<std::string> keys;
  std::vector<std::string> open;
  const auto watch = [&](int depth, Json::parse_event_t event, Json& token) {
    if (event != Json::parse_event_t::key) return false;
    open.resize(depth - 1);
    if (open == object_->keys) keys.push_back(token.get<std::string>());
    open.push_back(token.get<std::string>());
    return false;
  };
  std::ignore = Json::parse(*object_->file->text, watch);
  return keys;
}

absl::string_view ConfigReader::FirstOf(
    std::initializer_list<absl::string_view> keys) const {
  return *std::find_if(keys.begin(), keys.end() - 1,
                       [&](absl::string_view key) { return Has(key); });
}

std::optional<int64_t> ConfigReader::Integer(absl::string_view key,
                                             int64_t least,
                                             int64_t most) const {
  const Json* value = object_->Find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_array() || value->size() < 2) {
    return ToInteger(*this, key, *value, least, most);
  }
  const std::vector<int64_t> values = Integers(key, least, most);
  if (std::ranges::count(values, values[0]) != std::ssize(values)) {
    Refuse(key, "differs from layer to layer; it must be one whole number");
  }
  return values[0];
}

int64_t ConfigReader::Positive(absl::string_view key, int64_t most,
                               std::optional<int64_t> fallback) const {
  if (const auto value = Integer(key, 1, most)) return *value;
  if (!fallback) Refuse(key, "is missing, and this type of model needs it");
  return fallback.value_or(1);
}

int64_t ConfigReader::Width(absl::string_view key,
                            std::optional<int64_t> fallback) const {
  return Positive(key, kMaxWidth, fallback);
}

int64_t ConfigReader::Count(absl::string_view key,
                            std::optional<int64_t> fallback) const {
  return Positive(key, kMaxCount, fallback);
}

std::optional<double> ConfigReader::Number(absl::string_view key, double least,
                                           double most) const {
  const Json* value = object_->Find(key);
  if (value == nullptr) return std::nullopt;
  if (value->is_number() && *value >= least && *value <= most) {
    return value->get<double>();
  }
  RefuseValue(*this, key, *value,
              absl::StrCat("a number from ", least, " to ", most));
  return std::nullopt;
}

std::optional<bool> ConfigReader::Flag(absl::string_view key) const {
  const Json* value =
      object_->Find(*this, key, Json::value_t::boolean, "true or false");
  if (value == nullptr) return std::nullopt;
  return value->get<bool>();
}

std::optional<std::string> ConfigReader::Text(absl::string_view key) const {
  const Json* value =
      object_->Find(*this, key, Json::value_t::string, "a string");
  if (value == nullptr) return std::nullopt;
  return value->get<std::string>();
}

std::optional<ConfigReader> ConfigReader::Section(absl::string_view key) const {
  const Json* value =
      object_->Find(*this, key, Json::value_t::object, "an object");
  if (value == nullptr) return std::nullopt;
  Object section = {object_->file, value, Path(key) + ".", object_->keys};
  section.keys.emplace_back(key);
  return ConfigReader(std::make_shared<Object>(std::move(section)));
}

std::vector<ConfigReader> ConfigReader::Sections(absl::string_view key) const {
  std::vector<ConfigReader> sections;
  if (!IsList(key)) {
    if (auto only = Section(key)) sections.push_back(*std::move(only));
    return sections;
  }
  for (const Json& value : *object_->Find(key)) {
    const std::string place = Indexed(key, sections.size());
    if (!value.is_object()) {
      RefuseValue(*this, place, value, "an object");
      return {};
    }
    sections.push_back(ConfigReader(std::make_shared<Object>(
        Object{object_->file, &value, Path(place) + "."})));
  }
  return sections;
}

std::vector<int64_t> ConfigReader::Integers(absl::string_view key,
                                            int64_t least, int64_t most) const {
  std::vector<int64_t> values;
  const Json* list = object_->Find(*this, key, Json::value_t::array, "a list");
  for (size_t i = 0; list != nullptr && i < list->size(); ++i) {
    values.push_back(
        ToInteger(*this, Indexed(key, i), (*list)[i], least, most));
  }
  return values;
}

std::vector<std::string> ConfigReader::Texts(absl::string_view key) const {
  std::vector<std::string> values;
  const Json* list = object_->Find(*this, key, Json::value_t::array, "a list");
  for (size_t i = 0; list != nullptr && i < list->size(); ++i) {
    if (!(*list)[i].is_string()) {
      RefuseValue(*this, Indexed(key, i), (*list)[i], "a string");
      return {};
    }
    values.push_back((*list)[i].get<std::string>());
  }
  return values;
}

}  // namespace tileplan::llm
