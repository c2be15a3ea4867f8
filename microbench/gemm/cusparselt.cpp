#include <lanewise/microbench/gemm/cusparselt.hpp>

#include <fmt/core.h>
#include <array>
#include <cstdint>
#include <memory>

#include <lanewise/microbench/gemm/cublas.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/toolkit/shared_library.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>
#include <lanewise/validators/gemm/tensors.hpp>

namespace lw::microbench {
namespace {

/// The library is no part of the toolkit, so its header may be missing. These are the facts of that for 0.7 and 0.8.
struct SparseApi {
  /// Room for any of its opaque structs.
  struct alignas(16) Opaque {
    std::array<std::byte, 16384> bytes{};
  };
  enum : std::uint8_t { column_major = 1, plain = 0, transposed = 1, compute_f32 = 2 };
  enum : std::uint8_t { config_id = 0, config_count = 1, split_k = 3, split_k_mode = 4 };

  int (*init)(void*);
  int (*destroy)(void*);
  int (*property)(int, int*);
  const char* (*status_string)(int);
  int (*dense)(void*, void*, std::int64_t, std::int64_t, std::int64_t, std::uint32_t, int, int);
  int (*structured)(void*, void*, std::int64_t, std::int64_t, std::int64_t, std::uint32_t, int, int, int);
  int (*destroy_matrix)(void*);
  int (*operation)(void*, void*, int, int, void*, void*, void*, void*, int);
  int (*selection)(void*, void*, void*, int);
  int (*get_attribute)(void*, void*, int, void*, std::size_t);
  int (*set_attribute)(void*, void*, int, const void*, std::size_t);
  int (*plan)(void*, void*, void*, void*);
  int (*destroy_plan)(void*);
  int (*workspace)(void*, void*, std::size_t*);
  int (*compressed_size)(void*, void*, std::size_t*, std::size_t*);
  int (*compress)(void*, void*, const void*, void*, void*, runtime::StreamHandle);
  using Multiply = int(void*, void*, const void*, const void*, const void*, const void*, const void*, void*, void*,
                       runtime::StreamHandle*, std::int32_t);
  Multiply* multiply;
  Multiply* search;
};

SparseApi load_sparse_api() {
  const auto library = runtime::SharedLibrary::from_wheel("libcusparseLt.so.0", "cusparselt");
  SparseApi table{};
  library.bind(table.init, "cusparseLtInit");
  library.bind(table.destroy, "cusparseLtDestroy");
  library.bind(table.property, "cusparseLtGetProperty");
  library.bind(table.status_string, "cusparseLtGetErrorString");
  library.bind(table.dense, "cusparseLtDenseDescriptorInit");
  library.bind(table.structured, "cusparseLtStructuredDescriptorInit");
  library.bind(table.destroy_matrix, "cusparseLtMatDescriptorDestroy");
  library.bind(table.operation, "cusparseLtMatmulDescriptorInit");
  library.bind(table.selection, "cusparseLtMatmulAlgSelectionInit");
  library.bind(table.get_attribute, "cusparseLtMatmulAlgGetAttribute");
  library.bind(table.set_attribute, "cusparseLtMatmulAlgSetAttribute");
  library.bind(table.plan, "cusparseLtMatmulPlanInit");
  library.bind(table.destroy_plan, "cusparseLtMatmulPlanDestroy");
  library.bind(table.workspace, "cusparseLtMatmulGetWorkspace");
  library.bind(table.compressed_size, "cusparseLtSpMMACompressedSize");
  library.bind(table.compress, "cusparseLtSpMMACompress");
  library.bind(table.multiply, "cusparseLtMatmul");
  library.bind(table.search, "cusparseLtMatmulSearch");
  return table;
}

const SparseApi& sparse_api() {
  static const SparseApi table = load_sparse_api();
  return table;
}

void check_sparse(int status, const char* call) {
  if (status != 0) throw runtime::DeviceError(fmt::format("{} failed: {}.", call, sparse_api().status_string(status)));
}

/// An algorithm, and how its search chose to split k.
struct SparseSettings {
  int algorithm = 0;
  int splits = 1;
  int split_mode = 0;
};

/// It is column-major, so it computes Dᵀ = Bᵀ·Aᵀ, with the weights as its first operand.
class SparsePlan {
 public:
  /// Throws DeviceError for a problem or an algorithm that it does not take.
  SparsePlan(std::shared_ptr<void> library, const gemm::Problem& problem, SparseSettings settings)
      : library_(std::move(library)) {
    const SparseApi& api = sparse_api();
    void* const handle = library_.get();
    const auto describe = [&](Operand operand, auto init, auto... sparsity) {
      const gemm::GlobalMatrix matrix = gemm::matrix_of(problem, operand);
      const Type type = problem.type_of(operand);
      void* const descriptor = &matrices_.at(made_.size());
      check_sparse(init(handle, descriptor, matrix.line_elements, matrix.lines, matrix.pitch_bytes / gemm::bytes(type),
                        chunk_bytes, cuda_data_type(type), SparseApi::column_major, sparsity...),
                   "Describing a matrix");
      return made_.emplace_back(descriptor, api.destroy_matrix).get();
    };
    void* const b = describe(Operand::b, api.structured, 0);
    void* const a = describe(Operand::a, api.dense);
    void* const d = describe(Operand::d, api.dense);
    const auto way = [](Order order) { return order == Order::col ? SparseApi::transposed : SparseApi::plain; };
    check_sparse(api.operation(handle, &operation_, way(problem.b_order), way(problem.a_order), b, a, d, d,
                               SparseApi::compute_f32),
                 "cusparseLtMatmulDescriptorInit");
    check_sparse(api.selection(handle, &selection_, &operation_, 0), "cusparseLtMatmulAlgSelectionInit");
    algorithms = get(SparseApi::config_count);
    set(SparseApi::config_id, settings.algorithm);
    if (settings.splits != 1) set(SparseApi::split_k, settings.splits);
    if (settings.split_mode > 0) set(SparseApi::split_k_mode, settings.split_mode);
    check_sparse(api.plan(handle, &plan_, &operation_, &selection_), "cusparseLtMatmulPlanInit");
    made_.emplace_back(&plan_, api.destroy_plan);
    check_sparse(api.compressed_size(handle, &plan_, &compressed_bytes, &scratch_bytes_),
                 "cusparseLtSpMMACompressedSize");
    check_sparse(api.workspace(handle, &plan_, &workspace_bytes), "cusparseLtMatmulGetWorkspace");
  }

