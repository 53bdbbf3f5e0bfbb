// The HTTP port, from its bytes to its responses, with no socket.

#ifndef TILEPLAN_TESTS_FUZZ_HTTP_TARGETS_H_
#define TILEPLAN_TESTS_FUZZ_HTTP_TARGETS_H_

#include <string>

namespace tileplan::fuzz {

// Takes all that a connection sends.
void HttpBytes(const std::string& bytes);

// Takes a path, a line end, and a body.
void JsonRoute(const std::string& text);

}  // namespace tileplan::fuzz

#endif  // TILEPLAN_TESTS_FUZZ_HTTP_TARGETS_H_
