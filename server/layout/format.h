// How a shard is stored, and the bytes that this takes.

#ifndef TILEPLAN_SERVER_LAYOUT_FORMAT_H_
#define TILEPLAN_SERVER_LAYOUT_FORMAT_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/base/data_type.h"
#include "server/layout/shape.h"

namespace tileplan {

enum class StorageLayout : uint8_t {
  kRowMajor,
  kTile,  // Tenstorrent's 32x32 tiles. Each shard is padded, after the cut.
};

struct TensorFormat {
  DataType type = DataType::kBf16;
  StorageLayout layout = StorageLayout::kRowMajor;
};

struct Storage {
  Dims shape;
  int64_t bytes = 0;  // Before any alignment by the device's allocator.
};

// Fails if the type does not exist in that layout.
absl::Status CheckFormat(const TensorFormat& format);

absl::StatusOr<Storage> StorageOf(const Dims& local_shape,
                                  const TensorFormat& format);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_LAYOUT_FORMAT_H_
