// Where values come from. Each byte in a register or in memory carries an origin.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include <lanewise/emulator/buffer.hpp>
#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/emulator/shadow.hpp>
#include <lanewise/emulator/shared_list.hpp>

namespace lw::emulator {

/// A byte of a buffer, a byte of a computed value, or one of the constants below. A value's bytes have consecutive
/// origins, and the first stands for the value.
using Origin = std::uint32_t;
/// Of a register.
using Origins = std::array<Origin, 8>;

namespace origin {
inline constexpr Origin plain = 0;      ///< Owes nothing to any buffer. As a whole value, zero.
inline constexpr Origin unwritten = 1;  ///< Only in memory.
inline constexpr Origin sign = 2;       ///< Extends the sign of the bytes below.
inline constexpr Origin opaque = 3;     ///< Computed from data, in a way that is not followed.
inline constexpr Origin constant = 4;   ///< A whole value that is plain and not zero.
inline constexpr Origin computed_bit = 1U << 31;
inline constexpr Origin faulty_bit = 1U << 30;
/// An input's origin is a segment's number, from 1, and then these bits of its offset.
inline constexpr int segment_bits = 12;

/// A computed value's origins differ in these low bits, which number its bytes.
inline constexpr int byte_bits = std::countr_zero(Origins{}.size());

/// An input or a computed value, and so none of the constants above.
constexpr bool is_tracked(Origin o) { return o >> segment_bits != 0; }
/// The computed value that a byte belongs to.
constexpr Origin value_start(Origin o) { return o >> byte_bits << byte_bits; }
constexpr bool is_computed(Origin o) { return (o & computed_bit) != 0; }
/// It depends on a fault, which is reported if the value is ever used.
constexpr bool is_faulty(Origin o) { return (o & faulty_bit) != 0; }
constexpr bool is_input(Origin o) { return !is_computed(o) && is_tracked(o); }
/// Writes the origins of a value's `count` bytes.
inline void spread(Origin value, Origin* bytes, int count) {
  const bool counts = is_tracked(value);
  for (int i = 0; i < count; ++i) bytes[i] = counts ? value + i : value == constant ? plain : value;
}
}  // namespace origin

/// A computed value.
struct Node {
  enum class Kind : unsigned char {
    opaque,
    constant,
    convert,     ///< a, in another type.
    sum,         ///< a + b.
    product,     ///< a x b + c, where b may be a constant.
    multiply,    ///< Element b of the result of `Provenance::multiply(a)`, + c.
    lost,        ///< There was no room to follow it.
    carrier,     ///< Bits that integer instructions made from a float. It keeps that float, in a and b, and its shadow.
    close_call,  ///< A predicate that other roundings could have turned the other way.
  };
  Kind kind = Kind::opaque;
  Type type = Type::none;
  std::uint16_t fault = 0;  ///< An index among the run's faults, if the origin is faulty.
  Site site = no_site;
  Origin a = 0;
  Origin b = 0;
  Origin c = 0;
};

/// A shadow, packed, since there may be tens of millions.
class KeptShadow {
 public:
  KeptShadow() = default;
  explicit KeptShadow(const Shadow& shadow)
      : exact_(shadow.exact),
        narrow_slack_(static_cast<float>(std::min(shadow.narrow_slack, 0x1p127))),
        is_set_(1),
        coarsest_(static_cast<std::uint32_t>(shadow.coarsest)),
        slack_((std::bit_cast<std::uint64_t>(shadow.slack) + (1ULL << (dropped_slack_bits - 1))) >>
               dropped_slack_bits) {}
  [[nodiscard]] bool is_set() const { return is_set_ != 0; }
  /// In place, since a copy of what has just been written field by field stalls the processor.
  void unpack(Shadow& to) const {
    to.exact = exact_;
    to.slack = std::bit_cast<double>(std::uint64_t{slack_} << dropped_slack_bits);
    to.narrow_slack = narrow_slack_;
    to.coarsest = static_cast<Type>(coarsest_);
  }

 private:
  static constexpr int dropped_slack_bits = 63 - 26;

  double exact_ = 0;
  float narrow_slack_ = 0;
  std::uint32_t is_set_ : 1 = 0;
  std::uint32_t coarsest_ : 5 = 0;
  std::uint32_t slack_ : 26 = 0;  ///< A double's leading bits.
};
static_assert(type_count <= 32);

/// What one mma, wgmma or wmma was given. In a provenance, equal lists have the same `data()`.
struct Multiply {
  Form form;
  bool in_registers[2] = {};  ///< Whether A and B lie as `layout_of` says.
  int depth = 0;              ///< Columns of A, as stored.
  int first_thread = 0;
  SharedList<Origin> factors[2];  ///< A and B, row-major.
  SharedList<int> b_rows;         ///< If sparse: the row of B that each element of A meets.
  SharedList<Site> loads[2];      ///< What last moved each register of A and B, or wrote their tile.
  bool is_wmma = false;
  bool is_tcgen05 = false;

