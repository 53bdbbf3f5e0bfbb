#ifndef TILEPLAN_SERVER_RPC_HANDLERS_SCRATCH_ARENA_H_
#define TILEPLAN_SERVER_RPC_HANDLERS_SCRATCH_ARENA_H_

#include "google/protobuf/arena.h"

namespace tileplan {

// Holds short-lived messages. It starts on the stack, so that a small call
// allocates nothing for them.
class ScratchArena {
 public:
  ScratchArena() : arena_(OptionsOver(first_block_)) {}

  template <typename Message>
  Message& New() {
    return *Message::default_instance().New(&arena_);
  }

 private:
  static constexpr size_t kFirstBlockBytes = 4096;

  static google::protobuf::ArenaOptions OptionsOver(char* first_block) {
    google::protobuf::ArenaOptions options;
    options.initial_block = first_block;
    options.initial_block_size = kFirstBlockBytes;
    options.start_block_size = options.max_block_size = 32 << 10;
    return options;
  }

  alignas(8) char first_block_[kFirstBlockBytes];
  google::protobuf::Arena arena_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_SCRATCH_ARENA_H_
