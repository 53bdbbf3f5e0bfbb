#ifndef TILEPLAN_SERVER_FLAGS_PLANNING_OPTIONS_H_
#define TILEPLAN_SERVER_FLAGS_PLANNING_OPTIONS_H_

#include <string>

#include "server/hardware/discovery.h"

namespace tileplan {

// What is planned for, and by which constants.
struct PlanningOptions {
  std::string device_name;
  std::string device_file;
  std::string calibration;
  ProbeOptions probe;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_FLAGS_PLANNING_OPTIONS_H_
