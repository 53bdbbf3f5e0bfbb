// Defined in a file that build_info.cmake writes.

#ifndef TILEPLAN_SERVER_RPC_BUILD_INFO_H_
#define TILEPLAN_SERVER_RPC_BUILD_INFO_H_

namespace tileplan {

extern const char* const kVersion;

// Of the source and not the binary, so that it is the same on every processor.
extern const char* const kFingerprint;

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_BUILD_INFO_H_
