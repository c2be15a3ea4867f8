#include <lanewise/emulator/ptx/symbols.hpp>

#include <cxxabi.h>
#include <cstdlib>
#include <memory>

namespace lw::emulator {

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : symbol;
}

std::string plain_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::string name = demangled(symbol.substr(0, symbol.find("_$")));
  return name.substr(name.rfind(':') + 1);
}

}  // namespace lw::emulator
