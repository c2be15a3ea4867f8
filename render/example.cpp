#include <lanewise/render/example.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/formats/own_files.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/example_parts.hpp>
#include <lanewise/render/example_template.hpp>

namespace lw::render {
namespace {

constexpr const char* frame = R"cuda(// $form
//
// $purpose
// It checks itself against a plain loop on the host. The exit status is 0 if they agree, 1 if they do not, and 3 if
// there is no GPU that can run it. Written by `lanewise emit`.
//
//   nvcc $flags example.cu -o example && ./example

$includes

// Ends the program with `status` if a CUDA call failed.
void check(cudaError_t error, int status = 1) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s: %s\n", status == 3 ? "SKIP: no GPU here can run this" : "FAIL", cudaGetErrorString(error));
  std::exit(status);
}
$definitions

int main() {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, kernel), 3);

  static Problem p;
  prepare(p);
  Problem* on_device = nullptr;
  check(cudaMalloc(&on_device, sizeof p));
  check(cudaMemcpy(on_device, &p, sizeof p, cudaMemcpyHostToDevice));
  $launch
  check(cudaGetLastError());
  check(cudaMemcpy(&p, on_device, sizeof p, cudaMemcpyDeviceToHost));
  check(cudaFree(on_device));

  const int wrong = count_wrong(p);
  std::printf("%s: %d wrong elements\n", wrong == 0 ? "PASS" : "FAIL", wrong);
  return wrong == 0 ? 0 : 1;
}
)cuda";

std::vector<std::string> nvcc_flags(const Form& form, Arch arch) {
  // Only these need a target's own features. The rest keep their PTX, so that they run on later GPUs too.
  if (!needs_specific_target(form) && !form.multicast) return {"-std=c++17", "-arch=" + arch_name(arch)};
  const std::string target = target_name(arch);
  return {"-std=c++17", "-gencode", fmt::format("arch=compute{},code={}", target.substr(target.find('_')), target)};
}

detail::ExampleParts parts_of(const Form& form, bool shared_a) {
  if (is_multiply(form)) return detail::multiply_example(form, shared_a);
  return is_matrix_move(form) ? detail::matrix_move_example(form) : detail::copy_example(form);
}

}  // namespace

Example make_example(const Form& form, const ExampleOptions& options) {
  const Arch arch = options.arch.value_or(Arch{std::max(first_arch(form).sm, oldest_assembled.sm)});
  require_support(form, arch);
  if (options.shared_a && form.family != Family::wgmma) {
    throw BadInput("only wgmma can read A from shared memory; leave out --shared-a.");
  }
  const detail::ExampleParts parts = parts_of(form, options.shared_a);
  std::set<std::string> headers{"cstdint", "cstdio", "cstdlib", "cstring", "cuda_runtime.h"};
  headers.insert(parts.headers.begin(), parts.headers.end());
  headers.erase("");

  Example example{.nvcc_flags = nvcc_flags(form, arch)};
  example.source = formats::sealed_source(
      detail::fill(frame, {{"form", spelling(form)},
                           {"purpose", parts.purpose},
                           {"flags", fmt::format("{}", fmt::join(example.nvcc_flags, " "))},
                           {"includes", fmt::format("#include <{}>", fmt::join(headers, ">\n#include <"))},
                           {"definitions", parts.definitions},
                           {"launch", parts.launch}}));
  return example;
}

formats::Json to_json(const Form& form, const Example& example) {
  formats::Json json = formats::make_result("emit", formats::Source::model);
  json.update({{"form", spelling(form)}, {"nvcc_flags", example.nvcc_flags}, {"code", example.source}});
  return json;
}

}  // namespace lw::render
