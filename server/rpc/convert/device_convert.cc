#include "server/rpc/convert/device_convert.h"

#include "server/base/error.h"
#include "server/rpc/convert/enums.h"

namespace tileplan {
namespace {

DeviceSpec FromProto(const v1::Device& device) {
  const v1::MatrixRates& rates = device.flops_per_cycle();
  const v1::Links& links = device.links();
  return {.name = device.name(),
          .arch = device.arch(),
          .base_profile = device.base_profile(),
          .figures = {.cu_count = device.cu_count(),
                      .xcd_count = device.xcd_count(),
                      .lds_bytes = device.lds_bytes(),
                      .l2_bytes = device.l2_bytes(),
                      .core_mhz = device.core_mhz(),
                      .memory_mhz = device.memory_mhz(),
                      .memory_bytes = device.memory_bytes(),
                      .memory_gb_per_s = device.memory_gb_per_s()},
          .rates = {rates.at_16_bits(), rates.at_8_bits(), rates.at_4_bits()},
          .links = {links.gpus_per_node(), links.node_gb_per_s(),
                    links.network_gb_per_s(), links.point_to_point()}};
}

constexpr std::pair<DeviceSource, v1::DeviceSource> kSources[] = {
    {DeviceSource::kProfile, v1::DEVICE_SOURCE_PROFILE},
    {DeviceSource::kHip, v1::DEVICE_SOURCE_HIP},
    {DeviceSource::kKfd, v1::DEVICE_SOURCE_KFD},
    {DeviceSource::kCuda, v1::DEVICE_SOURCE_CUDA},
    {DeviceSource::kCustom, v1::DEVICE_SOURCE_CUSTOM},
};

absl::StatusOr<Device> FindDevice(const DeviceCatalog& catalog,
                                  const v1::DeviceRef& reference) {
  if (reference.has_custom()) {
    const DeviceSpec spec = FromProto(reference.custom());
    const DeviceSource source =
        EnumFromProto<kSources>(reference.custom().source());
    const bool from_driver = source == DeviceSource::kHip ||
                             source == DeviceSource::kKfd ||
                             source == DeviceSource::kCuda;
    return Within("custom", from_driver ? MakeDetectedDevice(spec, source)
                                        : MakeCustomDevice(spec));
  }
  if (reference.has_name())
    return Within("name", catalog.Find(reference.name()));
  return catalog.Default();
}

}  // namespace

absl::StatusOr<Device> ResolveDevice(const Call& call,
                                     const v1::DeviceRef& reference) {
  TILEPLAN_ASSIGN_OR_RETURN(Device device, FindDevice(call.devices, reference));
  TILEPLAN_RETURN_IF_ERROR(CheckLimit("cu_count", device.figures.cu_count,
                                      call.limits.max_cu_count));
  return device;
}

// A checked device's figures all fit their fields.
void ToProto(const Device& device, v1::Device& out) {
  const DeviceFigures& figures = device.figures;
  out.set_name(device.name);
  out.set_arch(std::string(InfoOf(device.arch).name));
  out.set_cu_count(static_cast<int32_t>(figures.cu_count));
  out.set_xcd_count(static_cast<int32_t>(figures.xcd_count));
  out.set_lds_bytes(figures.lds_bytes);
  out.set_l2_bytes(figures.l2_bytes);
  out.set_core_mhz(static_cast<int32_t>(figures.core_mhz));
  out.set_memory_mhz(static_cast<int32_t>(figures.memory_mhz));
  out.set_memory_bytes(figures.memory_bytes);
  out.set_memory_gb_per_s(static_cast<int32_t>(figures.memory_gb_per_s));
  v1::MatrixRates& rates = *out.mutable_flops_per_cycle();
  rates.set_at_16_bits(static_cast<int32_t>(device.rates.at_16_bits));
  rates.set_at_8_bits(static_cast<int32_t>(device.rates.at_8_bits));
  rates.set_at_4_bits(static_cast<int32_t>(device.rates.at_4_bits));
  v1::Links& links = *out.mutable_links();
  links.set_gpus_per_node(static_cast<int32_t>(device.links.gpus_per_node));
  links.set_node_gb_per_s(device.links.node_gb_per_s);
  links.set_network_gb_per_s(device.links.network_gb_per_s);
  links.set_point_to_point(device.links.point_to_point);
  out.set_base_profile(device.base_profile);
  out.set_source(EnumToProto<kSources>(device.source));
  for (const std::string& name : device.unconfirmed) out.add_unconfirmed(name);
}

}  // namespace tileplan
