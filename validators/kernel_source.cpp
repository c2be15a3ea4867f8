#include <lanewise/validators/kernel_source.hpp>

#include <fmt/core.h>

namespace lw::validators {

std::string source_prelude(const std::set<std::string>& headers) {
  std::string source;
  for (const std::string& header : headers) source += fmt::format("#include <lanewise/validators/{}>\n", header);
  return source + "using namespace lw;\nusing namespace lw::validators;\n";
}

std::string module_source(std::span<const KernelCode> kernels) {
  std::set<std::string> headers;
  for (const KernelCode& kernel : kernels) headers.insert(kernel.header);
  std::string source = source_prelude(headers);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    source += fmt::format("extern \"C\" __global__ void {}(const CheckLaunch launch) {{ {}(launch); }}\n",
                          check_symbol(i), kernels[i].call);
  }
  return source;
}

std::string check_symbol(std::size_t index) { return fmt::format("check_{}", index); }

}  // namespace lw::validators
