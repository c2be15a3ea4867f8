#include <lanewise/microbench/gemm/baseline.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

constexpr int gate_threads = 256;

// Each thread reads 16 bytes of the gate and of up, and writes 16 of D.
constexpr const char* gate_pattern = R"(#include <lanewise/gemm/functors.cuh>
#include <lanewise/gemm/numbers.cuh>
using namespace lw::gemm;
using Chunk = Vector<unsigned short, 8>;
constexpr lw::Type type = lw::Type::{type};

extern "C" __global__ void gate(Chunk* d, const Chunk* both, unsigned across, long long chunks) {{
  const long long index = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= chunks) return;
  const Chunk* row = both + index / across * across;
  const Chunk gate = row[index];
  const Chunk up = row[index + across];
  Chunk gated;
  for (int i = 0; i < 8; ++i)
    gated.element[i] = rounded<type>({activation}{{}}(value_of<type>(gate.element[i])) * value_of<type>(up.element[i]));
  d[index] = gated;
}}
)";

}  // namespace

std::string baseline_name(const gemm::Problem& problem) {
  return problem.sparse ? "cuSPARSELt" : problem.fusion.gated ? "cuBLASLt+gate" : "cuBLASLt";
}

Baselines::Baselines(const runtime::Device& device, std::span<const gemm::Problem> problems) : device_(device) {
  const auto load = [&](auto& library, bool sparse) {
    if (std::ranges::count(problems, sparse, &gemm::Problem::sparse) == 0) return;
    try {
      library.emplace();
    } catch (const Unavailable& reason) {
      notes.push_back(fmt::format("There is no rival to compare with: {}", reason.what()));
    }
  };
  load(cublas_, false);
  load(cusparse_, true);
  if (cublas_) cublas_version = CublasLt::version();
  if (cusparse_) notes.push_back(fmt::format("Sparse problems are beside cuSPARSELt {}.", CusparseLt::version()));
}

std::vector<validators::GemmCandidate> Baselines::candidates(const gemm::Problem& problem) const {
  if (problem.sparse) return cusparse_ ? cusparse_->candidates(problem) : std::vector<validators::GemmCandidate>{};
  if (!cublas_) return {};
  return problem.fusion.gated ? gated(problem) : cublas_->candidates(problem);
}

std::vector<validators::GemmCandidate> Baselines::gated(const gemm::Problem& problem) const {
  const Type out = problem.output();
  if (!cublas_ || !is_half(out) || !gemm::is_aligned(problem, Operand::d) || problem.ldd != 0 ||
      problem.stride_d != gemm::packed) {
    return {};
  }
  gemm::Problem both = problem;
  both.fusion = {.bias = problem.fusion.bias};
  const std::size_t both_bytes = gemm::bytes_of(gemm::matrix_of(both, Operand::d), both.batches);
  const std::string text = fmt::format(gate_pattern, fmt::arg("type", name(out)),
                                       fmt::arg("activation", gemm::functor_of(problem.fusion.activation)));
  const runtime::Kernel gate =
      runtime::Module(device_, runtime::compile({.text = text, .target = device_.compile_target})).kernel("gate");
  const auto across = static_cast<unsigned>(problem.d_cols() * gemm::bytes(out) / chunk_bytes);
  const auto chunks = static_cast<long long>(both_bytes / 2 / chunk_bytes);
  std::vector<validators::GemmCandidate> found = cublas_->candidates(both);
  for (validators::GemmCandidate& candidate : found) {
    candidate.run = [=, multiply = candidate.run, start = candidate.workspace_bytes](gemm::Arguments arguments,
                                                                                     runtime::StreamHandle stream) {
      void* const d = std::exchange(arguments.d, static_cast<char*>(arguments.workspace) + start);
      multiply(arguments, stream);
      gate.launch({.grid = {static_cast<int>(ceil_div<long long>(chunks, gate_threads))},
                   .block = {gate_threads},
                   .stream = stream},
                  d, arguments.d, across, chunks);
    };
    candidate.workspace_bytes += both_bytes;
    candidate.rounds_sums = true;
  }
  return found;
}

}  // namespace lw::microbench
