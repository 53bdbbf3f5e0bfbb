#ifndef TILEPLAN_SERVER_RPC_ADDRESS_H_
#define TILEPLAN_SERVER_RPC_ADDRESS_H_

namespace tileplan {

// Where the server listens, and clients look, unless told otherwise.
inline constexpr char kDefaultAddress[] = "127.0.0.1:7470";

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_ADDRESS_H_
