// The emulated GPU's side of a program's CUDA calls.
#pragma once

#include <lanewise/debug/program/blas.hpp>
#include <lanewise/debug/program/launches.hpp>

namespace lw::debug {

class Session {
 public:
  /// It starts only once the program needs it, since a built program's own PTX says which GPU it is.
  struct Gpu {
    Gpu(const ProgramRequest& request, const Executable& executable, const Intent& intent, Arch arch, int shared_file);

    emulator::Device device;
    ProgramMemory memory;
    Launches launches;
    HostBlas blas;

    [[nodiscard]] bool is_complete() const { return launches.sampled + launches.skipped + blas.skipped == 0; }
  };

  struct BlasCall {
    protocol::GemmRequest request;
    std::int64_t time = 0;
    bool adds_c = false;  ///< Neither beta nor C was zero.
  };

  Session(const ProgramRequest& request, const Executable& executable, Intent intent);

  Gpu& gpu();
  [[nodiscard]] int shared_file() const { return shared_file_.number(); }
  /// Answers until the program ends or cannot go on. `loaded` is called once it no longer needs its files.
  void serve(Child& child, const std::function<void()>& loaded);

  std::vector<Finding> refusals;  ///< Calls that a GPU would fail.
  std::vector<BlasCall> blas_calls;
  std::set<Address> fetched;  ///< The allocations that the host has copied from.
  std::string limit;          ///< What lanewise lacks, as a sentence.
  bool has_started = false;

  /// Whether the host code may have seen results that were incomplete, because work was sampled or skipped.
  bool may_be_misled() { return !gpu().is_complete() && (has_read_since_a_gap_ || has_shared_memory_); }

 private:
  struct Answer {
    protocol::Header header;
    std::span<const std::uint8_t> data;
  };
  struct Image {
    std::string bytes;
    std::string ptx;
    emulator::Device::Module* module = nullptr;
  };

  Answer answer(const protocol::Header& request, std::span<const std::uint8_t> data);
  Answer holding(std::string data, std::array<std::uint64_t, 3> words = {});
  Image& loaded_image(std::size_t index);
  Answer find_kernel(std::size_t image, const std::string& symbol);
  Answer launch(std::span<const std::uint8_t> data);
  void refuse(protocol::Call call, const std::string& why);

  const ProgramRequest& request_;
  const Executable& executable_;
  Intent intent_;
  Descriptor shared_file_;
  std::optional<Gpu> gpu_;
  std::deque<Image> images_;
  std::deque<LoadedKernel> kernels_;
  const LoadedKernel* current_ = nullptr;  ///< The one that is being launched.
  std::string held_;                       ///< The data of the last answer.
  bool has_read_since_a_gap_ = false;
  bool has_shared_memory_ = false;  ///< Pinned or managed, which the host reads unseen.
};

}  // namespace lw::debug
