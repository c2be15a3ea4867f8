#include <lanewise/debug/check/device.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include <lanewise/debug/check/report.hpp>
#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/judge/terms.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/compiler/offline_compiler.hpp>
#include <lanewise/runtime/module.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>
#include <lanewise/support/children.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug {

Contents run_on_device(const runtime::Device& device, const std::string& cubin, const std::string& symbol,
                       const KernelSetup& setup) {
  const emulator::Launch& launch = setup.launch;
  const runtime::Kernel kernel = runtime::Module(device, {.cubin = cubin}).kernel(symbol);
  std::vector<runtime::Buffer<std::uint8_t>> buffers;
  for (emulator::Buffer buffer : launch.buffers) {
    buffer.bytes.resize(std::max<std::size_t>(buffer.bytes.size(), 1));
    buffers.emplace_back(std::span<const std::uint8_t>(buffer.bytes));
  }
  Contents parameters = launch.parameters;
  std::vector<runtime::Buffer<TensorMap>> maps;
  for (Binding binding : setup.bindings) {
    const void* address = buffers[binding.buffer].data();
    std::uint8_t* place = &parameters[binding.parameter][binding.offset];
    if (binding.map) {
      binding.map->base = address;
      const TensorMap map = runtime::encode(*binding.map);
      if (!binding.map_by_pointer) {
        std::memcpy(place, &map, sizeof map);
        continue;
      }
      address = maps.emplace_back(std::span(&map, 1)).data();
    }
    std::memcpy(place, static_cast<const void*>(&address), sizeof address);
  }
  std::vector<const void*> pointers;
  for (const auto& parameter : parameters) pointers.push_back(parameter.data());
  pointers.push_back(nullptr);
  const auto extent = [](const emulator::Dim3& size) { return runtime::Extent{size[0], size[1], size[2]}; };
  kernel.launch_with(
      {extent(launch.grid), extent(launch.block), launch.shared_bytes.value_or(0), extent(launch.cluster)},
      pointers.data());
  Contents contents;
  for (const auto& buffer : buffers) contents.push_back(buffer.download());
  if (buffers.empty()) (void)runtime::Buffer<std::uint8_t>(1).download();
  return contents;
}

DeviceRun run_in_child(const std::string& ptx, const std::string& symbol, const KernelSetup& setup) {
  const support::ScratchFolder folder;
  const std::filesystem::path printed = folder.path() / "printed";
  static constexpr const char* gpu_key = "gpu";
  static constexpr const char* failure_key = "failure";
  const support::ChildWork work = [&](const support::Send& send) {
    const int output = creat(printed.c_str(), S_IRUSR | S_IWUSR);
    if (output < 0 || dup2(output, STDOUT_FILENO) < 0) throw Unavailable("cannot keep what the kernel prints.");
    const runtime::Device device = runtime::open_device();
    const std::string cubin = runtime::assemble_unfused(ptx, device.compile_target);
    send({{gpu_key, {device.label(), device.compile_target.sm}}});
    try {
      int index = 0;
      for (const auto& bytes : run_on_device(device, cubin, symbol, setup)) {
        support::write_file_atomically(folder.path() / std::to_string(index++),
                                       std::string(bytes.begin(), bytes.end()));
      }
    } catch (const runtime::DeviceError& error) {
      send({{failure_key, error.what()}});
    }
    static_cast<void>(std::fflush(stdout));
  };
  DeviceRun result;
  const auto receive = [&](std::size_t, const support::Json& message) {
    if (message.contains(gpu_key)) {
      result.gpu = message.at(gpu_key).at(0);
      result.arch.sm = message.at(gpu_key).at(1);
    } else {
      result.failure = message.at(failure_key);
    }
  };
  const support::ChildrenEnd end = support::run_children({work}, receive, std::chrono::seconds(60));
  if (end.interrupted) throw Unavailable("the run on the GPU was interrupted.");
  if (const auto& death = end.deaths.at(0)) result.failure = *death;
  for (std::size_t i = 0; result.failure.empty() && i < setup.launch.buffers.size(); ++i) {
    const std::string bytes = support::read_file(folder.path() / std::to_string(i));
    result.contents.emplace_back(bytes.begin(), bytes.end());
  }
  if (result.failure.empty()) result.output = support::read_file(printed);
  return result;
}

