// Markup that is safe by construction: text can get into it only escaped.

#ifndef TILEPLAN_SERVER_REPORT_HTML_H_
#define TILEPLAN_SERVER_REPORT_HTML_H_

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"

namespace tileplan::report {

class Html {
 public:
  // A name, which is a literal, and a value.
  struct Attribute {
    Attribute(const char* name, const absl::AlphaNum& value)
        : markup(absl::StrCat(" ", name, "=\"", Escaped(value.Piece()), "\"")) {
    }

    std::string markup;
  };

  Html() = default;
  Html(const std::string& text) : markup_(Escaped(text)) {}  // NOLINT
  Html(const char* text) : markup_(Escaped(text)) {}         // NOLINT

  // `tag` is a literal.
  static Html Element(const char* tag,
                      std::initializer_list<Attribute> attributes,
                      const Html& content = {}) {
    Html element;
    absl::StrAppend(&element.markup_, "<", tag);
    for (const Attribute& each : attributes) element.markup_ += each.markup;
    absl::StrAppend(&element.markup_, ">", content.markup_);
    if (absl::string_view(tag) != "input")
      absl::StrAppend(&element.markup_, "</", tag, ">");
    return element;
  }

  Html& operator+=(const Html& other) {
    markup_ += other.markup_;
    return *this;
  }
  friend Html operator+(Html a, const Html& b) { return std::move(a += b); }

  const std::string& markup() const { return markup_; }

 private:
  static std::string Escaped(absl::string_view text) {
    return absl::StrReplaceAll(
        text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
  }

  std::string markup_;
};

inline Html Tag(const char* tag, const Html& content) {
  return Html::Element(tag, {}, content);
}

inline Html Tag(const char* tag, const char* style_class, const Html& content) {
  return Html::Element(tag, {{"class", style_class}}, content);
}

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_HTML_H_
