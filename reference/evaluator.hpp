// The golden result of one mma or wgmma on raw registers and shared memory.
#pragma once

#include <array>
#include <optional>

#include <lanewise/reference/images.hpp>

namespace lw::reference {

/// All that is believed about a form on one architecture. Tests plant faults by changing any part.
struct Model {
  Form form;
  Numerics numerics;
  FormLayouts layouts;  ///< An evaluator applies its own selectors to these.
};

Model model_for(const Form& form, Arch arch);

struct RawOperands {
  Image a;  ///< Empty where A is in shared memory.
  Image b;  ///< Empty for wgmma.
  Image c;
  Image metadata;
  Image scale_a;
  Image scale_b;
  std::vector<Word> shared;

  bool operator==(const RawOperands&) const = default;
  /// `Operand::d` names `c`.
  Image& operator[](Operand operand);
  const Image& operator[](Operand operand) const;
};

/// How an instruction is issued, beyond its opcode and its data.
struct Issue {
  Immediates immediates;
  bool accumulate = true;         ///< wgmma's scale-d. If false, C is ignored.
  std::optional<SharedSource> a;  ///< wgmma, unless A is in registers.
  std::optional<SharedSource> b;  ///< wgmma, always.
  bool operator==(const Issue&) const = default;
};

/// A in registers and, for wgmma, B K-major and unswizzled at the start of shared memory.
Issue plain_issue(const Form& form, const Immediates& immediates = {});

/// Builds its tables once. Any number of threads may share one.
class Evaluator {
 public:
  /// Throws BadInput if the form cannot be issued so.
  Evaluator(const Model& model, const Issue& issue);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Issue& issue() const { return issue_; }
  [[nodiscard]] const Placement& placement(Operand operand) const { return placements_[static_cast<int>(operand)]; }
  [[nodiscard]] bool in_shared(Operand operand) const;
  /// The least size of `RawOperands::shared`.
  [[nodiscard]] std::size_t shared_words() const;

  [[nodiscard]] Matrices unpack(const RawOperands& raw) const;
  [[nodiscard]] RawOperands pack(const Matrices& operands) const;
  /// Packs over what `raw` holds, so that ignored lanes and bytes keep it. Images that are too short grow with zeros.
  void pack(const Matrices& operands, RawOperands& raw) const;
  [[nodiscard]] Image pack_d(std::span<const Bits> d) const { return placement(Operand::d).pack(d); }
  [[nodiscard]] std::vector<Bits> unpack_d(std::span<const Word> d) const { return placement(Operand::d).unpack(d); }

  /// Logical D, under this issue's negations and scale-d.
  [[nodiscard]] std::vector<Bits> multiply(const Matrices& operands) const;
  /// D's registers.
  [[nodiscard]] Image evaluate(const RawOperands& raw) const;

 private:
  Model model_;
  Issue issue_;
  std::array<Placement, operand_count> placements_;
};

}  // namespace lw::reference
