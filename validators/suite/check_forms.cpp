#include <lanewise/validators/suite/check_forms.hpp>

#include <algorithm>
#include <atomic>

#include <lanewise/runtime/toolkit/errors.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/validators/discovery/numerics.hpp>

namespace lw::validators {

void check_forms(Executor& executor, const Models& models, std::span<const Form> forms, const CheckSettings& settings,
                 const std::function<void(const FormCheck&)>& report) {
  // Several kernels to a module spread the cost of parsing the headers; more would leave cores idle at the end.
  const std::size_t per_module = std::clamp<std::size_t>(forms.size() / support::usable_cores() / 4, 1, 6);
  std::atomic<bool> lost_gpu = false;
  const auto check_module = [&](std::size_t module) {
    const std::size_t first = module * per_module;
    std::vector<reference::Model> module_models;
    std::vector<KernelCode> kernels;
    for (const Form& form : forms.subspan(first, std::min(per_module, forms.size() - first))) {
      module_models.push_back(models(form));
      kernels.push_back(harnesses_for(module_models.back()).front()->setup().kernel);
    }
    executor.prepare(kernels);
    for (const reference::Model& model : module_models) {
      FormCheck result = check_form(executor, model, settings);
      excuse_unknown_arithmetic(result.check, model.form, executor.arch());
      report(result);
      if (!result.lost_gpu) continue;
      lost_gpu = true;
      throw Abandoned();
    }
  };
  try {
    support::parallel_for(ceil_div(forms.size(), per_module), check_module);
  } catch (const Abandoned&) {
    return;
  } catch (const runtime::DeviceError&) {
    // Another thread may meet a fault as it loads a module, before the check that caused it has been reported.
    if (!lost_gpu) throw;
  }
}

}  // namespace lw::validators
