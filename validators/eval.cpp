#include <lanewise/validators/eval.hpp>

#include <fmt/core.h>

#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/unsupported.hpp>

namespace lw::validators {
namespace {

Arch modelled_arch(const EvalRequest& request) {
  constexpr Arch hopper{90};
  if (!request.arch) return supports(hopper, request.form) ? hopper : first_arch(request.form);
  require_support(request.form, *request.arch);
  return *request.arch;
}

/// The GPU's architecture, once it is known to take the form and to be the one that was asked for.
Arch checked_arch(const Executor& gpu, const EvalRequest& request) {
  const Arch arch = gpu.arch();
  if (!supports(arch, request.form)) detail::refuse_on_gpu(request.form, arch);
  if (request.arch && *request.arch != arch) {
    throw Unavailable(fmt::format("this GPU is {}, not {}; leave out --arch or --device.", target_name(arch),
                                  target_name(*request.arch)));
  }
  return arch;
}

}  // namespace

render::EvalAnswer evaluate(const EvalRequest& request) {
  const auto gpu = request.gpu ? gpu_executor(*request.gpu) : nullptr;
  const Arch arch = gpu ? checked_arch(*gpu, request) : modelled_arch(request);
  const reference::Model model = reference::model_for(request.form, arch);
  std::map<Operand, formats::Array> arrays;
  for (const auto& [operand, path] : request.paths) {
    if (!path.empty()) arrays[operand] = formats::read_array(path);
  }
  const formats::Evaluation evaluation({model, reference::plain_issue(request.form, {.selector = request.selector})},
                                       arrays, request.view);
  const auto on_gpu = [&](const reference::Evaluator& evaluator, std::span<const reference::RawOperands> batch) {
    return run_raw(*gpu, MultiplyHarness(model, evaluator.issue()), batch);
  };
  render::EvalAnswer answer{request.form, arch, gpu ? evaluation.run(on_gpu) : evaluation.run()};
  if (gpu) answer.gpu = gpu->machine();
  if (request.explain) answer.explained = {*request.explain, evaluation.trace(*request.explain)};
  return answer;
}

}  // namespace lw::validators
