#include <lanewise/debug/check/source_launch.hpp>

#include <algorithm>
#include <limits>

#include <lanewise/debug/check/signature.hpp>
#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::debug {
namespace {

using detail::HostCode;

bool is_count(double value) { return value >= 0 && value <= std::numeric_limits<int>::max(); }

/// The bracket that a token lies within, or 0.
std::size_t enclosing(const HostCode& code, std::size_t at) {
  for (--at; at < code.size() && code.partner(at) <= at; --at) at = code.partner(at);
  return at < code.size() ? at : 0;
}

/// Whether the scope that a launch names, if any, is the kernel's.
bool is_in_scope(const HostCode& code, std::size_t name, const std::string& symbol) {
  if (code[name - 1] != "::" || !code.is_name(name - 2)) return true;
  return readable_name(symbol).find(std::string(code[name - 2]) + "::") != std::string::npos;
}

}  // namespace

std::vector<SourceLaunch> SourceLaunch::all_of(const HostCode& code, const std::string& symbol) {
  const std::string name = bare_name(symbol);
  std::vector<SourceLaunch> launches;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] != name || !is_in_scope(code, at, symbol)) continue;
    SourceLaunch launch(code);
    if (launch.read_call(at) && launch.is_instance(at + 1, symbol)) launches.push_back(std::move(launch));
  }
  return launches;
}

bool SourceLaunch::read_call(std::size_t name) {
  const HostCode& code = *code_;
  if (const std::size_t open = code.past_template(name + 1); code[open] == "<<<") {
    const std::vector<Range> sizes = code.items(open);
    if (sizes.size() < 2) return false;
    std::tie(grid_, block_) = std::pair(sizes[0], sizes[1]);
    if (sizes.size() > 2) shared_ = sizes[2];
    arguments_ = code.items(code.partner(open) + 1);
    return true;
  }
  std::size_t open = enclosing(code, name);
  if (code[open] == "(" && !code[open - 1].starts_with("cudaLaunch")) open = enclosing(code, open);
  const std::vector<Range> items = code.items(open);
  if (code[open - 1] == "cudaLaunchKernelEx" && items.size() >= 2) {
    arguments_.assign(items.begin() + 2, items.end());
    read_configuration(open);
    return true;
  }
  if (!is_one_of(code[open - 1], "cudaLaunchKernel", "cudaLaunchCooperativeKernel") || items.size() < 4) return false;
  std::tie(grid_, block_) = std::pair(items[1], items[2]);
  if (items.size() > 4) shared_ = items[4];
  // The arguments are in an array of their addresses.
  for (std::size_t at = open; at-- > 0 && arguments_.empty();) {
    if (code[at] != code[items[3].end - 1] || code[at + 1] != "[" || code[code.partner(at + 1) + 2] != "{") continue;
    for (const Range item : code.items(code.partner(at + 1) + 2)) arguments_.push_back({item.end - 1, item.end});
  }
  return true;
}

/// Takes the last assignment to each field of a cudaLaunchConfig_t, within the function.
void SourceLaunch::read_configuration(std::size_t call) {
  const HostCode& code = *code_;
  std::size_t start = call;
  for (std::size_t open = enclosing(code, call); open != 0; open = enclosing(code, open)) {
    if (code[open] == "{" && code[open - 1] == ")") start = open;
  }
  for (std::size_t at = start; at < call; ++at) {
    if (code[at - 1] != "." || code[at + 1] != "=") continue;
    const Range value = code.expression_at(at + 2);
    if (code[at] == "gridDim") grid_ = value;
    if (code[at] == "blockDim") block_ = value;
    if (code[at] == "dynamicSmemBytes") shared_ = value;
    if (code[at - 2] == "clusterDim" && is_one_of(code[at], "x", "y", "z")) cluster_.at(code[at][0] - 'x') = value;
  }
}

/// A template argument whose value is unknown, such as a launcher's own, takes the instance's.
bool SourceLaunch::is_instance(std::size_t open, const std::string& symbol) {
  const std::string name = readable_name(symbol);
  const HostCode instance(std::string_view(name).substr(std::min(name.find('<'), name.size())));
  const std::vector<Range> own = code_->items(open, code_->past_template(open) - 1);
  const std::vector<Range> wanted = instance.items(0, std::max<std::size_t>(instance.size(), 1) - 1);
  for (std::size_t i = 0; i < std::min(own.size(), wanted.size()); ++i) {
    const auto value = instance.evaluate(wanted[i]);
    const auto given = code_->evaluate(own[i]);
    const bool is_word = own[i].end == own[i].begin + 1;
    if (value && given && value->sides != given->sides) return false;
    if (value && !given && is_word) bindings_[(*code_)[own[i].begin]] = *value;
    if (is_word && is_one_of((*code_)[own[i].begin], "float", "double", "int") &&
        (*code_)[own[i].begin] != instance[wanted[i].begin])
      return false;
  }
  return true;
}

std::optional<emulator::Dim3> SourceLaunch::size_of(Range range) const {
  const auto value = code_->evaluate(range, bindings_);
  if (!value || !std::ranges::all_of(value->sides, is_count)) return std::nullopt;
  emulator::Dim3 size{};
  std::ranges::transform(value->sides, size.begin(), [](double side) { return static_cast<int>(side); });
  return size;
}

std::optional<emulator::Dim3> SourceLaunch::cluster() const {
  emulator::Dim3 size{1, 1, 1};
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    const auto side = cluster_[axis] ? size_of(*cluster_[axis]) : std::nullopt;
    if (!side) return std::nullopt;
    size[axis] = (*side)[0];
  }
  return size;
}

std::optional<int> SourceLaunch::shared_bytes() const {
  if (!shared_) return block() ? std::optional(0) : std::nullopt;
  const auto size = size_of(*shared_);
  return size ? std::optional((*size)[0]) : std::nullopt;
}

std::optional<double> SourceLaunch::argument(std::size_t index) const {
  const auto value = index < arguments_.size() ? code_->evaluate(arguments_[index], bindings_) : std::nullopt;
  return value ? std::optional(value->sides[0]) : std::nullopt;
}

bool SourceLaunch::set_argument(std::size_t index, double value) {
  if (index >= arguments_.size() || argument(index) == value) return true;
  const auto [begin, end] = arguments_[index];
  if (end != begin + 1 || !code_->is_name(begin)) return !argument(index);
  const std::optional<double> old = argument(index);
  const auto old_grid = grid();
  const auto [bound, is_new] = bindings_.try_emplace((*code_)[begin], detail::HostValue{{value, 1, 1}});
  if (!is_new || !old || grid() != old_grid || !code_->depends_on(grid_, bindings_, *old)) return is_new;
  // The grid has the number from elsewhere, such as a macro that the variable was set from too.
  bindings_.erase(bound);
  return false;
}

}  // namespace lw::debug
