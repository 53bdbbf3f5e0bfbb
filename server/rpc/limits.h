// What one request may ask for. The API's Limits message documents each.

#ifndef TILEPLAN_SERVER_RPC_LIMITS_H_
#define TILEPLAN_SERVER_RPC_LIMITS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/gemm/table.h"
#include "server/hardware/device.h"
#include "server/layout/mesh.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/model/model.h"

namespace tileplan {

struct Limits {
  int64_t max_request_bytes = 1 << 20;
  int64_t max_model_request_bytes = llm::kMaxConfigBytes + (1 << 20);
  int64_t max_reply_bytes = 4 << 20;  // gRPC clients' default.
  int64_t max_problems = 4096;
  int64_t max_candidates = 16384;  // Inductor sends 4,080.
  int64_t max_cu_count = kMaxCuCount;
  int64_t max_mesh_devices = kMaxMeshDevices;
  // Twice a full batch over Inductor's candidates.
  int64_t max_work_units = 1 << 25;
  int64_t max_table_m = kMaxTableM;
  int64_t max_layers = llm::kMaxLayers;
};

// Each is a flag of the server, and a field of the API's Limits, by its name.
struct LimitField {
  const char* name;
  int64_t Limits::*member;
  int64_t least;
  int64_t most;  // Up to here the planners' arithmetic is exact.
  const char* meaning;
};

inline constexpr LimitField kLimitFields[] = {
    {"max_request_bytes", &Limits::max_request_bytes, 1 << 10, 1 << 28,
     "The size of a request"},
    {"max_model_request_bytes", &Limits::max_model_request_bytes, 1 << 10,
     1 << 28,
     "The same, if it has a model's config or aiter's tables; "
     "--max-request-bytes if that is "
     "given"},
    {"max_reply_bytes", &Limits::max_reply_bytes, 1 << 14, 1 << 30,
     "The size that a reply could have"},
    {"max_problems", &Limits::max_problems, 1, 1 << 20,
     "Problems or items in a batch"},
    {"max_candidates", &Limits::max_candidates, 1, 1 << 20,
     "Candidates in a selection"},
    {"max_cu_count", &Limits::max_cu_count, 1, kMaxCuCount, "CUs of a device"},
    {"max_mesh_devices", &Limits::max_mesh_devices, 1, kMaxMeshDevices,
     "Devices in a mesh"},
    {"max_work_units", &Limits::max_work_units, 1 << 10, int64_t{1} << 40,
     "Computing for one request; a unit is about one candidate scored"},
    {"max_table_m", &Limits::max_table_m, 1, kMaxTableM,
     "The last M of a kernel table"},
    {"max_layers", &Limits::max_layers, 1, llm::kMaxLayers,
     "Layers of a model"},
};

// gRPC drops long status text, and a full batch of errors must fit in a reply.
inline constexpr int64_t kMaxErrorMessageBytes = 768;
inline constexpr int64_t kMaxItemErrorBytes = kMaxErrorMessageBytes + 128;
static_assert(Limits().max_problems * kMaxItemErrorBytes <
              Limits().max_reply_bytes);

// In one request. No useful message is shorter than 8 bytes, on average.
inline int64_t MaxMessages(const Limits& limits) {
  return limits.max_request_bytes / 8;
}

// For a list's length.
absl::Status CheckCount(absl::string_view field, int64_t count, int64_t most);

// For a number.
absl::Status CheckLimit(absl::string_view field, int64_t value, int64_t most);

// `plan_bytes` is the most that the plan in a reply can take. `way_out`
// completes the error: "send fewer problems".
absl::Status CheckReplySize(const Limits& limits, int64_t plan_bytes,
                            absl::string_view way_out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_LIMITS_H_
