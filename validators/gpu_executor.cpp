// The executor that runs trials on a GPU.
#include <fmt/core.h>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/errors.hpp>
#include <lanewise/runtime/machine.hpp>
#include <lanewise/runtime/module.hpp>
#include <lanewise/runtime/ptxas_report.hpp>
#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/kernel_source.hpp>

namespace lw::validators {
namespace {

template <class T>
void reserve(runtime::Buffer<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer = runtime::Buffer<T>(size);
}

struct OnDevice {
  std::map<std::string, runtime::Kernel> kernels;
  runtime::Buffer<Word> inputs;
  runtime::Buffer<Word> outputs;
  runtime::Buffer<int> sms;
  runtime::Buffer<TensorMap> maps;
};

class GpuExecutor final : public Executor {
 public:
  GpuExecutor(int ordinal, std::chrono::milliseconds timeout)
      : device_(runtime::open_device(ordinal)), timeout_(timeout) {}

  ~GpuExecutor() override {
    // Freeing memory or unloading a module would wait for a hung kernel.
    if (lost_) std::ignore = held_.release();
  }

  [[nodiscard]] formats::Source source() const override { return formats::Source::gpu; }
  [[nodiscard]] formats::Machine machine() const override { return runtime::describe_machine(device_); }
  [[nodiscard]] Arch arch() const override { return device_.arch; }

  void prepare(std::span<const KernelCode> kernels) override {
    try {
      load(kernels);
    } catch (const runtime::CompileError&) {
      // `run` compiles them one at a time, and so finds which are at fault.
      return;
    } catch (const runtime::DeviceError&) {
      if (!runtime::driver_assembles(device_.compile_target)) throw;
    }
  }

  Outputs run(const Harness& harness, std::span<const Word> trials) override {
    const Setup& setup = harness.setup();
    if (setup.blocks > 1 && !has_clusters(device_.compile_target))
      throw CannotRun("its check needs clusters, which came with sm_90");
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
        held_->outputs.download(outputs.words);
        held_->sms.download(outputs.sms);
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
      held_->kernels.emplace(kernels[i].call, module.kernel(check_symbol(i)));
    }
  }

  runtime::Kernel kernel_for(const KernelCode& code) {
    if (const std::scoped_lock lock(device_mutex_); held_->kernels.contains(code.call))
      return held_->kernels.at(code.call);
    try {
      load({&code, 1});
    } catch (const runtime::CompileError& error) {
      for (const runtime::PtxasError& refusal : runtime::ptxas_errors(error.log())) {
        if (!refusal.fatal) throw CannotRun("the compiler does not take it: " + refusal.message);
      }
      throw;
    } catch (const runtime::DeviceError& error) {
      // Whoever assembles is the one to refuse a form.
      if (!runtime::driver_assembles(device_.compile_target)) throw;
      throw CannotRun(fmt::format("the driver does not take it: {}", error.what()));
    }
    const std::scoped_lock lock(device_mutex_);
    return held_->kernels.at(code.call);
  }

  void launch(const runtime::Kernel& kernel, const Setup& setup, std::span<const Word> trials, int count) {
    const std::size_t output_words = std::size_t{1} * count * setup.output_words;
    reserve(held_->inputs, trials.size());
    reserve(held_->outputs, output_words);
    reserve(held_->sms, count);
    held_->inputs.upload(trials);
    runtime::fill_bytes(held_->outputs.data(), poison_byte, output_words * sizeof(Word));
    if (setup.tensor) upload_maps(setup, *setup.tensor, count);
    kernel.launch({.grid = {count * setup.blocks},
                   .block = {setup.threads},
                   .shared_bytes = launch_shared_bytes(setup.shared_bytes),
                   .cluster = {setup.blocks}},
                  CheckLaunch{held_->inputs.data(), held_->outputs.data(), held_->sms.data(), held_->maps.data(),
                              setup.input_words, setup.output_words, setup.choice});
  }

  void upload_maps(const Setup& setup, TrialTensor tensor, int count) {
    const Word* const first = (tensor.in_output ? held_->outputs : held_->inputs).data() + tensor.offset_words;
    std::vector<TensorMap> maps;
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      tensor.map.base = first + i * (tensor.in_output ? setup.output_words : setup.input_words);
      maps.push_back(runtime::encode(tensor.map));
    }
    reserve(held_->maps, maps.size());
    held_->maps.upload(maps);
  }

  runtime::Device device_;
  std::chrono::milliseconds timeout_;

  /// One kernel runs at a time, so that a fault is always the fault of the kernel that is waited for.
  std::mutex device_mutex_;
  bool lost_ = false;
  std::unique_ptr<OnDevice> held_ = std::make_unique<OnDevice>();
};

}  // namespace

std::unique_ptr<Executor> gpu_executor(int ordinal, std::chrono::milliseconds kernel_timeout) {
  return std::make_unique<GpuExecutor>(ordinal, kernel_timeout);
}

}  // namespace lw::validators
