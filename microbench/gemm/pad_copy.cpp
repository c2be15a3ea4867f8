#include <lanewise/microbench/gemm/pad_copy.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/microbench/gemm/unpad.cuh>

namespace lw::microbench {
namespace {

constexpr int padded_elements = 64;
/// At least what cuBLASLt assumes of each pointer.
constexpr std::size_t padded_copy_alignment = 256;

std::string unpad_kernel_name(int element_bytes) { return fmt::format("gemm_unpad_{}", element_bytes); }

/// The members of a problem that describe one operand's lines.
struct LineFields {
  int* extent;
  std::int64_t* ld;
  std::int64_t* stride;
};

LineFields line_fields(gemm::Problem& p, Operand operand) {
  if (operand == Operand::a) return {p.a_order == Order::row ? &p.k : &p.m, &p.lda, &p.stride_a};
  if (operand == Operand::b) return {p.b_order == Order::row ? &p.n : &p.k, &p.ldb, &p.stride_b};
  return operand == Operand::c ? LineFields{&p.n, &p.ldc, &p.stride_c} : LineFields{&p.n, &p.ldd, &p.stride_d};
}

bool needs_padded_copy(const gemm::Problem& problem, const gemm::Problem& padded, Operand operand) {
  if (operand == Operand::c && !problem.adds_c()) return false;
  const gemm::GlobalMatrix given = gemm::matrix_of(problem, operand);
  const gemm::GlobalMatrix wanted = gemm::matrix_of(padded, operand);
  return !gemm::is_aligned(problem, operand) || given.lines != wanted.lines ||
         given.line_elements != wanted.line_elements;
}

gemm::Problem with_padding(const gemm::Problem& problem, Padding padding) {
  gemm::Problem padded = problem;
  padded.alignment = std::max(problem.alignment, int{chunk_bytes});
  for (const Operand operand : {Operand::a, Operand::b, Operand::d}) {
    int& extent = *line_fields(padded, operand).extent;
    const bool whole_chunks = 1LL * extent * gemm::bytes(problem.type_of(operand)) % chunk_bytes == 0;
    if (padding == Padding::extents && !whole_chunks) extent = round_up(extent, padded_elements);
  }
  for (const Operand operand : gemm::detail::operands) {
    if (!needs_padded_copy(problem, padded, operand)) continue;
    const LineFields lines = line_fields(padded, operand);
    *lines.ld = round_up(*lines.extent, padded_elements);
    if (*lines.stride != 0) *lines.stride = gemm::packed;
  }
  return padded;
}

}  // namespace

bool has_aligned_lines(const gemm::Problem& problem) {
  return std::ranges::all_of(std::array{Operand::a, Operand::b, Operand::d},
                             [&](Operand operand) { return gemm::is_aligned(problem, operand); });
}

runtime::Source unpad_source(Arch target) {
  std::string text = "#include <lanewise/microbench/gemm/unpad.cuh>\nusing lw::gemm::GlobalMatrix;\n";
  int element_bytes = 2;
  for (const char* element : {"unsigned short", "lw::Word", "lw::DoubleWord"}) {
    text += fmt::format(
        "extern \"C\" __global__ void {}(GlobalMatrix to, GlobalMatrix from, lw::Word blocks_per_batch) "
        "{{ lw::microbench::unpad<{}>(to, from, blocks_per_batch); }}\n",
        unpad_kernel_name(element_bytes), element);
    element_bytes *= 2;
  }
  return {.text = text, .target = target, .name = "gemm_unpad.cu"};
}

PadCopy::PadCopy(const runtime::Device& device, const gemm::Problem& problem, Padding padding)
    : problem_(problem), padded_(with_padding(problem, padding)) {
  const runtime::Module repack(device, runtime::compile(gemm::repack_source(device.compile_target)));
  const auto add = [&](const void* gemm::Arguments::* pointer, const auto& tensor, Type type) {
    const int size = gemm::bytes(type);
    if (launches_.empty() || launches_.back().element_bytes != size)
      launches_.push_back({repack.kernel(gemm::repack_kernel_name(size)), size});
    const gemm::GlobalMatrix copy = gemm::matrix_of(padded_, tensor);
    launches_.back().copies.push_back({pointer, gemm::matrix_of(problem, tensor), copy, reserve(copy)});
  };
  if (needs_padded_copy(problem, padded_, Operand::a)) add(&gemm::Arguments::a, Operand::a, problem.type);
  if (needs_padded_copy(problem, padded_, Operand::b)) add(&gemm::Arguments::b, Operand::b, problem.type);
  if (needs_padded_copy(problem, padded_, Operand::c)) add(&gemm::Arguments::c, Operand::c, problem.output());
  if (problem.fusion.bias && (padded_.n != problem.n || padded_.alignment != problem.alignment))
    add(&gemm::Arguments::bias, gemm::inputs_of(problem).at(*gemm::bias_input(problem)), problem.output());
  if (!needs_padded_copy(problem, padded_, Operand::d)) return;
  d_offset_ = reserve(gemm::matrix_of(padded_, Operand::d));
  unpad_ = runtime::Module(device, runtime::compile(unpad_source(device.compile_target)))
               .kernel(unpad_kernel_name(gemm::bytes(problem.output())));
}

int PadCopy::batches_of(const gemm::GlobalMatrix& matrix) const {
  return matrix.batch_bytes == 0 ? 1 : problem_.batches;
}

std::size_t PadCopy::reserve(const gemm::GlobalMatrix& matrix) {
  const std::size_t offset = copy_bytes_;
  copy_bytes_ += round_up(gemm::bytes_of(matrix, problem_.batches), padded_copy_alignment);
  return offset;
}

void PadCopy::copy_in(const CopyLaunch& launch, gemm::Arguments& arguments, runtime::StreamHandle stream) const {
  static_assert(2 * gemm::most_combined >= 4, "One launch may copy A, B, C and the bias.");
  gemm::RepackJobs jobs;
  for (const Copy& copy : launch.copies) {
    const auto blocks = static_cast<Word>(gemm::repack_blocks(copy.padded, launch.element_bytes, false));
    gemm::RepackJob& job = jobs.job[jobs.count++] = {
        .to = copy.padded, .from = copy.given, .blocks_per_batch = blocks, .blocks = blocks * batches_of(copy.padded)};
    job.from.data = const_cast<void*>(arguments.*copy.pointer);
    job.to.data = static_cast<char*>(arguments.workspace) + copy.offset;
    arguments.*copy.pointer = job.to.data;
    jobs.blocks += static_cast<int>(job.blocks);
  }
  launch.kernel.launch({.grid = {jobs.blocks}, .block = {gemm::repack_threads}, .stream = stream}, jobs);
}

void PadCopy::copy_back(void* to, const void* from, runtime::StreamHandle stream) const {
  const gemm::GlobalMatrix d = gemm::matrix_of(problem_, Operand::d, to);
  const long long chunks = 1LL * d.lines * unpad_chunks_across(d, gemm::bytes(problem_.output()));
  const auto blocks = static_cast<int>(ceil_div<long long>(chunks, gemm::repack_threads));
  unpad_->launch({.grid = {blocks * problem_.batches}, .block = {gemm::repack_threads}, .stream = stream}, d,
                 gemm::matrix_of(padded_, Operand::d, from), static_cast<Word>(blocks));
}

validators::GemmCandidate PadCopy::around(const validators::GemmCandidate& multiply) const {
  const auto run = [*this, multiply](const gemm::Arguments& given, runtime::StreamHandle stream) {
    gemm::Arguments arguments = given;
    for (const CopyLaunch& launch : launches_) copy_in(launch, arguments, stream);
    char* const workspace = static_cast<char*>(given.workspace);
    if (unpad_) arguments.d = workspace + d_offset_;
    arguments.workspace = workspace + copy_bytes_;
    multiply.run(arguments, stream);
    if (unpad_) copy_back(given.d, arguments.d, stream);
  };
  return {run, copy_bytes_ + multiply.workspace_bytes, multiply.deterministic};
}

}  // namespace lw::microbench
