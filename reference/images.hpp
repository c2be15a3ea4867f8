// Operands as they lie in registers and shared memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/fragments/layouts.cuh>
#include <lanewise/reference/multiply.hpp>

namespace lw::reference {

/// An operand's registers, as [lane][register]. An f64 register is two words, the low one first.
using Image = std::vector<Word>;

/// Where wgmma finds an operand. The descriptor's addresses count from the start of the shared-memory image.
struct SharedSource {
  Descriptor descriptor;
  Major major = Major::k;
  bool operator==(const SharedSource&) const = default;
};

/// Where each element of one logical operand lies among raw words.
class Placement {
 public:
  /// Of an operand that the form lacks: no elements and no words.
  Placement() = default;
  /// In registers. It serves matrix moves too. Throws BadInput unless `layout` covers the operand exactly.
  Placement(const Form& form, Operand operand, const Layout& layout);
  /// In shared memory, for wgmma's A or B.
  Placement(const Form& form, Operand operand, const SharedSource& source);

  [[nodiscard]] std::size_t elements() const { return addresses_.size(); }
  /// The size of a register image, or the least size of a shared-memory image.
  [[nodiscard]] std::size_t words() const { return words_; }
  /// Where the container of a logical element starts: bit `address % 32` of word `address / 32`.
  [[nodiscard]] std::uint32_t bit_address(std::size_t element) const { return addresses_[element]; }
  [[nodiscard]] std::span<const std::uint32_t> bit_addresses() const { return addresses_; }

  [[nodiscard]] std::vector<Bits> unpack(std::span<const Word> image) const;
  /// Bits that hold no element are zero.
  [[nodiscard]] Image pack(std::span<const Bits> values) const;
  /// Bits that hold no element stay as they are. An element's padding, where its container has any, becomes zero.
  void pack(std::span<const Bits> values, std::span<Word> image) const;

 private:
  void set_element(const Form& form, Operand operand, int container);
  void require_words(std::size_t given) const;

  std::vector<std::uint32_t> addresses_;
  std::size_t words_ = 0;
  Operand operand_ = Operand::a;
  int container_bits_ = 0;
  int element_bits_ = 0;
  int shift_ = 0;
};

struct ImageOrder {
  int lanes = 0;
  int registers = 0;
  int slots = 0;

  static ImageOrder of(const Layout& layout) { return {layout.lane.size, layout.reg.size, layout.slot.size}; }

  [[nodiscard]] int per_lane() const { return registers * slots; }
  [[nodiscard]] int size() const { return lanes * per_lane(); }
  [[nodiscard]] int within_lane(Place place) const { return place.reg * slots + place.slot; }
  [[nodiscard]] int index(Place place) const { return place.lane * per_lane() + within_lane(place); }
  [[nodiscard]] Place place(int index) const { return {index / per_lane(), index % per_lane() / slots, index % slots}; }
};

}  // namespace lw::reference