namespace {

/// A GPU drops what overflows its printf buffer.
constexpr std::size_t most_compared_output = 1 << 14;

/// Threads print in any order, and may share a line, so only the count of each character is certain to agree.
bool prints_alike(std::string x, std::string y) {
  std::ranges::sort(x);
  std::ranges::sort(y);
  return x == y;
}

/// Says what it covered, and returns what differs, if anything.
std::string compare_output(const emulator::Run& run, const DeviceRun& real, std::vector<std::string>& covered) {
  if (run.output.empty() && real.output.empty()) return {};
  if (prints_alike(run.output, real.output)) {
    covered.push_back(fmt::format("On {}, it prints the same characters as in the emulator{}.", real.gpu,
                                  run.output == real.output ? "" : ", in another order"));
    return {};
  }
  if (run.inexact || run.output.size() > most_compared_output || run.output.find("0x") != std::string::npos) {
    covered.push_back(fmt::format(
        "On {}, it prints other text, which addresses, approximate instructions or its length may explain.", real.gpu));
    return {};
  }
  const auto model = support::split_lines(run.output);
  for (const std::string_view line : support::split_lines(real.output)) {
    if (std::ranges::find(model, line) == model.end())
      return fmt::format("Only the GPU prints {}", support::excerpt(line));
  }
  return "The GPU prints another number of lines";
}

/// Likewise.
std::string compare_buffers(const emulator::Run& run, const DeviceRun& real, std::vector<std::string>& covered,
                            Finding& finding) {
  const DeviceDifference difference = compare_bits(run, real.contents);
  if (difference.elements == 0) return {};
  covered.push_back(fmt::format("On {}, {} of {} elements have the same bits as in the emulator{}.", real.gpu,
                                difference.elements - difference.unequal, difference.elements,
                                difference.unequal > 0 && difference.beyond_bounds == 0
                                    ? ", and the rest are within the bounds of approximate instructions"
                                    : ""));
  if (difference.beyond_bounds == 0) return {};
  finding.operand = operand_name(run.buffers[difference.buffer]);
  return difference.first;
}

}  // namespace

DeviceDifference compare_bits(const emulator::Run& run, const Contents& device) {
  DeviceDifference difference;
  for (int index = 0; index < std::ssize(run.buffers); ++index) {
    const emulator::Buffer& model = run.buffers[index];
    emulator::Buffer real = model;
    real.bytes = device.at(index);
    const std::size_t count = std::min(model.bytes.size(), real.bytes.size()) * 8 / model.type.bits;
    double typical = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double value = model.type.decode(model.get(i));
      if (std::isfinite(value)) typical += std::abs(value) / static_cast<double>(count);
    }
    const double share = std::max(inexact_share, std::ldexp(4.0, -info(model.type.format).fraction_bits));
    difference.elements += count;
    for (std::size_t i = 0; i < count; ++i) {
      if (model.get(i) == real.get(i)) continue;
      ++difference.unequal;
      const double x = model.type.decode(model.get(i));
      const double y = model.type.decode(real.get(i));
      if (run.inexact && is_float(model.type.format) && std::abs(x - y) <= share * (std::abs(x) + typical)) continue;
      if (difference.beyond_bounds++ > 0) continue;
      const emulator::Element element = model.element(index, i);
      difference.buffer = index;
      difference.first = fmt::format("{} is {} ({:#x}) on the GPU and {} ({:#x}) in the emulator",
                                     element_text(run.buffers, element, element), y, real.get(i), x, model.get(i));
    }
  }
  return difference;
}

void judge_device(const emulator::Run& run, const DeviceRun& real, const std::string& file, KernelReport& report) {
  Finding finding{.kind = FindingKind::wrong_result, .file = file};
  const std::size_t said = report.covered.size();
  if (!real.failure.empty()) {
    finding.message = fmt::format("On {} the kernel failed: {}", real.gpu, real.failure);
  } else {
    const std::string stored = compare_buffers(run, real, report.covered, finding);
    const std::string printed = compare_output(run, real, report.covered);
    if (!stored.empty() || !printed.empty()) {
      finding.message = (stored.empty() ? printed : stored) +
                        ". The kernel may depend on timing, or the model may be wrong for this GPU: `lanewise "
                        "validate` tells.";
    } else if (report.covered.size() == said) {
      report.covered.push_back(
          fmt::format("It ran on {}, but it uses no buffer and prints nothing, so nothing was compared.", real.gpu));
    }
  }
  if (finding.message.empty()) return;
  if (has_errors(report.findings)) {
    report.covered.push_back(finding.message);
  } else {
    report.findings.insert(report.findings.begin(), finding);
  }
}

}  // namespace lw::debug
