#ifndef TILEPLAN_TESTS_FUZZ_MUTATOR_H_
#define TILEPLAN_TESTS_FUZZ_MUTATOR_H_

#include <random>

#include "google/protobuf/message.h"

namespace tileplan::fuzz {

// Changes one field, at any depth. Flipping bytes would seldom get past the
// check for unknown fields.
void Mutate(google::protobuf::Message& message, std::minstd_rand& random);

}  // namespace tileplan::fuzz

// libFuzzer's own.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

#endif  // TILEPLAN_TESTS_FUZZ_MUTATOR_H_
