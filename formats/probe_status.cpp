#include <lanewise/formats/probe_status.hpp>

#include <nlohmann/json.hpp>

namespace lw::formats {

const char* name(ProbeStatus status) {
  constexpr std::array names{"proved", "unproved", "skipped", "refused", "failed"};
  return names.at(static_cast<std::size_t>(status));
}

ProbeStatus status_of(const Json& probe) {
  for (const ProbeStatus status : probe_statuses) {
    if (probe.at("status") == name(status)) return status;
  }
  return ProbeStatus::failed;
}

}  // namespace lw::formats
