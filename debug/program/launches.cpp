#include <lanewise/debug/program/launches.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cstring>

#include <lanewise/debug/check/check.hpp>
#include <lanewise/debug/check/launch.hpp>
#include <lanewise/emulator/machine/launch_rules.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug {
namespace {

using emulator::volume;

// Work is counted, never timed, so that a program gets the same verdict on every machine.

/// A launch of up to this much runs whole.
constexpr std::int64_t whole_launch_work = 130'000'000;
/// What a larger one gets.
constexpr std::int64_t sample_work = 12'000'000;
/// After this much, a kernel's launches with still other arguments are skipped.
constexpr std::int64_t most_kernel_work = 150'000'000;
/// For all launches that are repeated on changed memory.
constexpr std::int64_t most_repeat_work = 20'000'000;
constexpr std::int64_t least_launch_work = 5'000;
/// The steps of a sampled cluster. Most persistent kernels store a tile within the first, and the rest within the
/// second.
constexpr std::array<std::int64_t, 2> sampled_steps{8'000'000, 48'000'000};
constexpr long long most_sampled_clusters = 256;

/// A warp's instruction takes as long as many steps within a tensor-core one, and longer still if it is arithmetic.
std::int64_t work_of(const emulator::Run& run) {
  return least_launch_work + run.steps + (run.multiplies.empty() ? 64 : 16) * run.instructions;
}

std::string size_text(const emulator::Dim3& size) {
  if (size[2] > 1) return fmt::format("({})", fmt::join(size, ","));
  return size[1] > 1 ? fmt::format("({},{})", size[0], size[1]) : std::to_string(size[0]);
}

std::string launch_text(const emulator::Launch& how) {
  return fmt::format("<<<{}, {}{}>>>{}", size_text(how.grid), size_text(how.block),
                     how.shared_bytes > 0 ? fmt::format(", {}", *how.shared_bytes) : "",
                     volume(how.cluster) > 1 ? " in clusters of " + size_text(how.cluster) : "");
}

/// For the buffer whose address is `at` some place in a parameter's `bytes`. True if a tensor map holds that address.
bool give_type(emulator::Buffer& buffer, const KernelParameter& parameter, const std::vector<std::uint8_t>& bytes,
               std::size_t at) {
  emulator::TensorDescription map{.mark = 0};
  const std::size_t start = at - offsetof(emulator::TensorDescription, base);
  if (start < at && start + sizeof map <= bytes.size()) std::memcpy(&map, &bytes[start], sizeof map);
  const bool is_mapped = map.mark == emulator::TensorDescription::signature;
  const std::string type = is_mapped && !map.is_integer ? name(map.type) : parameter.is_pointer ? parameter.type : "";
  buffer.type = emulator::ElementType::named(type).value_or(buffer.type);
  return is_mapped;
}

/// A launch's product, if its buffers hold a larger one.
const Product* part_in(const KernelReport& report) {
  return report.products.size() == 1 && report.products[0].share < 1 ? report.products.data() : nullptr;
}

std::pair<Address, Address> allocations_of(const Product& product) {
  const auto base = [](const Matrix& one) { return one.address - one.start * one.type.bits / 8; };
  return {base(product.a), base(product.b)};
}

bool holds_integers(const emulator::Buffer& buffer) { return buffer.type.bits >= 16 && !is_float(buffer.type.format); }

}  // namespace

Launches::Launches(const ProgramRequest& request, const Executable& executable, Intent intent, emulator::Device& device,
                   ProgramMemory& memory)
    : request_(request), executable_(executable), intent_(std::move(intent)), device_(device), memory_(memory) {}

/// Gives the buffers that a launch points to its parameters' names and types. `key` gains the parameters, with each
/// pointer as its place in an allocation of some size.
std::vector<emulator::Buffer*> Launches::name_buffers(const LoadedKernel& kernel, const emulator::Launch& how,
                                                      std::string& key) {
  std::vector<emulator::Buffer*> reached;
  for (std::size_t i = 0; i < how.parameters.size(); ++i) {
    const std::vector<std::uint8_t>& bytes = how.parameters[i];
    const KernelParameter& parameter = kernel.parameters[i];
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Address)) {
      Address word = 0;
      std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
      emulator::Buffer* buffer = device_.find(word);
      if (buffer == nullptr) {
        key += fmt::format(" {:x}", word);
        continue;
      }
      const std::size_t number = std::ranges::find(reached, buffer) - reached.begin();
      key += fmt::format(" {}+{}/{}", number, word - buffer->address, buffer->bytes.size());
      if (number < reached.size()) continue;
      reached.push_back(buffer);
      if (declared.contains(buffer->address)) continue;
      const bool is_mapped = give_type(*buffer, parameter, bytes, at);
      const bool has_name = parameter.name != fmt::format("arg{}", i) && (parameter.is_pointer || is_mapped);
      if (has_name && std::ranges::count(reached, parameter.name, &emulator::Buffer::name) == 0)
        buffer->name = parameter.name;
    }
  }
  return reached;
}

