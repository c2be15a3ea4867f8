#include <lanewise/emulator/device.hpp>

#include <fmt/core.h>
#include <ranges>
#include <utility>

#include <lanewise/emulator/machine/addresses.hpp>
#include <lanewise/emulator/ptx/symbols.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::emulator {
namespace {

constexpr Address end_of_first_stretch = Address{1} << 46;
/// Beyond all that a host can map.
constexpr Address start_of_second_stretch = Address{1} << 48;

/// Those of the V100, T4, A100, A10, L4, H100, B200 and RTX 5090.
int usual_sm_count(Arch arch) {
  static const std::map<int, int> counts{{70, 80}, {75, 40},       {80, 108},  {86, 72},
                                         {89, 58}, {90, h100_sms}, {100, 148}, {120, 170}};
  const auto later = counts.upper_bound(arch.sm);
  return (later == counts.begin() ? later : std::prev(later))->second;
}

}  // namespace

const Program& Device::Module::kernel(const std::string& name) {
  const auto known = kernels_.find(name);
  if (known != kernels_.end()) return known->second;
  return kernels_.emplace(name, load_program(ptx_, name, source_file_)).first->second;
}

Device::Device(Arch arch, int sm_count) : arch_(arch), sm_count_(sm_count > 0 ? sm_count : usual_sm_count(arch)) {}

Address Device::reserve(std::size_t bytes) {
  const Address span = round_up<Address>(std::min<Address>(bytes, code_window) + 2 * stray_reach, stray_reach);
  if (next_address_ < start_of_second_stretch && next_address_ + span > end_of_first_stretch)
    next_address_ = start_of_second_stretch;
  if (next_address_ + span > code_window)
    throw Unavailable(fmt::format("The emulator has run out of addresses, after {} allocations.", allocated_));
  return std::exchange(next_address_, next_address_ + span);
}

Address Device::allocate(std::size_t bytes, std::string name) {
  Storage zeros = Storage::lazy(bytes);
  const Address start = adopt({}, std::move(name), reserve(bytes));
  Buffer& made = memory_.at(start);
  made.bytes = std::move(zeros);
  made.is_output = made.is_uncleared = true;
  return start;
}

Address Device::adopt(std::span<std::uint8_t> memory, std::string name, Address address) {
  if (address == 0) address = std::bit_cast<Address>(memory.data());
  const auto next = memory_.lower_bound(address);
  if (address == 0 || find(address) != nullptr || (next != memory_.end() && next->first < address + memory.size()))
    throw BadInput(fmt::format("The memory at {:#x} is null, or overlaps some that the device has.", address));
  if (++allocated_; name.empty()) name = fmt::format("buffer{}", allocated_);
  memory_[address] = {.name = std::move(name), .bytes = Storage::view_of(memory), .address = address};
  return address;
}

bool Device::release(Address start) { return memory_.erase(start) != 0; }

Buffer* Device::find(Address address) {
  const auto after = memory_.upper_bound(address);
  if (after == memory_.begin()) return nullptr;
  Buffer& before = std::prev(after)->second;
  return address == before.address || address - before.address < before.bytes.size() ? &before : nullptr;
}

Buffer& Device::holder(Address address, std::size_t count) {
  Buffer* const found = find(address);
  if (found == nullptr) throw BadInput(fmt::format("{:#x} is in no allocation.", address));
  if (count > found->bytes.size() - (address - found->address)) {
    throw BadInput(fmt::format("{} bytes from byte {} of {} pass its end, since it has {}.", count,
                               address - found->address, found->name, found->bytes.size()));
  }
  return *found;
}

std::span<const std::uint8_t> Device::read(Address address, std::size_t count) {
  const Buffer& buffer = holder(address, count);
  return {buffer.bytes.data() + (address - buffer.address), count};
}

std::span<std::uint8_t> Device::write(Address address, std::size_t count) {
  Buffer& buffer = holder(address, count);
  buffer.is_output = buffer.is_uncleared = false;
  return {buffer.bytes.data() + (address - buffer.address), count};
}

Device::Module& Device::load(std::string ptx, std::string source_file) {
  const std::vector<Variable> variables = module_variables(ptx);
  Module& module = modules_.emplace_back();
  module.ptx_ = std::move(ptx);
  module.source_file_ = std::move(source_file);
  std::vector<Address> addresses;
  for (const Variable& variable : variables) {
    const bool lasts = is_one_of(variable.space, Space::global, Space::constant);
    addresses.push_back(lasts ? allocate(variable.bytes, plain_name(variable.name)) : 0);
    if (!lasts) continue;
    module.variables_[variable.name] = addresses.back();
    initialise(write(addresses.back(), variable.bytes), variable, addresses);
  }
  return module;
}

void Device::unload(const Module& module) {
  for (const Address address : std::views::values(module.variables_)) release(address);
  modules_.remove_if([&](const Module& one) { return &one == &module; });
}

Run Device::launch(const Module& module, const Program& program, Launch how) {
  how.arch = arch_;
  how.sm_count = sm_count_;
  if (volume(program.cluster) > 0) how.cluster = program.cluster;
  how.variables = module.variables_;
  how.buffers.clear();
  std::ranges::copy(std::views::values(memory_), std::back_inserter(how.buffers));
  const bool is_trial = how.is_trial;
  Run ended = run(program, std::move(how));
  for (std::size_t i = 0; i < ended.buffers.size(); ++i) {
    if (!is_trial && !ended.stores[i].ranges.empty()) write(ended.buffers[i].address, 0);
  }
  return ended;
}

std::vector<std::vector<std::uint8_t>> parameters_from(const Program& program, const void* const* values) {
  std::vector<std::vector<std::uint8_t>> parameters;
  for (const int parameter : program.parameters) {
    const auto* const bytes = static_cast<const std::uint8_t*>(*values++);
    parameters.emplace_back(bytes, bytes + program.variables[parameter].bytes);
  }
  return parameters;
}

}  // namespace lw::emulator
