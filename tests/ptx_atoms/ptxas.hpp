// Asking ptxas which of many forms it takes.
#pragma once

#include <fmt/core.h>
#include <set>
#include <sstream>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>

namespace lw::testing {

template <class AnyForm>
class Ptxas {
 public:
  /// Gives, on one line, the body of a kernel that uses the form.
  using Body = std::string (*)(const AnyForm&);

  Ptxas(std::filesystem::path program, Arch arch, Body body) : program_(std::move(program)), arch_(arch), body_(body) {}

  /// Drops what ptxas refuses by line. Some forms pass that and fail later with no line: halving finds those.
  std::vector<AnyForm> taken(std::vector<AnyForm> forms) {
    while (!forms.empty()) {
      const support::ProcessResult result = assemble(forms);
      if (result.status == 0) break;
      std::set<std::size_t, std::greater<>> refused;
      std::istringstream log(result.err);
      for (std::string line; std::getline(log, line);) {
        const std::size_t at = line.find(", line ");
        if (at == std::string::npos || line.find("; error") == std::string::npos) continue;
        refused.insert(std::stoul(line.substr(at + 7)) - 2);
      }
      if (refused.empty()) return taken_by_halves(forms);
      for (const std::size_t index : refused) forms.erase(forms.begin() + static_cast<std::ptrdiff_t>(index));
    }
    return forms;
  }

 private:
  std::vector<AnyForm> taken_by_halves(const std::vector<AnyForm>& forms) {
    if (forms.size() == 1) return {};
    const auto middle = forms.begin() + std::ssize(forms) / 2;
    std::vector<AnyForm> kept = taken({forms.begin(), middle});
    std::ranges::copy(taken({middle, forms.end()}), std::back_inserter(kept));
    return kept;
  }

  support::ProcessResult assemble(const std::vector<AnyForm>& forms) {
    const int version = runtime::compiler_ptx_version();
    std::string ptx =
        fmt::format(".version {}.{} .target {} .address_size 64\n", version / 10, version % 10, target_name(arch_));
    for (std::size_t i = 0; i < forms.size(); ++i) ptx += fmt::format(".entry k{}() {{ {} }}\n", i, body_(forms[i]));
    support::write_file_atomically(folder_.path() / "forms.ptx", ptx);
    return support::run_process(
        {program_, "-arch=" + target_name(arch_), folder_.path() / "forms.ptx", "-o", folder_.path() / "forms.cubin"});
  }

  std::filesystem::path program_;
  Arch arch_;
  Body body_;
  support::ScratchFolder folder_;
};

}  // namespace lw::testing