/// Tries the grid's two ends, without keeping their stores, to see what the whole would take.
void Launches::choose_sample(LoadedKernel& kernel, emulator::Launch& how) {
  const long long clusters = volume(how.grid) / volume(how.cluster);
  how.step_budget = how.step_limit++;
  if (clusters <= 2) return;
  emulator::Launch trial = how;
  trial.is_trial = true;
  trial.follows_values = false;
  trial.sample = sample_of(how, 2);
  trial.step_budget = std::clamp<std::int64_t>(whole_launch_work / clusters, 100'000, *how.step_budget);
  const emulator::Run tried = device_.launch(*kernel.module, kernel.program, trial);
  // Blocks that wait for one another all run anyway.
  const std::int64_t each =
      (work_of(tried) - least_launch_work) * volume(how.cluster) / std::max<std::int64_t>(tried.blocks, 1) + 1;
  if (tried.abandoned == 0 && each * clusters <= whole_launch_work) return;
  const long long count = tried.abandoned > 0 ? 2 : std::clamp<long long>(sample_work / each, 2, most_sampled_clusters);
  if (count >= clusters) return;
  how.sample = sample_of(how, count);
  if (how.step_budget == emulator::default_step_limit) how.step_budget = sampled_steps[0];
}

emulator::Run Launches::run(LoadedKernel& kernel, emulator::Launch& how) {
  emulator::Run ended = device_.launch(*kernel.module, kernel.program, how);
  kernel.spent += work_of(ended);
  const auto has_stored = [](const emulator::Stores& one) { return !one.ranges.empty(); };
  if (ended.abandoned == 0) return ended;
  const bool is_progressing = 2 * ended.last_progress > *how.step_budget;
  if (how.step_budget == sampled_steps[0]) {
    if (std::ranges::any_of(ended.stores, has_stored)) return ended;
    if (is_progressing) {
      how.sample.resize(1);
      how.step_budget = sampled_steps[1];
      how.step_limit = sampled_steps[1] + 1;
      ended = {};
      return run(kernel, how);
    }
  }
  if (is_progressing || how.step_budget == sampled_steps[1]) return ended;
  // A cluster that was coming no nearer to its end may never reach it, which only a run without the budget reports.
  emulator::Launch again = how;
  again.step_budget.reset();
  again.is_trial = true;
  again.follows_values = false;
  emulator::Run endless = device_.launch(*kernel.module, kernel.program, again);
  return endless.finished || !endless.limit.empty() ? std::move(ended) : std::move(endless);
}

Launches::Record Launches::judge(LoadedKernel& kernel, const emulator::Launch& how, const emulator::Run& ended,
                                 bool is_repeat, std::vector<Ranked> hidden) {
  const std::string file = kernel.source.source_file.empty() ? request_.files[0].string() : kernel.source.source_file;
  Record record{.time = time};
  Intent intent = intent_;
  intent.is_partial = !how.sample.empty() || ended.abandoned > 0;
  intent.is_judged = !is_repeat;
  intent.words = parameter_words(how.parameters);
  intent.grid = how.grid;
  intent.rest = Intent::Rest::nowhere;
  bool reads_missing_indices = false;
  for (std::size_t i = 0; i < ended.buffers.size(); ++i) {
    const emulator::Buffer& buffer = ended.buffers[i];
    if (!ended.stores[i].ranges.empty()) record.outputs.insert(buffer.address);
    reads_missing_indices |=
        !ended.loads[i].empty() && holds_integers(buffer) && memory_.incomplete.contains(buffer.address);
  }
  // What is declared is the work of one launch only if that takes the inputs themselves, and alone stores the result.
  const auto product = declared_product(ended, intent);
  intent.ignores_names = !product || ended.loads[product->a.holder].empty() || ended.loads[product->b.holder].empty() ||
                         stored_.contains(product->d.address) ||
                         (!record.outputs.empty() && !record.outputs.contains(product->d.address));
  std::erase_if(intent.expectations, [&](const std::string& one) {
    const int buffer = buffer_named(ended.buffers, one.substr(0, one.find('=')));
    return buffer < 0 || ended.stores[buffer].ranges.empty();
  });
  const auto report_for = [&](const Intent& meant) {
    KernelReport report = make_report(kernel.program, ended, file, meant, hidden);
    report.launch = launch_text(how);
    if (!how.sample.empty())
      report.caveats.push_back(fmt::format("sampled {} of {} blocks", ended.blocks, volume(how.grid)));
    if (ended.abandoned > 0) report.caveats.push_back(fmt::format("cut blocks short after {} steps", *how.step_budget));
    if (reads_missing_indices && has_errors(report.findings)) {
      report = {.kernel = report.kernel, .arch = report.arch, .launch = report.launch};
      report.caveats.push_back(fmt::format("did not check {}, whose indices a sampled launch left incomplete",
                                           bare_name(kernel.program.functions[kernel.program.kernel].name)));
    }
    return report;
  };
  record.report = report_for(intent);
  if ((!intent.ignores_names || !intent.expectations.empty()) && has_errors(record.report.findings)) {
    intent.ignores_names = true;
    intent.expectations.clear();
    record.undeclared = report_for(intent);
  }
  if (record.report.may_be_incomplete || (has_errors(record.report.findings) && !record.report.products.empty())) {
    intent.rest = Intent::Rest::elsewhere;
    if (KernelReport part = report_for(intent); part_in(part) != nullptr) record.as_part = std::move(part);
  }
  record.store.file = file;
  for (const Product& one : record.report.products) {
    const Site site = ended.stores[one.d.holder].sites.least();
    if (site != emulator::no_site) locate(record.store, kernel.program.location(site));
  }
  return record;
}

/// A launch that differs from an earlier one only in what no report shows, such as a step's number, is counted with it.
Launches::Record& Launches::keep(Record record) {
  const auto texts = [](const KernelReport& report) {
    std::vector<std::string> all = report.caveats;
    std::erase_if(all, [](const std::string& one) { return support::contains(one, "-G build"); });
    all.insert(all.end(), {report.kernel, report.launch});
    for (const Product& one : report.products)
      all.push_back(fmt::format("{} {} {}", to_text(one), one.a.address, one.b.address));
    for (const Finding& one : report.findings) all.push_back(fmt::format("{} {}", name(one.kind), one.line));
    return all;
  };
  for (Record& earlier : records) {
    const bool is_overwritten =
        std::ranges::any_of(record.outputs, [&](Address one) { return earlier.outputs.contains(one); });
    if (!earlier.undeclared || !is_overwritten) continue;
    earlier.report = *std::exchange(earlier.undeclared, std::nullopt);
  }
  const std::vector<std::string> own = texts(record.report);
  for (Record& earlier : records) {
    if (earlier.report.kernel != record.report.kernel || texts(earlier.report) != own) continue;
    if (earlier.as_part.has_value() != record.as_part.has_value() ||
        (earlier.as_part && record.as_part && texts(*earlier.as_part) != texts(*record.as_part)))
      continue;
    ++earlier.report.count;
    return earlier;
  }
  return records.emplace_back(std::move(record));
}

void Launches::join_parts() {
  using Operands = std::pair<Address, Address>;
  const auto part_of = [](const Record& one) { return part_in(one.as_part ? *one.as_part : one.report); };
  std::map<Operands, std::map<Operands, double>> shares;
  for (const Record& record : records) {
    if (const Product* part = part_of(record))
      shares[allocations_of(*part)][{part->a.address, part->b.address}] = part->share;
  }
  for (Record& record : records) {
    const Product* part = part_of(record);
    if (part == nullptr) continue;
    const auto& parts = shares[allocations_of(*part)];
    double sum = 0;
    for (const auto& [operands, share] : parts) sum += share;
    // What was sampled or skipped cannot be added up.
    record.is_part = parts.size() > 1 && (sum > 1 - 1e-9 || sampled + skipped > 0);
    if (!record.is_part || !record.as_part) continue;
    record.as_part->count = record.report.count;
    record.report = *record.as_part;
  }
}

void Launches::note_stores(const emulator::Launch& how, const emulator::Run& ended, Repeats& repeats,
                           bool found_as_left) {
  std::vector<Address> touched;
  bool reads_own_results = false;
  bool is_incomplete = repeats.is_sampled;
  for (std::size_t i = 0; i < ended.buffers.size(); ++i)
    is_incomplete |= !ended.loads[i].empty() && memory_.incomplete.contains(ended.buffers[i].address);
  for (std::size_t i = 0; i < ended.buffers.size(); ++i) {
    const Address address = ended.buffers[i].address;
    const bool is_stored = !ended.stores[i].ranges.empty();
    if (is_stored || !ended.loads[i].empty()) touched.push_back(address);
    if (!is_stored) continue;
    reads_own_results |= !ended.loads[i].empty();
    memory_.write(address, 0);
    stored_.insert(address);
    if (is_incomplete) memory_.incomplete.insert(address);
  }
  repeats.parameters = how.parameters;
  repeats.output = ended.output;
  if (repeats.is_sampled) return;
  ProgramMemory::Snapshot left = memory_.snapshot(touched);
  repeats.is_settled = !reads_own_results || (found_as_left && left == repeats.left);
  repeats.left = std::move(left);
}

emulator::Run Launches::run_and_judge(LoadedKernel& kernel, emulator::Launch& how, Repeats& repeats) {
  const bool is_repeat = repeats.record != nullptr;
  const std::string& symbol = kernel.program.functions[kernel.program.kernel].name;
  if (!request_.is_whole && !is_repeat) choose_sample(kernel, how);
  // The -G build goes first, while the memory is as the launch finds it.
  KernelReport said;
  std::vector<Ranked> hidden;
  if (!executable_.debug_ptx.empty() && !std::exchange(kernel.had_debug_run, true)) {
    const auto run_unoptimised = [&](emulator::Program& loaded, emulator::Launch first) {
      for (const std::string& ptx : executable_.debug_ptx) {
        const std::string twin = twin_in(ptx, symbol);
        if (!support::contains(ptx, ".entry " + twin)) continue;
        loaded = load_kernel(kernel.source, ptx, twin);
        first.sample.clear();
        first.step_budget.reset();
        return device_.launch(*kernel.module, loaded, std::move(first));
      }
      throw Unavailable("there is no -G build.");
    };
    hidden = hidden_faults(how, kernel.source.source_file, run_unoptimised, said);
  }
  emulator::Run ended = run(kernel, how);
  Record record = judge(kernel, how, ended, is_repeat, std::move(hidden));
  is_stuck = !ended.finished;
  if (is_repeat) {
    spent_on_repeats_ += work_of(ended);
    kernel.spent -= work_of(ended);
    const auto add_to = [&](KernelReport& first) {
      if (has_errors(record.report.findings) && !has_errors(first.findings)) first.findings = record.report.findings;
      if (first.limit.empty()) first.limit = record.report.limit;
    };
    add_to(repeats.record->report);
    if (auto& part = repeats.record->as_part) add_to(*part);
  } else {
    repeats.work = work_of(ended);
    repeats.is_sampled = !how.sample.empty() || ended.abandoned > 0;
    sampled += repeats.is_sampled ? 1 : 0;
    repeats.record = &keep(std::move(record));
    KernelReport& kept = repeats.record->report;
    kept.covered.insert(kept.covered.end(), said.covered.begin(), said.covered.end());
    kept.caveats.insert(kept.caveats.end(), said.caveats.begin(), said.caveats.end());
  }
  return ended;
}

std::string Launches::launch(LoadedKernel& kernel, emulator::Launch how) {
  ++time;
  if (volume(kernel.program.cluster) > 0) how.cluster = kernel.program.cluster;
  how.step_limit = request_.options.step_limit;
  // A persistent kernel's block does the work of many.
  if (request_.is_whole && how.step_limit == emulator::default_step_limit) how.step_limit *= 100;
  how.wording = {.step_limit = "--steps", .tensor_map = "a map from cuTensorMapEncodeTiled", .cleared_output = ""};
  how.sm_count = device_.sm_count();
  emulator::check_launch(kernel.program, how);
  const std::string& symbol = kernel.program.functions[kernel.program.kernel].name;
  std::string key = fmt::format("{} {}", fmt::ptr(&kernel), launch_text(how));
  const std::vector<emulator::Buffer*> reached = name_buffers(kernel, how, key);
  Repeats& repeats = repeats_[key];
  const bool is_repeat = repeats.record != nullptr;
  if (is_repeat) ++repeats.record->report.count;
  const bool is_affordable =
      request_.is_whole || (is_repeat ? !repeats.is_sampled && spent_on_repeats_ + repeats.work <= most_repeat_work
                                      : kernel.spent < most_kernel_work);
  const bool found_as_left = (repeats.is_settled || is_affordable) && !repeats.is_sampled && is_repeat &&
                             repeats.parameters == how.parameters && memory_.matches(repeats.left);
  if (found_as_left && repeats.is_settled) return repeats.output;
  const std::string& wanted = request_.options.kernel;
  const bool is_wanted = wanted.empty() || bare_name(symbol) == bare_name(wanted);
  if (!is_wanted || !is_affordable) {
    skipped += repeats.is_sampled ? 0 : 1;
    for (const emulator::Buffer* buffer : reached) {
      if (!is_repeat || repeats.record->outputs.contains(buffer->address) || repeats.parameters != how.parameters)
        memory_.incomplete.insert(buffer->address);
    }
    return {};
  }
  const emulator::Run ended = run_and_judge(kernel, how, repeats);
  note_stores(how, ended, repeats, found_as_left);
  return ended.output;
}

}  // namespace lw::debug
