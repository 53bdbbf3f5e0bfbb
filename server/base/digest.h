#ifndef TILEPLAN_SERVER_BASE_DIGEST_H_
#define TILEPLAN_SERVER_BASE_DIGEST_H_

#include <memory>
#include <string>

#include "absl/strings/string_view.h"

struct evp_md_ctx_st;

namespace tileplan {

// In hexadecimal.
std::string Sha256(absl::string_view bytes);

// The same, for bytes that come in pieces.
class Sha256Stream {
 public:
  Sha256Stream();

  void Add(absl::string_view bytes);
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_DIGEST_H_
