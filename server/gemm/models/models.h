// Every cost model behind one, under one calibration.

#ifndef TILEPLAN_SERVER_GEMM_MODELS_MODELS_H_
#define TILEPLAN_SERVER_GEMM_MODELS_MODELS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/gemm/selector.h"

namespace tileplan {

class Models final : public CostModel {
 public:
  Models();  // With the built-in calibration alone.
  ~Models() override;

  // With a calibration file on top of it.
  static absl::StatusOr<std::shared_ptr<Models>> CalibratedByFile(
      const std::string& path);

  // The calibrated model scores a named kernel, if it knows the architecture.
  // Origami scores the rest.
  absl::StatusOr<std::unique_ptr<Selector>> NewSelector(
      const Selection& selection) override;

  // Of the user's calibration, however its file was laid out. Empty if there is
  // none.
  const std::string& digest() const { return digest_; }

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  std::string digest_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_MODELS_MODELS_H_
