#ifndef TILEPLAN_SERVER_RPC_HANDLERS_EDITION_H_
#define TILEPLAN_SERVER_RPC_HANDLERS_EDITION_H_

#include <memory>
#include <string>
#include <utility>

#include "server/base/digest.h"
#include "server/gemm/models/models.h"
#include "server/rpc/build_info.h"

namespace tileplan {

// The cost models under one calibration, and the fingerprint of their answers.
struct Edition {
  explicit Edition(std::shared_ptr<Models> its_models)
      : models(std::move(its_models)) {
    if (!models->digest().empty())
      fingerprint =
          Sha256(fingerprint + models->digest()).substr(0, fingerprint.size());
  }

  std::shared_ptr<Models> models;
  std::string fingerprint = kFingerprint;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_EDITION_H_
