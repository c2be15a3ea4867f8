#include <lanewise/debug/program/session.hpp>

#include <fmt/core.h>
#include <sys/mman.h>
#include <cstring>

#include <lanewise/debug/program/fatbin.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>
#include <lanewise/support/text.hpp>

namespace lw::debug {
namespace {

using protocol::Call;

// As cudaError_t numbers them.
constexpr std::uint64_t invalid_value = 1;
constexpr std::uint64_t out_of_memory = 2;
constexpr std::uint64_t not_found = 500;

constexpr std::size_t largest_allocation = std::size_t{256} << 30;
constexpr std::size_t shared_bytes_without_asking = 48 << 10;
constexpr std::size_t most_refusals = 5;
constexpr std::size_t most_blas_calls = 10'000;

template <class Plain>
Plain request_in(std::span<const std::uint8_t> data) {
  Plain value;
  if (data.size() < sizeof value) throw Unavailable("The program has overwritten its connection to lanewise.");
  std::memcpy(&value, data.data(), sizeof value);
  return value;
}

std::size_t static_shared_bytes(const emulator::Program& program) {
  std::size_t bytes = 0;
  for (const emulator::Variable& one : program.variables)
    bytes += one.used && one.space == emulator::Space::shared ? one.bytes : 0;
  return bytes;
}

emulator::Dim3 dim3_of(const std::array<std::uint32_t, 3>& sides) {
  return {static_cast<int>(sides[0]), static_cast<int>(sides[1]), static_cast<int>(sides[2])};
}

}  // namespace

Session::Gpu::Gpu(const ProgramRequest& request, const Executable& executable, const Intent& intent, Arch arch,
                  int shared_file)
    : device(arch, request.options.sms.value_or(0)),
      memory(device, shared_file),
      launches(request, executable, intent, device, memory),
      blas(device, memory, request.is_whole) {}

Session::Session(const ProgramRequest& request, const Executable& executable, Intent intent)
    : request_(request),
      executable_(executable),
      intent_(std::move(intent)),
      shared_file_(memfd_create("lanewise", MFD_CLOEXEC)) {}

Session::Gpu& Session::gpu() {
  if (gpu_) return *gpu_;
  Arch arch = executable_.arch.value_or(images_.empty() ? Arch{90} : oldest_assumed);
  for (std::size_t i = 0; !executable_.arch && i < images_.size(); ++i) {
    try {
      arch.sm = std::max(arch.sm, emulator::target_of(ptx_in(images_[i].bytes, {})).value_or(arch).sm);
    } catch (const Unavailable&) {  // NOLINT(bugprone-empty-catch): it is said if one of its kernels is launched.
    }
  }
  return gpu_.emplace(request_, executable_, intent_, arch, shared_file());
}

Session::Image& Session::loaded_image(std::size_t index) {
  Image& image = images_.at(index);
  if (image.module != nullptr) return image;
  image.ptx = ptx_in(image.bytes, gpu().device.arch());
  image.module = &gpu().device.load(image.ptx);
  for (const auto& [name, address] : image.module->variables()) gpu().launches.declared.insert(address);
  return image;
}

Session::Answer Session::holding(std::string data, std::array<std::uint64_t, 3> words) {
  held_ = std::move(data);
  return {{.words = words}, {reinterpret_cast<const std::uint8_t*>(held_.data()), held_.size()}};
}

Session::Answer Session::find_kernel(std::size_t image, const std::string& symbol) {
  const Image& from = loaded_image(image);
  if (!support::contains(from.ptx, ".entry " + symbol + "(")) return {{not_found}};
  LoadedKernel kernel{from.module, {.source_file = kernel_file(from.ptx, symbol)}};
  try {
    if (std::error_code ignored; std::filesystem::is_regular_file(kernel.source.source_file, ignored))
      kernel.source.source = read_source(kernel.source.source_file);
    kernel.program = load_kernel(kernel.source, from.ptx, symbol);
  } catch (const BadInput& error) {
    throw Unavailable(fmt::format("{}: {}", bare_name(symbol), error.what()));
  }
  kernel.parameters = parameters_of(kernel.source, kernel.program);
  const emulator::Program& program = kernels_.emplace_back(std::move(kernel)).program;
  std::string sizes;
  for (const int parameter : program.parameters) {
    const std::uint64_t bytes = program.variables[parameter].bytes;
    sizes.append(reinterpret_cast<const char*>(&bytes), sizeof bytes);
  }
  const long long threads = std::max(emulator::volume(program.largest_block), emulator::volume(program.required_block));
  return holding(sizes, {kernels_.size() - 1, static_shared_bytes(program),
                         static_cast<std::uint64_t>(threads > 0 ? threads : most_block_threads)});
}

Session::Answer Session::launch(std::span<const std::uint8_t> data) {
  const auto request = request_in<protocol::LaunchRequest>(data);
  LoadedKernel& kernel = kernels_.at(request.kernel);
  current_ = &kernel;
  const std::size_t allowed =
      request.allowed_shared_bytes >= 0
          ? request.allowed_shared_bytes
          : shared_bytes_without_asking - std::min(shared_bytes_without_asking, static_shared_bytes(kernel.program));
  if (request.shared_bytes > allowed) {
    throw BadInput(
        fmt::format("it asks for {} bytes of dynamic shared memory, and may have {}. Raise "
                    "cudaFuncAttributeMaxDynamicSharedMemorySize "
                    "first, and check that call: a block on {} has at most {}.",
                    request.shared_bytes, allowed, arch_name(gpu().device.arch()),
                    limits_of(gpu().device.arch()).shared_bytes_per_block));
  }
  emulator::Launch how{.grid = dim3_of(request.grid),
                       .block = dim3_of(request.block),
                       .cluster = dim3_of(request.cluster),
                       .shared_bytes = static_cast<int>(request.shared_bytes)};
  data = data.subspan(sizeof request);
  for (const int parameter : kernel.program.parameters) {
    const std::size_t bytes = std::min(kernel.program.variables[parameter].bytes, data.size());
    how.parameters.emplace_back(data.begin(), data.begin() + static_cast<std::ptrdiff_t>(bytes));
    data = data.subspan(bytes);
  }
  return holding(gpu().launches.launch(kernel, std::move(how)));
}

Session::Answer Session::answer(const protocol::Header& request, std::span<const std::uint8_t> data) {
  const auto [first, second, third] = request.words;
  const std::string text(data.begin(), data.end());
  switch (static_cast<Call>(request.code)) {
    case Call::describe:
      return {{.words = {static_cast<std::uint64_t>(gpu().device.arch().sm),
                         static_cast<std::uint64_t>(gpu().device.sm_count())}}};
    case Call::add_module:
      images_.push_back({text});
      return {{.words = {images_.size() - 1}}};
    case Call::find_kernel:
      return find_kernel(first, text);
    case Call::find_variable: {
      const auto& variables = loaded_image(first).module->variables();
      if (!variables.contains(text)) return {{not_found}};
      return {{.words = {variables.at(text), gpu().device.find(variables.at(text))->bytes.size()}}};
    }
    case Call::allocate:
      has_shared_memory_ |= second != 0;
      return first > largest_allocation ? Answer{{out_of_memory}}
                                        : Answer{{.words = {gpu().memory.allocate(first, second != 0)}}};
    case Call::holds:
      return {{.words = {gpu().device.find(first) == nullptr ? 0U : 1U}}};
    case Call::release:
      gpu().memory.release(first);
      return {};
    case Call::read: {
      const std::span<const std::uint8_t> bytes = gpu().device.read(first, second);
      fetched.insert(gpu().device.find(first)->address);
      has_read_since_a_gap_ |= !gpu().is_complete();
      return {{}, bytes};
    }
    case Call::copy: {
      const std::uint8_t* from = gpu().device.read(second, third).data();
      std::memmove(gpu().memory.write(first, third).data(), from, third);
      if (gpu().memory.incomplete.contains(gpu().device.find(second)->address))
        gpu().memory.incomplete.insert(gpu().device.find(first)->address);
      return {};
    }
    case Call::fill:
      gpu().memory.fill(first, second, data);
      return {};
    case Call::encode_map: {
      const auto map = request_in<protocol::MapRequest>(data);
      const emulator::TensorDescription made = emulator::encode_tensor_map(
          {map.type, static_cast<std::uint32_t>(map.rank), map.base, map.extents.data(), map.strides.data(),
           map.box.data(), map.steps.data(), map.interleave, map.swizzle, map.fill});
      return holding({reinterpret_cast<const char*>(&made), sizeof made});
    }
    case Call::launch:
      return launch(data);
    case Call::gemm: {
      const auto gemm = request_in<protocol::GemmRequest>(data);
      const bool adds_c = gpu().blas.adds_c(gemm);
      gpu().blas.compute(gemm);
      if (blas_calls.size() < most_blas_calls) blas_calls.push_back({gemm, ++gpu().launches.time, adds_c});
      return {};
    }
    case Call::lack:
      throw Unavailable(fmt::format("The program uses {}, which lanewise lacks.", text));
    default:
      return {};
  }
}

void Session::refuse(Call call, const std::string& why) {
  const bool is_of_memory = is_one_of(call, Call::release, Call::write, Call::read, Call::copy, Call::fill);
  Finding finding{.kind = is_of_memory ? FindingKind::out_of_bounds : FindingKind::illegal_form,
                  .file = request_.files[0]};
  std::string what = call == Call::release      ? "A free"
                     : call == Call::fill       ? "A memset"
                     : call == Call::encode_map ? "cuTensorMapEncodeTiled"
                     : call == Call::gemm       ? "A call of cuBLAS"
                                                : "A copy";
  if (call == Call::launch) {
    const emulator::Function& kernel = current_->program.functions[current_->program.kernel];
    what = "A launch of " + bare_name(kernel.name);
    if (!current_->source.source_file.empty()) finding.file = current_->source.source_file;
    locate(finding, current_->program.location(kernel.entry));
  }
  finding.message = fmt::format("{} fails: {}", what, why);
  if (refusals.size() < most_refusals && std::ranges::count(refusals, finding.message, &Finding::message) == 0)
    refusals.push_back(std::move(finding));
}

void Session::serve(Child& child, const std::function<void()>& loaded) {
  while (const auto request = child.next_request()) {
    if (!std::exchange(has_started, true)) loaded();
    const auto call = static_cast<Call>(request->code);
    std::vector<std::uint8_t> data;
    Answer reply;
    try {
      if (call != Call::write) data.resize(std::min<std::size_t>(request->bytes, support::default_size_limit));
      if (!child.receive(call == Call::write ? gpu().memory.write(request->words[0], request->bytes) : data)) return;
      reply = answer(*request, data);
    } catch (const BadInput& error) {
      refuse(call, error.what());
      reply.header.code = invalid_value;
      for (std::size_t left = call == Call::write ? request->bytes : 0; left > 0; left -= data.size()) {
        data.resize(std::min<std::size_t>(left, 1 << 20));
        if (!child.receive(data)) return;
      }
    } catch (const Unavailable& error) {
      limit = error.what();
      if (call == Call::launch)
        limit = bare_name(current_->program.functions[current_->program.kernel].name) + ": " + limit;
      return;
    }
    if (gpu_ && gpu_->launches.is_stuck) return;
    child.reply(reply.header, reply.data);
  }
}

}  // namespace lw::debug
