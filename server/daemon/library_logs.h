#ifndef TILEPLAN_SERVER_DAEMON_LIBRARY_LOGS_H_
#define TILEPLAN_SERVER_DAEMON_LIBRARY_LOGS_H_

namespace tileplan {

// Sends the libraries' own logs through Log, so that every line is JSON.
void CaptureLibraryLogs();

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_LIBRARY_LOGS_H_
