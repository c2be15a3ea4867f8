#include <lanewise/validators/kernel_check/device_run.hpp>

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/children.hpp>
#include <lanewise/runtime/errors.hpp>
#include <lanewise/runtime/module.hpp>
#include <lanewise/runtime/offline_compiler.hpp>
#include <lanewise/runtime/process.hpp>

namespace lw::validators::kernel_check {

Contents run_on_device(const runtime::Device& device, const std::string& cubin, const std::string& symbol,
                       const Setup& setup) {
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

DeviceRun run_in_child(const std::string& ptx, const std::string& symbol, const Setup& setup) {
  const runtime::ScratchFolder folder;
  const std::filesystem::path printed = folder.path() / "printed";
  static constexpr const char* gpu_key = "gpu";
  static constexpr const char* failure_key = "failure";
  const runtime::ChildWork work = [&](const runtime::Send& send) {
    const int output = creat(printed.c_str(), S_IRUSR | S_IWUSR);
    if (output < 0 || dup2(output, STDOUT_FILENO) < 0) throw Unavailable("cannot keep what the kernel prints.");
    const runtime::Device device = runtime::open_device();
    const std::string cubin = runtime::assemble_unfused(ptx, device.compile_target);
    send({{gpu_key, {device.label(), device.compile_target.sm}}});
    try {
      int index = 0;
      for (const auto& bytes : run_on_device(device, cubin, symbol, setup)) {
        formats::write_file_atomically(folder.path() / std::to_string(index++),
                                       std::string(bytes.begin(), bytes.end()));
      }
    } catch (const runtime::DeviceError& error) {
      send({{failure_key, error.what()}});
    }
    static_cast<void>(std::fflush(stdout));
  };
  DeviceRun result;
  const auto receive = [&](std::size_t, const formats::Json& message) {
    if (message.contains(gpu_key)) {
      result.gpu = message.at(gpu_key).at(0);
      result.arch.sm = message.at(gpu_key).at(1);
    } else {
      result.failure = message.at(failure_key);
    }
  };
  const runtime::ChildrenEnd end = runtime::run_children({work}, receive, std::chrono::seconds(60));
  if (end.interrupted) throw Unavailable("the run on the GPU was interrupted.");
  if (const auto& death = end.deaths.at(0)) result.failure = *death;
  for (std::size_t i = 0; result.failure.empty() && i < setup.launch.buffers.size(); ++i) {
    const std::string bytes = formats::read_file(folder.path() / std::to_string(i));
    result.contents.emplace_back(bytes.begin(), bytes.end());
  }
  if (result.failure.empty()) result.output = formats::read_file(printed);
  return result;
}

}  // namespace lw::validators::kernel_check
