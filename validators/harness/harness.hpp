// How one form is issued: its kernel, its inputs and the outputs that the model expects.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <lanewise/reference/evaluator.hpp>
#include <lanewise/runtime/tensor_map.hpp>
#include <lanewise/validators/harness/check_launch.cuh>
#include <lanewise/validators/harness/inputs.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {

/// What is believed about each form.
using Models = std::function<reference::Model(const Form&)>;

/// The project's own beliefs about `arch`.
Models standard_models(Arch arch);

/// The body of a check kernel.
struct KernelCode {
  std::string header;  ///< In validators/.
  std::string call;    ///< A function that takes the `CheckLaunch`.
};

/// The tensor that a TMA trial reads from its inputs or writes to its outputs.
struct TrialTensor {
  runtime::TensorMap2d map;  ///< Without its base.
  bool in_output = false;
  int offset_words = 0;
};

/// Harnesses of one form share their kernel.
struct Setup {
  Form form;
  std::string label;  ///< How the form is issued, in words. Empty where there is only one way.
  KernelCode kernel;
  Choice choice;
  int input_words = 0;  ///< For each trial. A multiple of 4, which keeps trials aligned to 16 bytes.
  int output_words = 0;
  int output_element_bits = 32;
  int threads = warp_lanes;
  int blocks = 1;  ///< In a trial's cluster.
  int shared_bytes = 0;
  std::optional<TrialTensor> tensor;

  [[nodiscard]] std::size_t output_elements() const { return std::size_t{32} * output_words / output_element_bits; }
  bool polls_a_copy = false;  ///< It races with that copy on purpose, which the emulator must not hold against it.
};

class Harness {
 public:
  virtual ~Harness() = default;
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;

  [[nodiscard]] const Setup& setup() const { return setup_; }

  virtual void generate(InputClass inputs, support::Random& random, std::span<Word> trial) const = 0;
  /// `out` starts poisoned.
  virtual void expect(std::span<const Word> trial, std::span<Word> out) const = 0;
  /// Names output element number `index`, counted through the words, and spells its two values.
  [[nodiscard]] virtual Mismatch describe(std::size_t index, reference::Bits expected, reference::Bits got) const;

  /// The model's outputs for whole trials, one after another.
  [[nodiscard]] std::vector<Word> expect_all(std::span<const Word> trials) const;

 protected:
  explicit Harness(Setup setup) : setup_(std::move(setup)) {}

  /// `describe`, where the outputs are D's registers.
  [[nodiscard]] Mismatch describe_register(const Layout& layout, std::size_t index, reference::Bits expected,
                                           reference::Bits got) const;

 private:
  Setup setup_;
};

using Harnesses = std::vector<std::unique_ptr<Harness>>;

/// Every way in which the suite issues `model.form`. Recordings name them by position: only ever append.
Harnesses harnesses_for(const reference::Model& model);

inline std::span<const std::uint8_t> bytes_of(std::span<const Word> words) {
  return {reinterpret_cast<const std::uint8_t*>(words.data()), words.size_bytes()};
}
inline std::span<std::uint8_t> bytes_of(std::span<Word> words) {
  return {reinterpret_cast<std::uint8_t*>(words.data()), words.size_bytes()};
}

namespace detail {

Harnesses multiply_harnesses(const reference::Model& model);
Harnesses matrix_move_harnesses(const reference::Model& model);
Harnesses cp_async_harnesses(const Form& form);
Harnesses bulk_copy_harnesses(const Form& form);
Harnesses barrier_harnesses(const Form& form);

}  // namespace detail

/// Includes these headers of validators/, and opens their namespaces.
std::string source_prelude(const std::set<std::string>& headers);

/// The source of a module whose kernel `check_symbol(i)` runs `kernels[i]`.
std::string module_source(std::span<const KernelCode> kernels);
std::string check_symbol(std::size_t index);

}  // namespace lw::validators
