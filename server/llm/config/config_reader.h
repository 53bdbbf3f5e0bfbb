// Typed access to one object of a model's JSON files.

#ifndef TILEPLAN_SERVER_LLM_CONFIG_CONFIG_READER_H_
#define TILEPLAN_SERVER_LLM_CONFIG_CONFIG_READER_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tileplan::llm {

// Far beyond any model. They catch a corrupt file, and keep the product of any
// three sizes within 64 bits.
inline constexpr int64_t kMaxWidth = 1 << 20;
inline constexpr int64_t kMaxCount = 1 << 13;  // Of heads, or of their sizes.

// Of one file. A list of modules that names each expert runs to megabytes.
inline constexpr int64_t kMaxConfigBytes = 16 << 20;

// A read that fails records the first error and returns a harmless value, so
// code reads all that it needs and its caller checks `status` once. Copies and
// sections share that error. A null value counts as absent, and keys are never
// searched for in nested objects.
class ConfigReader {
 public:
  // Takes what Python's json module writes, bare Infinity and NaN included.
  // `field` starts the path of every error.
  ConfigReader(absl::string_view field, absl::string_view text);

  const absl::Status& status() const;

  // Records an error. `complaint` reads on from the key.
  void Refuse(absl::string_view key, absl::string_view complaint) const;

  // The same object, with a status of its own.
  ConfigReader Apart() const;

  // The same for every way of saving the file.
  std::string Canonical() const;

  // The same again, in a form that other languages can write too: see
  // `config_digest` in the Python package.
  std::string Spelt() const;

  // From the top of the file: "text_config.hidden_size".
  std::string Path(absl::string_view key) const;

  bool Has(absl::string_view key) const;
  bool IsNull(absl::string_view key) const;  // Present, and written as null.
  bool IsList(absl::string_view key) const;
  std::vector<std::string> Keys() const;  // Sorted.
  // As the file has them. It reads the whole file again.
  std::vector<std::string> KeysInOrder() const;

  // The first of these spellings that is present, or else the last.
  absl::string_view FirstOf(
      std::initializer_list<absl::string_view> keys) const;

  // 4096.0 is an integer, and so is a list of one value for every layer.
  std::optional<int64_t> Integer(absl::string_view key, int64_t least,
                                 int64_t most) const;

  // These two are at least 1, and are required unless there is a fallback.
  int64_t Width(absl::string_view key,
                std::optional<int64_t> fallback = std::nullopt) const;
  int64_t Count(absl::string_view key,
                std::optional<int64_t> fallback = std::nullopt) const;
  int64_t Positive(absl::string_view key, int64_t most,
                   std::optional<int64_t> fallback = std::nullopt) const;

  std::optional<double> Number(absl::string_view key, double least,
                               double most) const;
  std::optional<bool> Flag(absl::string_view key) const;
  std::optional<std::string> Text(absl::string_view key) const;
  std::optional<ConfigReader> Section(absl::string_view key) const;

  // Empty if absent.
  std::vector<int64_t> Integers(absl::string_view key, int64_t least,
                                int64_t most) const;
  std::vector<std::string> Texts(absl::string_view key) const;
  // One object counts as a list of one.
  std::vector<ConfigReader> Sections(absl::string_view key) const;

 private:
  struct File;
  struct Object;

  explicit ConfigReader(std::shared_ptr<const Object> object);

  std::shared_ptr<const Object> object_;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_CONFIG_CONFIG_READER_H_
