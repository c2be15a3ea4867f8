// Which problems make sense.
#include <lanewise/gemm/problem.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include <lanewise/gemm/names.hpp>
#include <lanewise/gemm/rules.cuh>
#include <lanewise/gemm/storage.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

using detail::Storage;
using detail::storage_of;

bool is_extent(std::int64_t value) { return value >= 0 && value <= largest_extent; }

void validate(const Storage& storage, int batches, const std::string& what) {
  if (storage.ld != 0 && (storage.ld < storage.line_elements || storage.ld > largest_extent)) {
    throw BadInput(fmt::format("ld{} is {}, but it must be from {} to {}, or 0 for no gap.", what, storage.ld,
                               storage.line_elements, largest_extent));
  }
  const double matrix = static_cast<double>(storage.lines) * static_cast<double>(storage.pitch());
  if (storage.stride < packed ||
      std::max(matrix, static_cast<double>(storage.stride)) * std::max(batches, 1) > 0x1p48) {
    throw BadInput(fmt::format("Tensor {} must span at most 2^48 elements, with a batch stride of 0 or more.", what));
  }
}

void require_separate_outputs(const Problem& problem) {
  const Storage d = storage_of(problem, Operand::d);
  if (problem.batches < 2 || !problem.has_output() || d.stride == packed) return;
  if (!batches_are_apart(problem.batches, d.stride, d.lines, d.line_elements, d.pitch())) {
    throw BadInput(fmt::format("With a stride of {} the batches of D would overlap; use at least {}.", d.stride,
                               d.lines * d.pitch()));
  }
}

void validate(const Fusion& fusion) {
  const bool ready_made = fusion.bias || fusion.residual || fusion.activation != Activation::none;
  if (ready_made && !fusion.epilogue.empty()) {
    throw BadInput("An epilogue of your own replaces the bias, activation and residual, so put them in your functor.");
  }
  if (fusion.epilogue.empty() && !fusion.inputs.empty()) throw BadInput("Inputs need an epilogue that reads them.");
  if (fusion.inputs.size() > most_inputs) {
    throw BadInput(fmt::format("An epilogue reads at most {} inputs, not {}.", most_inputs, fusion.inputs.size()));
  }
  if (std::min(fusion.a_count, fusion.b_count) < 1 || std::max(fusion.a_count, fusion.b_count) > most_combined) {
    throw BadInput(fmt::format("A and B are each made of 1 to {} tensors, not {} and {}.", most_combined,
                               fusion.a_count, fusion.b_count));
  }
}

void validate_types(const Problem& problem) {
  if (!is_input(problem.type)) {
    throw BadInput(fmt::format("The GEMM takes {}, not {}.", alternatives(input_types), name(problem.type)));
  }
  if (!gives(problem.type, problem.output())) {
    throw BadInput(fmt::format("{} inputs cannot give a D of {}; use {}.", name(problem.type), name(problem.out),
                               name(usual_output(problem.type))));
  }
  if (problem.fusion.combines() && !takes(PipelineKind::registers, problem.type)) {
    throw BadInput(fmt::format("Only f16 and bf16 tensors can be combined on load, not {}.", name(problem.type)));
  }
  for (const Input& input : inputs_of(problem)) {
    if (std::ranges::count(output_types, input.type) == 0) {
      throw BadInput(fmt::format("An epilogue reads {}, not {}.", alternatives(output_types), name(input.type)));
    }
  }
}

}  // namespace

int checked_extent(std::int64_t value) {
  if (!is_extent(value)) {
    throw BadInput(fmt::format("m, n, k and batches must each be from 0 to {}, not {}.", largest_extent, value));
  }
  return static_cast<int>(value);
}

void validate(const Problem& problem) {
  validate(problem.fusion);
  validate_types(problem);
  if (!is_extent(problem.m) || !is_extent(problem.n) || !is_extent(problem.k)) {
    throw BadInput(fmt::format("m, n and k must each be from 0 to {}, but the shape is {}x{}x{}.", largest_extent,
                               problem.m, problem.n, problem.k));
  }
  checked_extent(problem.batches);
  if (!std::isfinite(problem.alpha) || !std::isfinite(problem.beta)) throw BadInput("alpha and beta must be finite.");
  if (problem.alignment < 1 || !std::has_single_bit(static_cast<unsigned>(problem.alignment))) {
    throw BadInput(fmt::format("The alignment must be a power of two, not {}.", problem.alignment));
  }
  for (const Operand operand : detail::operands) validate(storage_of(problem, operand), problem.batches, name(operand));
  for (const Input& input : inputs_of(problem)) validate(storage_of(problem, input), problem.batches, "input");
  require_separate_outputs(problem);
}

}  // namespace lw::gemm
