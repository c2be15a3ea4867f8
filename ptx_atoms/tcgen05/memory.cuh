// The wrappers that allocate tensor memory, and move data into and out of it.
#pragma once

#include <lanewise/ptx_atoms/tcgen05/instruction.cuh>

namespace lw::tcgen05 {

namespace detail {
template <int Columns>
LW_DEVICE void check_columns() {
  static_assert(Columns >= fewest_allocated_columns && Columns <= memory_columns && (Columns & (Columns - 1)) == 0,
                "Tensor memory is allocated in 32, 64, 128, 256 or 512 columns.");
}
}  // namespace detail

/// One whole warp runs it, and under `.cta_group::2` one warp of each block. The address is written to `result`.
template <Form F>
  requires(F.op == Op::alloc)
struct Instruction<F> {
  static constexpr Form form = F;

  template <int Columns>
  static LW_DEVICE void run(SharedAddress result) {
    detail::check_columns<Columns>();
    asm volatile("%0 [%1], %2;" ::LW_TCGEN05_OPCODE(F), "r"(result.value), "n"(Columns) : "memory");
  }
};

template <Form F>
  requires(F.op == Op::dealloc)
struct Instruction<F> {
  static constexpr Form form = F;

  template <int Columns>
  static LW_DEVICE void run(TensorAddress start) {
    detail::check_columns<Columns>();
    asm volatile("%0 %1, %2;" ::LW_TCGEN05_OPCODE(F), "r"(start.value), "n"(Columns) : "memory");
  }
};

/// One thread issues it. `from` is a shared-memory descriptor.
template <Form F>
  requires(F.op == Op::cp)
struct Instruction<F> {
  static constexpr Form form = F;
  static LW_DEVICE void run(TensorAddress to, DoubleWord from) {
    asm volatile("%0 [%1], %2;" ::LW_TCGEN05_OPCODE(F), "r"(to.value), "l"(from) : "memory");
  }
};

template <Form F>
  requires(F.op == Op::shift)
struct Instruction<F> {
  static constexpr Form form = F;
  static LW_DEVICE void run(TensorAddress at) {
    asm volatile("%0 [%1];" ::LW_TCGEN05_OPCODE(F), "r"(at.value) : "memory");
  }
};

// Operands 0 to 127 are the registers, 129 is the opcode, and each of 130 to 137 may cut the vector off where it
// stands.
// clang-format off
#define LW_MOVE_VECTOR \
  "{%0%130,%1%131,%2,%3%132,%4,%5,%6,%7%133,%8,%9,%10,%11,%12,%13,%14,%15%134,%16,%17,%18,%19,%20,%21,%22,%23,%24" \
  ",%25,%26,%27,%28,%29,%30,%31%135,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51" \
  ",%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63%136,%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78" \
  ",%79,%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103,%104" \
  ",%105,%106,%107,%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126" \
  ",%127%137 */}"
#define LW_MOVE_REGISTERS(X) \
  X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20) \
  X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31) X(32) X(33) X(34) X(35) X(36) X(37) X(38) X(39) \
  X(40) X(41) X(42) X(43) X(44) X(45) X(46) X(47) X(48) X(49) X(50) X(51) X(52) X(53) X(54) X(55) X(56) X(57) X(58) \
  X(59) X(60) X(61) X(62) X(63) X(64) X(65) X(66) X(67) X(68) X(69) X(70) X(71) X(72) X(73) X(74) X(75) X(76) X(77) \
  X(78) X(79) X(80) X(81) X(82) X(83) X(84) X(85) X(86) X(87) X(88) X(89) X(90) X(91) X(92) X(93) X(94) X(95) X(96) \
  X(97) X(98) X(99) X(100) X(101) X(102) X(103) X(104) X(105) X(106) X(107) X(108) X(109) X(110) X(111) X(112) \
  X(113) X(114) X(115) X(116) X(117) X(118) X(119) X(120) X(121) X(122) X(123) X(124) X(125) X(126) X(127)
#define LW_MOVE_OUTPUT(index) , "=r"(words[index < size ? index : size])
#define LW_MOVE_INPUT(index) , "r"(words[index < size ? index : 0])
#define LW_MOVE_CUTS \
  LW_CUT(size == 1), LW_CUT(size == 2), LW_CUT(size == 4), LW_CUT(size == 8), LW_CUT(size == 16), LW_CUT(size == 32), \
  LW_CUT(size == 64), LW_CUT(size == 128)
// clang-format on

/// A whole warp runs it, on the 32 lanes that belong to that warp. `Offset` is `.16x32bx2`'s: the column at which
/// threads 16 to 31 start. By default they follow on from the others.
template <Form F>
  requires(moves_registers(F))
struct Instruction<F> {
  static constexpr Form form = F;
  static constexpr int size = registers(F);
  static constexpr bool has_halves = F.patch == Patch::p16x32bx2;
  static constexpr int following = has_halves ? size * (F.packs ? 2 : 1) : 0;

  /// ld. It returns the minimum or maximum of `ld.red`.
  template <int Offset = following, class Value, int Size>
  static LW_DEVICE auto run(Value (&to)[Size], TensorAddress from) {
    constexpr bool reduces = F.reduction != Reduction::none;
    check<Op::ld, Offset, Value, Size>();
    Word words[size + 1];
    Word reduced = 0;
    asm volatile("%129 " LW_MOVE_VECTOR "%138, %128%139, [%140]%141, %142%143;"
                 : "=r"(words[0])LW_MOVE_REGISTERS(LW_MOVE_OUTPUT), "=r"(reduced)
                 : LW_TCGEN05_OPCODE(F), LW_MOVE_CUTS, LW_CUT(!reduces), LW_RESUME(!reduces), "r"(from.value),
                   LW_CUT(!has_halves), "n"(Offset), LW_RESUME(!has_halves)
                 : "memory");
#pragma unroll
    for (int i = 0; i < Size; ++i) to[i] = lw::detail::bit_cast<Value>(words[i]);
    if constexpr (reduces) return lw::detail::bit_cast<Value>(reduced);
  }

  /// st.
  template <int Offset = following, class Value, int Size>
  static LW_DEVICE void run(TensorAddress to, const Value (&from)[Size]) {
    check<Op::st, Offset, Value, Size>();
    Word words[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) words[i] = lw::detail::bit_cast<Word>(from[i]);
    asm volatile("%129 [%128]%138, %139%140, " LW_MOVE_VECTOR ";" ::"r"(words[0])LW_MOVE_REGISTERS(LW_MOVE_INPUT),
                 "r"(to.value), LW_TCGEN05_OPCODE(F), LW_MOVE_CUTS, LW_CUT(!has_halves), "n"(Offset),
                 LW_RESUME(!has_halves)
                 : "memory");
  }

 private:
  template <Op Given, int Offset, class Value, int Size>
  static LW_DEVICE void check() {
    static_assert(Given == F.op, "The destination comes first: ld is run(registers, from), and st run(to, registers).");
    static_assert(sizeof(Value) == sizeof(Word) && Size == size, "Give an array of the form's `size` 32-bit values.");
    static_assert(has_halves ? Offset >= 0 : Offset == 0, "Only .16x32bx2 takes an offset, which is not negative.");
  }
};

#undef LW_MOVE_CUTS
#undef LW_MOVE_INPUT
#undef LW_MOVE_OUTPUT
#undef LW_MOVE_REGISTERS
#undef LW_MOVE_VECTOR

}  // namespace lw::tcgen05
