// A program's launches: how much of each runs, and what each is found to do.
#pragma once

#include <deque>

#include <lanewise/debug/check/report.hpp>
#include <lanewise/debug/program/memory.hpp>

namespace lw::debug {

struct LoadedKernel {
  emulator::Device::Module* module = nullptr;
  Build source;  ///< Of the file that its line information names, without PTX.
  emulator::Program program;
  std::vector<KernelParameter> parameters;
  std::int64_t spent = 0;  ///< The work that its launches have taken.
  bool had_debug_run = false;
};

class Launches {
 public:
  struct Record {
    KernelReport report;
    std::int64_t time = 0;  ///< Among the program's launches and calls of cuBLAS.
    Finding store;          ///< The file and the line at which it stores its product.
    /// For a launch whose declared intent holds only if no later one stores to the same buffers: its report otherwise.
    std::optional<KernelReport> undeclared;
    /// For a launch that leaves a product incomplete: its report if other launches compute the rest.
    std::optional<KernelReport> as_part;
    bool is_part = false;  ///< They do.
    std::set<Address> outputs;
  };

  Launches(const ProgramRequest& request, const Executable& executable, Intent intent, emulator::Device& device,
           ProgramMemory& memory);

  /// Returns what the kernel printed. Throws BadInput for a launch that a GPU refuses, and Unavailable.
  std::string launch(LoadedKernel& kernel, emulator::Launch how);
  /// Once the program has ended, finds the launches that make up a product together, as in a split of k.
  void join_parts();

  std::deque<Record> records;
  std::int64_t time = 0;
  std::set<Address> declared;  ///< The buffers that `--arg` names.
  std::int64_t sampled = 0;    ///< These two count launches.
  std::int64_t skipped = 0;
  bool is_stuck = false;  ///< A kernel never ended, so the program cannot go on.

 private:
  /// The launches that differ at most in which allocations of the same sizes they are given.
  struct Repeats {
    Record* record = nullptr;
    std::int64_t work = 0;
    bool is_sampled = false;
    // The last that ran, and the memory as it left it.
    std::vector<std::vector<std::uint8_t>> parameters;
    ProgramMemory::Snapshot left;
    bool is_settled = false;  ///< Running it again on that memory would change nothing.
    std::string output;
  };

  std::vector<emulator::Buffer*> name_buffers(const LoadedKernel& kernel, const emulator::Launch& how,
                                              std::string& key);
  void choose_sample(LoadedKernel& kernel, emulator::Launch& how);
  emulator::Run run(LoadedKernel& kernel, emulator::Launch& how);
  Record judge(LoadedKernel& kernel, const emulator::Launch& how, const emulator::Run& ended, bool is_repeat,
               std::vector<Ranked> hidden);
  emulator::Run run_and_judge(LoadedKernel& kernel, emulator::Launch& how, Repeats& repeats);
  Record& keep(Record record);
  void note_stores(const emulator::Launch& how, const emulator::Run& ended, Repeats& repeats, bool found_as_left);

  const ProgramRequest& request_;
  const Executable& executable_;
  Intent intent_;
  emulator::Device& device_;
  ProgramMemory& memory_;
  std::map<std::string, Repeats> repeats_;
  std::set<Address> stored_;
  std::int64_t spent_on_repeats_ = 0;
};

}  // namespace lw::debug