  /// The places in `factors` of product `k` of the result's `element`.
  [[nodiscard]] std::array<int, 2> places(int element, int k) const {
    const int row = element / form.shape.n;
    const int a = row * depth + k;
    const int b_row = row / form.shape.m * form.shape.k + (b_rows.empty() ? k : b_rows[a]);
    return {a, b_row * form.shape.n + element % form.shape.n};
  }
};

/// What some bytes amount to, when they are read as one value.
struct ValueReading {
  Origin value = origin::opaque;
  Type mistaken = Type::none;  ///< Their real type, if reading them so is a mistake. `value` is then one of them.
};

/// Numbers the stretches of buffers as they are first touched, so that origins can name any byte of any buffer.
class Segments {
 public:
  struct Place {
    int buffer = 0;
    std::uint32_t index = 0;
  };
  /// `origin::opaque` once a launch has touched more than origins can name. Any thread may call it.
  Origin input(int buffer, std::size_t offset);
  [[nodiscard]] const Place& operator[](Origin input) const { return places_[input >> origin::segment_bits]; }

 private:
  LazyArray<Place> places_{origin::faulty_bit >> origin::segment_bits};
  std::unordered_map<std::uint64_t, Origin> numbers_;
  std::mutex mutex_;
};

/// Copies share their values.
class Provenance {
 public:
  /// It can hold no value.
  Provenance() = default;
  explicit Provenance(std::span<const Buffer> buffers);

  /// The origin of a buffer's byte. Those that follow within its aligned 4 KiB are consecutive.
  [[nodiscard]] Origin input(int buffer, std::size_t offset) const { return numbers_->segments.input(buffer, offset); }
  [[nodiscard]] int buffer_of(Origin input) const { return numbers_->segments[input].buffer; }
  [[nodiscard]] std::size_t offset_of(Origin input) const {
    return std::size_t{numbers_->segments[input].index} << origin::segment_bits | input % (1U << origin::segment_bits);
  }
  /// `none` if its declaration says little about what it holds.
  [[nodiscard]] Type buffer_type(int buffer) const { return buffer_types_[buffer]; }

  [[nodiscard]] Node node(Origin o) const {
    const auto [nodes, record] = granule_of(o);
    if (nodes != nullptr) return nodes->nodes[index_of(o) % granule_nodes];
    const Origin element = index_of(o) - record->first_node;
    return {Node::Kind::multiply,
            record->multiply.form.d,
            0,
            record->site,
            record->index,
            element,
            record->c.empty() ? record->first_c + element * record->c_step : record->c[element]};
  }
  [[nodiscard]] const Multiply& multiply(std::size_t index) const { return numbers_->multiplies[index]->multiply; }
  /// Whether it has run out of room, so that newer values are lost.
  [[nodiscard]] bool is_full() const { return own_->is_full || has_full_branch_; }
  /// How much of its room it has used, from 0 to about 1.
  [[nodiscard]] double fullness() const;

  /// An empty one with that share of the room, for another thread. Its origins are valid here once it is absorbed.
  [[nodiscard]] Provenance branch(double share) const;
  /// `faults` has the new index of each of the branch's faults.
  void absorb(const Provenance& branch, std::span<const std::size_t> faults);

  /// The value is faulty if `cause` is.
  Origin add(Node node, Origin cause = origin::plain);
  /// For nodes without operands, of which one serves every lane.
  Origin add_shared(Node::Kind kind, Type type, Site site, Origin cause = origin::plain);
  Origin add_fault(std::size_t fault, Site site);
  std::size_t add(Multiply multiply);
  /// All `count` results of a multiply at once, if none is faulty or lost. `c` and `shadows` may be empty. Returns the
  /// first result, which the others follow.
  Origin add_results(std::size_t multiply, Site site, std::span<const Origin> c, std::span<const Shadow> shadows,
                     std::size_t count);
  /// Notes that a computed value has reached global memory.
  void note_stored(Origin o) const;
  /// For when the cluster that made a multiply has ended. Only what it stored can still be read.
  void forget_shadows(std::size_t multiply);

  /// Gives `shadow` to the value that was just made, or to a copy of one that lanes share. `value` is its number.
  Origin shade(Origin made, const Shadow& shadow, double value, Type type, Site site);
  /// Stands for bits that integer instructions make from the float `value`, so that its shadow can be found again
  /// after a rounding or a change of sign that was written by hand.
  Origin add_carrier(const Shadow& shadow, double value, Site site);
  [[nodiscard]] bool carries_float(Origin o) const {
    return origin::is_computed(o) && node(o).type == Type::none &&
           is_one_of(node(o).kind, Node::Kind::carrier, Node::Kind::lost);
  }
  /// The float that a carrier was made from, and its shadow.
  [[nodiscard]] std::pair<double, Shadow> carried(Origin carrier) const;
  /// Of the `type` in `bits`, whose `count` bytes `read` gave as `whole`.
  [[nodiscard]] Shadow shadow(const Origin* bytes, int count, std::uint64_t bits, Type type, Origin whole) const;

