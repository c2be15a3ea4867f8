#include <lanewise/reference/images.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <limits>

#include <lanewise/fragments/descriptor_window.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::reference {
namespace {

constexpr std::uint32_t unplaced = std::numeric_limits<std::uint32_t>::max();

bool contains(Extent size, Coord at) {
  return at.row >= 0 && at.row < size.rows && at.col >= 0 && at.col < size.cols && at.matrix >= 0 &&
         at.matrix < size.matrices;
}

}  // namespace

Placement::Placement(const Form& form, Operand operand, const Layout& layout) {
  const Geometry g = geometry(form, operand);
  set_element(form, operand, g.bits);
  if (g.role == Role::none) return;
  const Extent size = extent(form, operand);
  const int count = registers(g);
  const int lane_bits = count * register_bits(g);
  words_ = static_cast<std::size_t>(lanes(g)) * lane_bits / word_bits;
  addresses_.assign(size.size(), unplaced);
  bool fits = layout.lane.size <= lanes(g) && layout.reg.size <= count && layout.slot.size * g.bits <= register_bits(g);
  layout.each([&](Place place, Coord at) {
    fits = fits && contains(size, at) && addresses_[size.index(at.row, at.col, at.matrix)] == unplaced;
    if (!fits) return;
    addresses_[size.index(at.row, at.col, at.matrix)] =
        place.lane * lane_bits + place.reg * register_bits(g) + place.slot * g.bits;
  });
  if (!fits || std::ranges::find(addresses_, unplaced) != addresses_.end()) {
    throw BadInput(fmt::format("the layout does not hold each element of operand {} of {} exactly once.", name(operand),
                               spelling(form)));
  }
}

Placement::Placement(const Form& form, Operand operand, const SharedSource& source) {
  if (!reads_b_from_shared(form) || !is_one_of(operand, Operand::a, Operand::b)) {
    throw BadInput(fmt::format("operand {} of {} cannot be in shared memory.", name(operand), spelling(form)));
  }
  if (source.major == Major::mn && !can_transpose(form)) {
    throw BadInput(spelling(form) + " reads only K-major operands; MN-major needs f16 or bf16.");
  }
  if (Descriptor::decode(source.descriptor.encode()) != source.descriptor) {
    throw BadInput(
        fmt::format("a descriptor's addresses and offsets are multiples of {} below {}, and its swizzle is a power of "
                    "two from {} to {} bytes.",
                    chunk_bytes, descriptor_window_bytes, chunk_bytes, widest_swizzle_bytes));
  }
  set_element(form, operand, container_bits(form));
  const Extent size = extent(form, operand);
  addresses_.reserve(size.size());
  for (int row = 0; row < size.rows; ++row) {
    for (int col = 0; col < size.cols; ++col) {
      const bool of_a = operand == Operand::a;
      const int address =
          source.descriptor.bit_address(source.major, container_bits_, of_a ? row : col, of_a ? col : row);
      if (address < 0 || address / 8 >= descriptor_window_bytes) {
        throw BadInput(fmt::format("the descriptor of operand {} reaches outside shared memory.", name(operand)));
      }
      addresses_.push_back(address);
    }
  }
  words_ = std::ranges::max(addresses_) / word_bits + 1;
}

void Placement::set_element(const Form& form, Operand operand, int container) {
  const Type type = element_type(form, operand);
  operand_ = operand;
  container_bits_ = container;
  element_bits_ = type == Type::none ? container : bits(type);
  shift_ = container_shift(form, type);
}

void Placement::require_words(std::size_t given) const {
  if (given >= words_) return;
  throw BadInput(fmt::format("operand {} takes {} words, but its image has {}.", name(operand_), words_, given));
}

std::vector<Bits> Placement::unpack(std::span<const Word> image) const {
  require_words(image.size());
  std::vector<Bits> values(addresses_.size());
  std::ranges::transform(addresses_, values.begin(),
                         [image, shift = shift_, count = element_bits_](std::uint32_t address) {
                           return get_bits(image, address + shift, count);
                         });
  return values;
}

Image Placement::pack(std::span<const Bits> values) const {
  Image image(words_);
  pack(values, image);
  return image;
}

void Placement::pack(std::span<const Bits> values, std::span<Word> image) const {
  require_words(image.size());
  if (values.size() != addresses_.size()) {
    throw BadInput(
        fmt::format("operand {} has {} elements, not {}.", name(operand_), addresses_.size(), values.size()));
  }
  // Copies, since the compiler must assume that a store to the image changes the members.
  const int container = container_bits_;
  const int shift = shift_;
  const Bits mask = low_bits(element_bits_);
  auto value = values.begin();
  for (const std::uint32_t address : addresses_) set_bits(image, address, container, (*value++ & mask) << shift);
}

}  // namespace lw::reference