  gemm::Arguments compress(gemm::Arguments arguments, void* room) {
    const runtime::Buffer<> scratch(scratch_bytes_);
    check_sparse(sparse_api().compress(library_.get(), &plan_, arguments.b, room, scratch.data(), nullptr),
                 "cusparseLtSpMMACompress");
    runtime::wait();
    arguments.b = room;
    return arguments;
  }

  /// `call` is the library's multiply, or its search.
  void run(SparseApi::Multiply* call, const gemm::Arguments& arguments, runtime::StreamHandle stream) {
    const float one = 1;
    const float zero = 0;
    check_sparse(call(library_.get(), &plan_, &one, arguments.b, arguments.a, &zero, arguments.d, arguments.d,
                      arguments.workspace, &stream, 1),
                 "cusparseLtMatmul");
  }

  /// The search times the plan's settings on tensors of its own, which are zeros, and returns the fastest.
  SparseSettings search(const gemm::Problem& problem) {
    runtime::Buffer<> memory(validators::GemmTensors(problem, 0).bytes());
    memory.fill_bytes(0);
    const runtime::Buffer<> compressed(compressed_bytes);
    const runtime::Buffer<> workspace(workspace_bytes);
    gemm::Arguments arguments = validators::GemmTensors(problem, 0, memory.data()).arguments();
    arguments.workspace = workspace.data();
    run(sparse_api().search, compress(arguments, compressed.data()), nullptr);
    runtime::wait();
    return {get(SparseApi::config_id), get(SparseApi::split_k), get(SparseApi::split_k_mode)};
  }

