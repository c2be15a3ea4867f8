#include <lanewise/runtime/sensors.hpp>

#include <array>
#include <thread>
#include <utility>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/shared_library.hpp>

namespace lw::runtime {
namespace {

// A toolkit may lack nvml.h, so the few signatures and constants come from NVML's API reference. 0 is success.
struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int type = 0;
  int status = 0;
  unsigned value[2] = {};  // A union, whose unsigned int is the first.
};

struct Temperature {
  unsigned version = 1U << 24 | sizeof(Temperature);
  int sensor = 0;
  int celsius = 0;
};

struct Nvml {
  int (*by_uuid)(const char*, void**);
  int (*by_pci_bus_id)(const char*, void**);
  int (*clock)(void*, int, unsigned*);
  int (*milliwatts)(void*, unsigned*);
  int (*field_values)(void*, int, FieldValue*);
  int (*temperature)(void*, int, unsigned*);
  int (*versioned_temperature)(void*, Temperature*);
  int (*throttle_reasons)(void*, unsigned long long*);
  int (*driver_version)(char*, unsigned);
};

constexpr int sm_clock = 1;
constexpr int die_sensor = 0;
constexpr unsigned instant_power_field = 186;
constexpr std::pair<unsigned, const char*> throttle_bits[] = {
    {0x2, "application clocks"},  {0x4, "power cap"},           {0x8, "hardware slowdown"}, {0x10, "sync boost"},
    {0x20, "thermal (software)"}, {0x40, "thermal (hardware)"}, {0x80, "power brake"},      {0x100, "display clock"},
    {0x200, "board limit"},       {0x400, "reliability"}};

/// For a call that only some drivers have.
template <class Function>
bool try_bind(const SharedLibrary& library, Function*& function, const char* symbol) {
  try {
    library.bind(function, symbol);
    return true;
  } catch (const Unavailable&) {
    return false;
  }
}

std::optional<Nvml> load() {
  const auto library = SharedLibrary::open("libnvidia-ml.so.1");
  if (!library) return std::nullopt;
  Nvml api{};
  int (*initialise)() = nullptr;
  try {
    library->bind(initialise, "nvmlInit_v2");
    library->bind(api.by_uuid, "nvmlDeviceGetHandleByUUID");
    library->bind(api.by_pci_bus_id, "nvmlDeviceGetHandleByPciBusId_v2");
    library->bind(api.clock, "nvmlDeviceGetClockInfo");
    library->bind(api.milliwatts, "nvmlDeviceGetPowerUsage");
    library->bind(api.field_values, "nvmlDeviceGetFieldValues");
    library->bind(api.driver_version, "nvmlSystemGetDriverVersion");
  } catch (const Unavailable&) {
    return std::nullopt;
  }
  // CUDA 13 deprecates the older call of each pair, and older drivers lack the newer.
  if (!try_bind(*library, api.temperature, "nvmlDeviceGetTemperature")) {
    try_bind(*library, api.versioned_temperature, "nvmlDeviceGetTemperatureV");
  }
  if (!try_bind(*library, api.throttle_reasons, "nvmlDeviceGetCurrentClocksThrottleReasons")) {
    try_bind(*library, api.throttle_reasons, "nvmlDeviceGetCurrentClocksEventReasons");
  }
  if (initialise() != 0) return std::nullopt;
  return api;
}

const Nvml* nvml() {
  static const std::optional<Nvml> api = load();
  return api ? &*api : nullptr;
}

std::optional<int> celsius_of(const Nvml& api, void* handle) {
  unsigned celsius = 0;
  if (api.temperature != nullptr && api.temperature(handle, die_sensor, &celsius) == 0)
    return static_cast<int>(celsius);
  Temperature die{.sensor = die_sensor};
  if (api.versioned_temperature != nullptr && api.versioned_temperature(handle, &die) == 0) return die.celsius;
  return std::nullopt;
}

}  // namespace

Sensors::Sensors(const Device& device) {
  const Nvml* api = nvml();
  if (api == nullptr) return;
  const bool found =
      api->by_uuid(device.uuid.c_str(), &handle_) == 0 || api->by_pci_bus_id(device.pci_bus_id.c_str(), &handle_) == 0;
  if (!found) handle_ = nullptr;
}

std::optional<int> Sensors::sm_clock_mhz() const {
  unsigned mhz = 0;
  if (handle_ == nullptr || nvml()->clock(handle_, sm_clock, &mhz) != 0) return std::nullopt;
  return static_cast<int>(mhz);
}

Reading Sensors::read() const {
  if (handle_ == nullptr) return {};
  Reading reading{.sm_clock_mhz = sm_clock_mhz()};
  unsigned value = 0;
  if (nvml()->milliwatts(handle_, &value) == 0) reading.watts = value * 1e-3;
  FieldValue power{.field = instant_power_field};
  if (nvml()->field_values(handle_, 1, &power) == 0 && power.status == 0) reading.instant_watts = power.value[0] * 1e-3;
  reading.celsius = celsius_of(*nvml(), handle_);
  unsigned long long reasons = 0;
  if (nvml()->throttle_reasons == nullptr || nvml()->throttle_reasons(handle_, &reasons) != 0) return reading;
  for (const auto& [bit, name] : throttle_bits) {
    if ((reasons & bit) != 0) reading.throttle_reasons.emplace_back(name);
  }
  return reading;
}

Reading Sensors::read_while(const std::function<bool()>& busy, std::chrono::milliseconds interval,
                            Reading otherwise) const {
  Reading last = std::move(otherwise);
  for (Reading latest = last; busy(); latest = read()) {
    last = latest;
    std::this_thread::sleep_for(interval);
  }
  return last;
}

std::optional<std::string> driver_release() {
  std::array<char, 96> text{};
  if (nvml() == nullptr || nvml()->driver_version(text.data(), text.size()) != 0) return std::nullopt;
  return text.data();
}

}  // namespace lw::runtime
