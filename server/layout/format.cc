#include "server/layout/format.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/layout/padding.h"

namespace tileplan {
namespace {

using enum DataType;

constexpr DataType kTiledTypes[] = {kF32, kI32, kU32,      kBf16,    kU16,
                                    kU8,  kI8,  kBfloat8B, kBfloat4B};

// In a block-float type, this many values of a row share one exponent byte.
constexpr int64_t kValuesPerExponent = 16;

bool IsBlockFloat(DataType type) {
  return type == kBfloat8B || type == kBfloat4B;
}

std::optional<int64_t> ByteCount(const Dims& shape, DataType type) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  std::optional<int64_t> elements = 1;
  for (const int64_t size : shape) {
    elements = CheckedProduct(*elements, size);
    if (!elements) return std::nullopt;
  }
  const __int128 bytes =
      (__int128{*elements} * Bits(type) + 7) / 8 +
      (IsBlockFloat(type) ? *elements / kValuesPerExponent : 0);
  return CheckedProduct(bytes);
}

}  // namespace

absl::Status CheckFormat(const TensorFormat& format) {
  const bool tiled = format.layout == StorageLayout::kTile;
  if (tiled ? std::ranges::count(kTiledTypes, format.type) > 0
            : !IsBlockFloat(format.type)) {
    return absl::OkStatus();
  }
  return InvalidField(
      "layout",
      absl::StrCat("is ", tiled ? "TILE" : "ROW_MAJOR", ", which ",
                   DataTypeName(format.type), " does not have; set it to ",
                   tiled ? "ROW_MAJOR" : "TILE"));
}

absl::StatusOr<Storage> StorageOf(const Dims& local_shape,
                                  const TensorFormat& format) {
  Dims shape = local_shape;
  if (format.layout == StorageLayout::kTile) {
    if (shape.size() < 2) shape.insert(shape.begin(), 2 - shape.size(), 1);
    TILEPLAN_ASSIGN_OR_RETURN(PadPlan tiled,
                              PadToTile(shape, kDefaultTileSide));
    shape = std::move(tiled.padded_shape);
  }
  if (const auto bytes = ByteCount(shape, format.type))
    return Storage{shape, *bytes};
  return FieldError(
      Reason::kOverflow, "shape",
      absl::StrCat("gives a shard of ", ToString(shape),
                   ", whose size overflows 64 bits; use more shards"));
}

}  // namespace tileplan
