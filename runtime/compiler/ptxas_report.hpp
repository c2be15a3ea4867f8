// Reading ptxas' log.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lw::runtime {

/// What ptxas reports for one kernel.
struct KernelResources {
  std::string name;
  int registers = 0;
  int stack_bytes = 0;
  int spill_store_bytes = 0;
  int spill_load_bytes = 0;

  [[nodiscard]] int spill_bytes() const { return spill_store_bytes + spill_load_bytes; }
};

std::vector<KernelResources> parse_ptxas_report(std::string_view log);

/// The code of a warning that ptxas only mentions in passing, though it costs a kernel much of its speed.
std::optional<std::string_view> degradation_in(std::string_view log);

struct PtxasError {
  int ptx_line = 0;  ///< 0 if it names none.
  std::string message;
  bool fatal = false;  ///< ptxas gave up, which need not be the fault of any one instruction.
};

/// Those in a log of ptxas, or of NVRTC, which runs it.
std::vector<PtxasError> ptxas_errors(std::string_view log);

}  // namespace lw::runtime
