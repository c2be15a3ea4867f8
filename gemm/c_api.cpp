#include <lanewise/gemm/c_api.h>

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/gemm/plan.hpp>

struct lw_gemm_plan {  // NOLINT(readability-identifier-naming)
  lw::gemm::Plan plan;
  lw::gemm::Fusion fusion;
  std::string atoms;
};

namespace lw::gemm {
namespace {

std::string& last_error() {
  thread_local std::string sentence;
  return sentence;
}

static_assert(LW_FAILED == static_cast<int>(ErrorStatus::failed) &&
              LW_BAD_INPUT == static_cast<int>(ErrorStatus::bad_input) &&
              LW_UNAVAILABLE == static_cast<int>(ErrorStatus::unavailable));

template <class Body>
lw_status guarded(const Body& body) {
  try {
    body();
    return LW_OK;
  } catch (const std::exception& error) {
    last_error() = sentence_of(error);
    return static_cast<lw_status>(status_of(error));
  }
}

template <class Struct>
Struct& given(Struct* pointer, const char* what) {
  if (pointer == nullptr) throw BadInput(fmt::format("The pointer to the {} is null.", what));
  return *pointer;
}

/// Far above what any version will have, so that a size that was never set is refused and not read.
constexpr std::size_t largest_struct_bytes = 4096;

/// The caller's struct may be of an older version, and so shorter, or of a newer one. `least` covers the fields that
/// no call can do without.
void require_size(std::size_t size, std::size_t least, const char* what) {
  if (size >= least && size <= largest_struct_bytes && size % alignof(std::size_t) == 0) return;
  throw BadInput(fmt::format("The size of the {} is {}, which no version has; set it with sizeof.", what, size));
}

/// The caller's struct as this version has it. Fields that it lacks keep their values in `defaults`.
template <class Struct>
Struct read_struct(const Struct* pointer, Struct defaults, std::size_t least, const char* what) {
  const std::size_t size = given(pointer, what).size;
  require_size(size, least, what);
  const std::span bytes(reinterpret_cast<const char*>(pointer), size);
  const std::size_t known = std::min(size, sizeof(Struct));
  if (!std::ranges::all_of(bytes.subspan(known), [](char byte) { return byte == 0; })) {
    throw BadInput(fmt::format("The {} sets a field that this library is too old to know; update lanewise.", what));
  }
  std::memcpy(&defaults, pointer, known);
  return defaults;
}

/// Writes the `size` bytes of the caller's struct, and no more. Fields of a newer version become zero.
template <class Struct>
void write_struct(Struct& to, std::size_t size, Struct value) {
  value.size = size;
  std::memset(&to, 0, size);
  std::memcpy(&to, &value, std::min(size, sizeof(Struct)));
}

constexpr std::size_t least_problem_bytes = offsetof(lw_gemm_problem, batches);

lw_gemm_problem default_problem() {
  const Problem usual;
  return {.batches = usual.batches,
          .stride_a = usual.stride_a,
          .stride_b = usual.stride_b,
          .stride_c = usual.stride_c,
          .stride_d = usual.stride_d,
          .alpha = usual.alpha,
          .alignment = usual.alignment,
          .a_count = usual.fusion.a_count,
          .b_count = usual.fusion.b_count};
}

std::string text(const char* pointer, const char* otherwise = "") { return pointer != nullptr ? pointer : otherwise; }

Type output_named(const char* dtype) { return dtype == nullptr ? Type::none : named(output_types, dtype); }

Fusion fusion_of(const lw_gemm_problem& c) {
  Fusion fusion{.bias = c.bias != 0,
                .activation = named(activations, text(c.activation, name(Fusion{}.activation))),
                .residual = c.residual != 0,
                .source = text(c.source),
                .epilogue = text(c.epilogue),
                .a_count = c.a_count,
                .b_count = c.b_count,
                .combine_a = text(c.combine_a),
                .combine_b = text(c.combine_b),
                .gated = c.gated != 0};
  if (c.input_count == 0) return fusion;
  for (const lw_gemm_input& input : std::span(&given(c.inputs, "inputs"), c.input_count)) {
    fusion.inputs.push_back(
        {output_named(input.dtype), named(spreads, text(input.spread, name(Input{}.spread))), input.ld, input.stride});
  }
  return fusion;
}

Problem problem_of(const lw_gemm_problem* pointer) {
  const lw_gemm_problem c = read_struct(pointer, default_problem(), least_problem_bytes, "problem");
  Problem problem{.m = checked_extent(c.m),
                  .n = checked_extent(c.n),
                  .k = checked_extent(c.k),
                  .lda = c.lda,
                  .ldb = c.ldb,
                  .ldd = c.ldd,
                  .ldc = c.ldc,
                  .alignment = c.alignment,
                  .out = output_named(c.out_dtype),
                  .alpha = c.alpha,
                  .beta = c.beta,
                  .scaled = c.scaled != 0,
                  .batches = checked_extent(c.batches),
                  .stride_a = c.stride_a,
                  .stride_b = c.stride_b,
                  .stride_c = c.stride_c,
                  .stride_d = c.stride_d,
                  .fusion = fusion_of(c),
                  .b_type = c.b_dtype == nullptr ? Type::none : named(input_types, c.b_dtype),
                  .scaling = named(scalings, text(c.scales, name(Problem{}.scaling))),
                  .sparse = c.sparse != 0,
                  .invariant = c.invariant != 0};
  if (c.dtype != nullptr) set_dtype(problem, c.dtype);
  if (c.scales != nullptr) problem.scaled = true;
  if (c.layout != nullptr) set_layout(problem, c.layout);
  validate(problem);
  return problem;
}

Arguments arguments_of(const Fusion& fusion, const lw_gemm_arguments* pointer) {
  const lw_gemm_arguments c = read_struct(pointer, {}, offsetof(lw_gemm_arguments, workspace), "arguments");
  Arguments arguments{.a = c.a,
                      .b = c.b,
                      .d = c.d,
                      .workspace = c.workspace,
                      .c = c.c,
                      .bias = c.bias,
                      .residual = c.residual,
                      .scale_a = c.scale_a,
                      .scale_b = c.scale_b};
  if (c.inputs != nullptr) std::copy_n(c.inputs, fusion.inputs.size(), arguments.inputs.begin());
  if (c.more_a != nullptr) std::copy_n(c.more_a, fusion.a_count - 1, arguments.more_a.begin());
  if (c.more_b != nullptr) std::copy_n(c.more_b, fusion.b_count - 1, arguments.more_b.begin());
  return arguments;
}

}  // namespace
}  // namespace lw::gemm

