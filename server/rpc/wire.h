// What the server and its clients agree on besides the protos.

#ifndef TILEPLAN_SERVER_RPC_WIRE_H_
#define TILEPLAN_SERVER_RPC_WIRE_H_

namespace tileplan {

inline constexpr char kDefaultAddress[] = "127.0.0.1:7470";

// The trailer in which a failed call carries its v1::Error.
inline constexpr char kErrorTrailer[] = "tileplan-error-bin";

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_WIRE_H_
