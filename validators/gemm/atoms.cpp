#include <lanewise/validators/gemm/atoms.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <mutex>
#include <set>

#include <lanewise/gemm/dispatch/self_test.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/validators/discovery/numerics.hpp>
#include <lanewise/validators/suite/check_forms.hpp>
#include <lanewise/validators/suite/tcgen05.hpp>

namespace lw::validators {
namespace {

/// After a fault every CUDA call fails, and would be blamed in the atom's place.
void require_gpu_after(const FormCheck& result) {
  if (!result.lost_gpu) return;
  throw std::runtime_error(fmt::format(
      "The GPU faulted while the atom {0} was checked, so no GEMM was run: {1} See `lanewise validate {0}`.",
      result.check.name, result.check.failure.value_or(Failure{}).cause));
}

std::string atom_key(const std::string& identity, const std::string& form) {
  return "atoms/" + support::fingerprint({identity, form});
}

/// `models`, with the rows that `validate` would fit to this GPU for these forms.
Models fitted_models(Executor& executor, const Models& models, std::span<const Form> forms) {
  std::vector<NumericsFinding> findings;
  for (const RowKind& row : rows_of(forms)) {
    const FormCheck result = discover_numerics(executor, row, models, CheckSettings{}.seed);
    require_gpu_after(result);
    if (result.numerics) findings.push_back(*result.numerics);
  }
  return with_rows(models, rows_to_adopt(findings, executor.arch()));
}

}  // namespace

// A GPU under another identity is still the chip that it is, so it is held to that chip's models.
AtomChecks::AtomChecks(const runtime::Device& device, std::span<const gemm::Config> configs)
    : AtomChecks(*gpu_executor(device.ordinal), standard_models(device.compile_target), gemm::identity_of(device),
                 configs) {
  self_test_failure_ = gemm::tcgen05_self_test(device).failure;
}

AtomChecks::AtomChecks(Executor& executor, const Models& models, const std::string& identity,
                       std::span<const gemm::Config> configs) {
  std::vector<Form> forms;
  for (const gemm::Config& config : configs) {
    for (const Form& form : gemm::atoms_of(config)) {
      if (std::ranges::count(forms, form) > 0 || support::read_cache(atom_key(identity, spelling(form)))) continue;
      forms.push_back(form);
    }
  }
  std::mutex mutex;
  std::map<std::string, std::string> skips;
  std::set<std::string> round_otherwise;
  FormCheck fault;
  const auto note = [&](const FormCheck& result) {
    const Check& check = result.check;
    const std::scoped_lock lock(mutex);
    if (result.lost_gpu && !fault.lost_gpu) fault = result;
    if (check.unknown || (check.failure && check.failure->kind == failure_kind::rounding))
      round_otherwise.insert(check.name);
    if (check.status == Status::failed) {
      failures_[check.name] = check.failure ? check.failure->cause : check.reason;
      return;
    }
    failures_.erase(check.name);
    skips.erase(check.name);
    if (check.status == Status::passed) return support::write_cache(atom_key(identity, check.name), {check.name});
    skips[check.name] = check.reason;
  };
  check_forms(executor, models, forms, {}, note);
  require_gpu_after(fault);
  // Fitting takes seconds, so it waits until an atom has shown that it rounds otherwise.
  std::erase_if(forms, [&](const Form& form) { return !round_otherwise.contains(spelling(form)); });
  if (!forms.empty()) check_forms(executor, fitted_models(executor, models, forms), forms, {}, note);
  require_gpu_after(fault);
  for (const auto& [form, reason] : skips)
    notes_.push_back(fmt::format("The atom {} was not validated: {}", form, reason));
  check_tensor_atoms(executor, identity, configs);
}

// No GPU has confirmed their model, so a skip stops a kernel as a failure does.
void AtomChecks::check_tensor_atoms(Executor& executor, const std::string& identity,
                                    std::span<const gemm::Config> configs) {
  std::set<std::string> seen;
  for (const gemm::Config& config : configs) {
    for (const tcgen05::Form& form : gemm::tensor_atoms_of(config)) {
      const std::string name = full_name(form);
      if (!seen.insert(name).second || support::read_cache(atom_key(identity, name))) continue;
      const FormCheck result = check_form(executor, form, {});
      require_gpu_after(result);
      if (result.check.status == Status::passed) {
        support::write_cache(atom_key(identity, name), {name});
      } else {
        failures_[name] =
            result.check.reason.empty() && result.check.failure ? result.check.failure->cause : result.check.reason;
      }
    }
  }
}

std::string AtomChecks::failure(const gemm::Config& config) const {
  if (config.pipeline == gemm::PipelineKind::tcgen05 && !self_test_failure_.empty())
    return "The tcgen05 pipeline failed its self-test on this GPU, so it was not run. " + self_test_failure_;
  for (const std::string& atom : gemm::atom_spellings(config)) {
    const auto found = failures_.find(atom);
    if (found == failures_.end()) continue;
    return fmt::format("Its atom {0} failed validation, so it was not run: {1} See `lanewise validate {0}`.",
                       found->first, found->second);
  }
  return {};
}

}  // namespace lw::validators
