#include <lanewise/validators/eval.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/unsupported.hpp>

namespace lw::validators {
namespace {

Arch modelled_arch(const EvalRequest& request) {
  if (!request.arch) return default_arch(request.form);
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

formats::EvalAnswer evaluate(const EvalRequest& request) {
  const auto gpu = request.gpu ? gpu_executor(*request.gpu) : nullptr;
  const Arch arch = gpu ? checked_arch(*gpu, request) : modelled_arch(request);
  std::map<Operand, formats::Array> arrays;
  for (const auto& [operand, path] : request.paths) {
    if (path.empty()) continue;
    const reference::Extent size = reference::extent(request.form, operand);
    const formats::ExpectedShape expected{static_cast<std::size_t>(size.rows), static_cast<std::size_t>(size.cols)};
    arrays[operand] = formats::read_array_file(path, expected).array;
  }
  const formats::Evaluation evaluation =
      formats::evaluation_of(request.form, arch, arrays, request.view, request.selector);
  const auto on_gpu = [&](const reference::Evaluator& evaluator, std::span<const reference::RawOperands> batch) {
    return run_raw(*gpu, MultiplyHarness(evaluator.model(), evaluator.issue()), batch);
  };
  formats::EvalAnswer answer{request.form, arch, gpu ? evaluation.run(on_gpu) : evaluation.run()};
  answer.changes = evaluation.changes();
  if (gpu) answer.gpu = gpu->machine();
  if (request.explain) answer.explained = {*request.explain, evaluation.trace(*request.explain)};
  return answer;
}

}  // namespace lw::validators