  int algorithms = 0;
  std::size_t compressed_bytes = 0;
  std::size_t workspace_bytes = 0;

 private:
  int get(int attribute) {
    int value = 0;
    check_sparse(sparse_api().get_attribute(library_.get(), &selection_, attribute, &value, sizeof value),
                 "cusparseLtMatmulAlgGetAttribute");
    return value;
  }

  void set(int attribute, int value) {
    check_sparse(sparse_api().set_attribute(library_.get(), &selection_, attribute, &value, sizeof value),
                 "cusparseLtMatmulAlgSetAttribute");
  }

  std::shared_ptr<void> library_;
  std::array<SparseApi::Opaque, 3> matrices_;
  SparseApi::Opaque operation_;
  SparseApi::Opaque selection_;
  SparseApi::Opaque plan_;
  std::vector<std::unique_ptr<void, int (*)(void*)>> made_;
  std::size_t scratch_bytes_ = 0;
};

/// In 0.8.0 some f16 algorithms read only the weights that their own plan first compressed, whatever they are given. So
/// an f16 candidate compresses for itself, one set at a time, and needs a new plan for each new room.
validators::GemmCandidate sparse_candidate(const std::shared_ptr<void>& library, const gemm::Problem& problem,
                                           SparseSettings settings, int index) {
  struct Current {
    std::unique_ptr<SparsePlan> plan;
    void* room = nullptr;
  };
  const bool binds = problem.type == Type::f16;
  const auto current = std::make_shared<Current>(Current{std::make_unique<SparsePlan>(library, problem, settings)});
  const auto compress = [=](const gemm::Arguments& arguments, void* room) {
    if (binds && current->room != nullptr && current->room != room)
      current->plan = std::make_unique<SparsePlan>(library, problem, settings);
    current->room = room;
    return current->plan->compress(arguments, room);
  };
  return {
      .run = [current](const gemm::Arguments& arguments,
                       runtime::StreamHandle stream) { current->plan->run(sparse_api().multiply, arguments, stream); },
      .workspace_bytes = current->plan->workspace_bytes,
      .preparation = {binds ? fmt::format("cuSPARSELt {}", index) : "cuSPARSELt", current->plan->compressed_bytes,
                      compress, binds ? 1 : SIZE_MAX},
      .rounds_sums = is_fp8(problem.type)};
}

}  // namespace

CusparseLt::CusparseLt() {
  const auto room = std::make_shared<SparseApi::Opaque>();
  check_sparse(sparse_api().init(room.get()), "cusparseLtInit");
  handle_.reset(static_cast<void*>(room.get()), [room](void* handle) { sparse_api().destroy(handle); });
}

std::string CusparseLt::version() {
  const auto part = [](int which) {
    int value = 0;
    sparse_api().property(which, &value);
    return value;
  };
  return fmt::format("{}.{}.{}", part(0), part(1), part(2));
}

std::vector<validators::GemmCandidate> CusparseLt::candidates(const gemm::Problem& problem) const {
  if (problem.fusion != gemm::Fusion{} || problem.scales() || problem.adds_c() || problem.alignment < chunk_bytes ||
      problem.scaling != gemm::Scaling::tensor) {
    return {};
  }
  std::vector<validators::GemmCandidate> found;
  for (int algorithm = -1, count = 0; algorithm < count; ++algorithm) {
    try {
      SparseSettings settings{algorithm};
      if (algorithm < 0) {
        const auto plan = std::make_unique<SparsePlan>(handle_, problem, SparseSettings{});
        count = plan->algorithms;
        settings = plan->search(problem);
      }
      found.push_back(sparse_candidate(handle_, problem, settings, algorithm));
    } catch (const runtime::DeviceError&) {
      runtime::wait();  // A fault, unlike a refusal, throws again here.
    }
  }
  return found;
}

}  // namespace lw::microbench
