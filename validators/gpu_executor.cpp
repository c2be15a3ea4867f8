#include <fmt/core.h>
#include <map>
#include <mutex>

#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/errors.hpp>
#include <lanewise/runtime/machine.hpp>
#include <lanewise/runtime/module.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::validators {
namespace {

/// The first thing that ptxas objected to, if it was ptxas that refused.
std::optional<std::string> ptxas_refusal(const std::string& log) {
  for (std::size_t at = log.find("ptxas"); at != std::string::npos; at = log.find("\nptxas", at + 1)) {
    const std::string line = log.substr(at, log.find('\n', at + 1) - at);
    const std::size_t error = line.find("error");
    if (error != std::string::npos) return line.substr(line.find(": ", error) + 2);
  }
  return std::nullopt;
}

template <class T>
void reserve(runtime::Buffer<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer = runtime::Buffer<T>(size);
}

class GpuExecutor final : public Executor {
 public:
  GpuExecutor(int ordinal, std::chrono::milliseconds timeout)
      : device_(runtime::open_device(ordinal)), timeout_(timeout) {}

  [[nodiscard]] formats::Source source() const override { return formats::Source::gpu; }
  [[nodiscard]] formats::Machine machine() const override { return runtime::describe_machine(device_); }
  [[nodiscard]] Arch arch() const override { return device_.arch; }

  void prepare(std::span<const KernelCode> kernels) override {
    try {
      load(kernels);
    } catch (const runtime::CompileError&) {
      // `run` compiles them one at a time, and so finds which are at fault.
      return;
    }
  }

  Outputs run(const Harness& harness, std::span<const Word> trials) override {
    const Setup& setup = harness.setup();
    if (setup.blocks > 1 && device_.compile_target.sm < 90) throw CannotRun("its check needs sm_90 or later");
    const std::size_t count = trials.size() / setup.input_words;
    Outputs outputs{std::vector<Word>(count * setup.output_words), std::vector<int>(count)};
    if (count == 0) return outputs;
    const runtime::Kernel kernel = kernel_for(setup.kernel);

    const std::scoped_lock lock(device_mutex_);
    if (lost_) throw Abandoned();
    device_.make_current();
    try {
      launch(kernel, setup, trials, static_cast<int>(count));
      if (runtime::wait_for(nullptr, timeout_)) {
        outputs_.download(outputs.words);
        sms_.download(outputs.sms);
        return outputs;
      }
    } catch (const runtime::DeviceError& error) {
      lost_ = true;
      throw KernelFault(error.what());
    }
    lost_ = true;
    throw KernelFault(fmt::format("the kernel hung: it was still running after {} ms.", timeout_.count()));
  }

 private:
  void load(std::span<const KernelCode> kernels) {
    const runtime::Binary binary = runtime::compile({.text = module_source(kernels), .target = device_.compile_target});
    const std::scoped_lock lock(device_mutex_);
    if (lost_) throw Abandoned();
    const runtime::Module module(device_, binary);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      kernels_.emplace(kernels[i].call, module.kernel(fmt::format("check_{}", i)));
    }
  }

  runtime::Kernel kernel_for(const KernelCode& code) {
    if (const std::scoped_lock lock(device_mutex_); kernels_.contains(code.call)) return kernels_.at(code.call);
    try {
      load({&code, 1});
    } catch (const runtime::CompileError& error) {
      if (const auto reason = ptxas_refusal(error.log())) throw CannotRun("the compiler does not take it: " + *reason);
      throw;
    } catch (const runtime::DeviceError& error) {
      // The driver assembles for a GPU that is newer than the compiler, so it is the one to refuse.
      if (device_.compile_target.sm <= runtime::compiler_archs().back().sm) throw;
      throw CannotRun(fmt::format("the driver does not take it: {}", error.what()));
    }
    const std::scoped_lock lock(device_mutex_);
    return kernels_.at(code.call);
  }

  void launch(const runtime::Kernel& kernel, const Setup& setup, std::span<const Word> trials, int count) {
    const std::size_t output_words = std::size_t{1} * count * setup.output_words;
    reserve(inputs_, trials.size());
    reserve(outputs_, output_words);
    reserve(sms_, count);
    inputs_.upload(trials);
    runtime::fill_bytes(outputs_.data(), poison_byte, output_words * sizeof(Word));
    if (setup.tensor) upload_maps(setup, *setup.tensor, count);
    kernel.launch({.grid = {count * setup.blocks},
                   .block = {setup.threads},
                   .shared_bytes = launch_shared_bytes(setup.shared_bytes),
                   .cluster = {setup.blocks}},
                  CheckLaunch{inputs_.data(), outputs_.data(), sms_.data(), maps_.data(), setup.input_words,
                              setup.output_words, setup.choice});
  }

  void upload_maps(const Setup& setup, TrialTensor tensor, int count) {
    const Word* const first = (tensor.in_output ? outputs_ : inputs_).data() + tensor.offset_words;
    std::vector<TensorMap> maps;
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      tensor.map.base = first + i * (tensor.in_output ? setup.output_words : setup.input_words);
      maps.push_back(runtime::encode(tensor.map));
    }
    reserve(maps_, maps.size());
    maps_.upload(maps);
  }

  runtime::Device device_;
  std::chrono::milliseconds timeout_;

  /// One kernel runs at a time, so that a fault is always the fault of the kernel that is waited for.
  std::mutex device_mutex_;
  bool lost_ = false;
  std::map<std::string, runtime::Kernel> kernels_;
  runtime::Buffer<Word> inputs_;
  runtime::Buffer<Word> outputs_;
  runtime::Buffer<int> sms_;
  runtime::Buffer<TensorMap> maps_;
};

}  // namespace

std::unique_ptr<Executor> gpu_executor(int ordinal, std::chrono::milliseconds kernel_timeout) {
  return std::make_unique<GpuExecutor>(ordinal, kernel_timeout);
}

}  // namespace lw::validators