namespace gemm = lw::gemm;

const char* lw_last_error() { return gemm::last_error().c_str(); }

lw_status lw_gemm_problem_init(lw_gemm_problem* problem, size_t size) {
  return gemm::guarded([&] {
    gemm::require_size(size, gemm::least_problem_bytes, "problem");
    gemm::write_struct(gemm::given(problem, "problem"), size, gemm::default_problem());
  });
}

lw_status lw_gemm_plan_create(lw_gemm_plan** plan, int gpu, const lw_gemm_problem* problem, const char* settings) {
  return gemm::guarded([&] {
    gemm::given(plan, "plan") = nullptr;
    const gemm::Problem wanted = gemm::problem_of(problem);
    const gemm::Choice choice = gemm::parse_choice(gemm::text(settings));
    auto made =
        std::make_unique<lw_gemm_plan>(lw_gemm_plan{{lw::runtime::open_device(gpu), wanted, choice}, wanted.fusion});
    for (const std::string& atom : gemm::atom_spellings(made->plan.config())) made->atoms += atom + "\n";
    *plan = made.release();
  });
}

void lw_gemm_plan_destroy(lw_gemm_plan* plan) { std::default_delete<lw_gemm_plan>()(plan); }

lw_status lw_gemm_plan_info(const lw_gemm_plan* plan, lw_gemm_info* info) {
  return gemm::guarded([&] {
    const gemm::Plan& made = gemm::given(plan, "plan").plan;
    const lw::runtime::Launch& launch = made.launch();
    const std::size_t size = gemm::given(info, "info").size;
    gemm::require_size(size, offsetof(lw_gemm_info, atoms), "info");
    gemm::write_struct(*info, size,
                       {.name = made.name().c_str(),
                        .atoms = plan->atoms.c_str(),
                        .workspace_bytes = made.workspace_bytes(),
                        .blocks = launch.grid.x,
                        .threads = launch.block.x,
                        .cluster_blocks = launch.cluster.x,
                        .shared_bytes = launch.shared_bytes});
  });
}

lw_status lw_gemm_compressed_bytes(const lw_gemm_problem* problem, size_t* bytes) {
  return gemm::guarded([&] { gemm::given(bytes, "size") = gemm::compressed_bytes(gemm::problem_of(problem)); });
}

lw_status lw_gemm_compress(int gpu, const lw_gemm_problem* problem, const void* dense, void* compressed, void* stream) {
  return gemm::guarded([&] {
    const gemm::Problem wanted = gemm::problem_of(problem);
    gemm::compress(lw::runtime::open_device(gpu), wanted, dense, compressed,
                   static_cast<lw::runtime::StreamHandle>(stream));
  });
}

lw_status lw_gemm_supports(const lw_gemm_plan* plan, const lw_gemm_arguments* arguments) {
  return gemm::guarded([&] {
    const lw_gemm_plan& made = gemm::given(plan, "plan");
    const auto reason = made.plan.why_unsupported(gemm::arguments_of(made.fusion, arguments));
    if (reason) throw lw::BadInput(*reason);
  });
}

lw_status lw_gemm_run(const lw_gemm_plan* plan, const lw_gemm_arguments* arguments, void* stream) {
  return gemm::guarded([&] {
    const lw_gemm_plan& made = gemm::given(plan, "plan");
    made.plan.run(gemm::arguments_of(made.fusion, arguments), static_cast<lw::runtime::StreamHandle>(stream));
  });
}
