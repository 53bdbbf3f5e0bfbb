#include "server/gemm/models/models.h"

#include <mutex>
#include <optional>

#include "server/base/digest.h"
#include "server/base/error.h"
#include "server/gemm/calibrated/built_in.h"
#include "server/gemm/calibrated/calibration_json.h"
#include "server/gemm/calibrated/model.h"
#include "server/gemm/models/beside_default.h"
#include "server/gemm/origami/model.h"

namespace tileplan {

struct Models::Parts {
  // Made on first use, as reading the built-in data takes milliseconds.
  calibrated::Model& Calibrated(calibrated::Calibration user = {}) {
    std::call_once(made, [&] {
      calibrated.emplace(Merged(calibrated::BuiltIn(), std::move(user)));
    });
    return *calibrated;
  }

  origami::Model origami;
  std::once_flag made;
  std::optional<calibrated::Model> calibrated;
};

Models::Models() : parts_(std::make_unique<Parts>()) {}

Models::~Models() = default;

absl::StatusOr<std::shared_ptr<Models>> Models::CalibratedByFile(
    const std::string& path) {
  TILEPLAN_ASSIGN_OR_RETURN(calibrated::Calibration user,
                            calibrated::ReadCalibration(path));
  auto models = std::make_shared<Models>();
  Sha256Stream digest;
  WriteJson(user, [&](absl::string_view piece) { digest.Add(piece); });
  models->digest_ = digest.Finish();
  models->parts_->Calibrated(std::move(user));
  return models;
}

absl::StatusOr<std::unique_ptr<Selector>> Models::NewSelector(
    const Selection& selection) {
  if (selection.model == ModelName::kCalibrated && !selection.kernel) {
    return InvalidField("kernel",
                        "is unset, but the calibrated model is of particular "
                        "kernels; name one, such as triton");
  }
  if (selection.kernel && selection.model != ModelName::kOrigami &&
      kernels::HasOwnCore(selection.device.arch)) {
    return parts_->Calibrated().NewSelector(selection);
  }
  Selection mended = selection;
  if (selection.model != ModelName::kOrigami)
    mended.least_m = kShortestTileSide;
  return selection.kernel ? NewSelectorBesideDefault(parts_->origami, mended)
                          : parts_->origami.NewSelector(mended);
}

}  // namespace tileplan