  /// Reads `count` bytes that hold `bits` as a `type`, or as any integer for `Type::none`.
  [[nodiscard]] ValueReading read(const Origin* bytes, int count, std::uint64_t bits, Type type) const;
  /// The type of the value that a byte belongs to, if it is known.
  [[nodiscard]] Type type_of(Origin o) const {
    if (!origin::is_computed(o)) return origin::is_input(o) ? buffer_types_[buffer_of(o)] : Type::none;
    const auto [nodes, record] = granule_of(o);
    return nodes != nullptr ? nodes->nodes[index_of(o) % granule_nodes].type : record->multiply.form.d;
  }
  /// The shadow of a multiply's result that is a `type`, if it was added with all the others. Otherwise null.
  [[nodiscard]] const KeptShadow* result_shadow(Origin o, Type type) const {
    const MultiplyRecord* const record = granule_of(o).record;
    if (record == nullptr || record->multiply.form.d != type || record->shadows.empty()) return nullptr;
    return &record->shadows[index_of(o) - record->first_node];
  }
  /// Looks through conversions.
  [[nodiscard]] Origin source_of(Origin o) const;

 private:
  static constexpr std::size_t granule_nodes = 64;
  static constexpr std::size_t most_granules = (origin::faulty_bit >> origin::byte_bits) / granule_nodes;
  static constexpr std::size_t most_bytes = 1'100'000'000;

  struct NodeGranule {
    std::array<Node, granule_nodes> nodes;
    std::array<KeptShadow, granule_nodes> shadows;
  };
  /// A multiply's results take no nodes of their own, and those of a chain need not even list their C.
  struct MultiplyRecord {
    Multiply multiply;
    Origin index = 0;
    Site site = no_site;
    Origin first_node = 0;
    Origin first_c = origin::plain;
    Origin c_step = 0;
    bool is_stored = false;
    std::vector<Origin> c;
    std::vector<KeptShadow> shadows;
  };
  /// What a run of numbers stands for: one or the other.
  struct Granule {
    NodeGranule* nodes = nullptr;
    MultiplyRecord* record = nullptr;
  };
  /// What all branches share. Which number a value gets depends on their timing, so nothing may depend on that.
  struct Numbers {
    Segments segments;
    LazyArray<Granule> granules{most_granules};
    LazyArray<MultiplyRecord*> multiplies{most_bytes / sizeof(Multiply)};
    std::atomic<std::size_t> next_granule = 0;
    std::atomic<std::size_t> next_multiply = 0;
  };
  /// What one branch has added.
  struct Values {
    std::deque<NodeGranule> granules;
    std::deque<MultiplyRecord> multiplies;
    std::size_t next_node = 0;
    std::size_t numbered_granules = 0;
    std::size_t bytes = 0;
    bool is_full = false;
    std::unordered_map<std::uint64_t, Origin> shared;
    ListPool<Origin> origin_lists;
    ListPool<int> row_lists;
  };

  static constexpr Origin index_of(Origin o) { return (o & (origin::faulty_bit - 1)) >> origin::byte_bits; }
  static constexpr Origin origin_at(std::size_t index) { return origin::computed_bit | index << origin::byte_bits; }
  [[nodiscard]] const Granule& granule_of(Origin o) const { return numbers_->granules[index_of(o) / granule_nodes]; }
  std::size_t number_granules(std::size_t count);
  /// Returns the bytes that the pools have gained.
  std::size_t share_lists(Multiply& multiply);

  void keep(Origin o, const Shadow& shadow);
  [[nodiscard]] Shadow kept(Origin o, double value) const;
  [[nodiscard]] Shadow recovered(const Origin* bytes, int count, std::uint64_t bits, Type type, double value) const;
  Origin append(const Node& node, bool faulty);
  [[nodiscard]] ValueReading read_mixed(const Origin* bytes, int count, std::uint64_t bits, Type type) const;

  std::shared_ptr<Numbers> numbers_;
  std::shared_ptr<Values> own_ = std::make_shared<Values>();
  std::vector<std::shared_ptr<const Values>> absorbed_;
  double share_ = 1;
  bool has_full_branch_ = false;
  std::vector<Type> buffer_types_;
  std::vector<std::vector<double>> unrounded_;  ///< Of each buffer.
  std::vector<std::shared_ptr<const Storage>>
      f32_bytes_;  ///< Of each buffer of f32, whose upper halves may serve as bf16.
};

/// The element that a value is, perhaps converted. `position` counts elements in its row, to tell apart those that
/// share a byte.
Element element_of(const Provenance& provenance, std::span<const Buffer> buffers, Origin value, int position = 0);

}  // namespace lw::emulator
