// The 32 bits that give a tcgen05.mma its shape, types and options.
#pragma once

#include <lanewise/ptx_atoms/tcgen05/rules.cuh>

namespace lw::tcgen05 {

struct Field {
  int first = 0;
  int bits = 0;
  [[nodiscard]] LW_HD constexpr Word put(int value) const { return static_cast<Word>(value) << first; }
  [[nodiscard]] LW_HD constexpr int get(Word word) const {
    return static_cast<int>(word >> first & ((1U << bits) - 1));
  }
};

/// Those of the scaled kinds overlap those of the others.
struct Fields {
  Field selector{0, 2};
  Field sparse{2, 1};
  Field saturates{3, 1};
  Field d{4, 2};
  Field a{7, 3};
  Field b{10, 3};
  Field negate_a{13, 1};
  Field negate_b{14, 1};
  Field a_major{15, 1};
  Field b_major{16, 1};
  Field n{17, 6};
  Field m{24, 5};
  Field most_shift{30, 2};
  // Only the scaled kinds.
  Field scale_b_byte{4, 2};
  Field scale{23, 1};
  Field scale_a_byte{29, 2};
  Field deep{31, 1};
};

namespace detail {

/// `Type::none` for a code that the kind does not have.
LW_HD constexpr Type input_type(Kind kind, int code) {
  if (is_packed_fp4(kind)) return code == 1 ? Type::e2m1 : Type::none;
  if (kind == Kind::i8) return code == 0 ? Type::u8 : code == 1 ? Type::s8 : Type::none;
  const Type wide[8] = {Type::f16, Type::bf16, Type::tf32};
  const Type narrow[8] = {Type::e4m3, Type::e5m2, Type::none, Type::e2m3, Type::e3m2, Type::e2m1};
  return container_bits(kind) == 8 ? narrow[code] : wide[code];
}

LW_HD constexpr int input_code(Kind kind, Type type) {
  int code = 0;
  while (code < 7 && input_type(kind, code) != type) ++code;
  return code;
}

}  // namespace detail

/// For a form and options that break no rule.
LW_HD constexpr Word instruction_descriptor(const Form& form, const Options& options = {}) {
  constexpr Fields f;
  const Product& p = form.product;
  const Word common = f.sparse.put(form.sparse ? 1 : 0) | f.a.put(detail::input_code(form.kind, p.a)) |
                      f.b.put(detail::input_code(form.kind, p.b)) | f.negate_a.put(options.negate_a ? 1 : 0) |
                      f.negate_b.put(options.negate_b ? 1 : 0) | f.a_major.put(static_cast<int>(options.a_major)) |
                      f.b_major.put(static_cast<int>(options.b_major)) | f.n.put(p.shape.n / 8) |
                      f.m.put(p.shape.m / 16);
  if (form.block_scale) {
    return common | f.scale_b_byte.put(options.scale_b_byte) | f.scale.put(p.scale == Type::ue8m0 ? 1 : 0) |
           f.scale_a_byte.put(options.scale_a_byte) | f.deep.put(p.shape.k == deep_k ? 1 : 0);
  }
  return common | f.selector.put(options.selector) | f.saturates.put(p.saturates ? 1 : 0) |
         f.d.put(p.d == Type::f16   ? 0
                 : p.d == Type::f32 ? 1
                                    : 2) |
         f.most_shift.put(options.most_shift == 32 ? 3 : options.most_shift / 8);
}

struct Described {
  Form form;  ///< With its product.
  Options options;
  Rule broken = Rule::none;
};

/// What `word` means to the mma `opcode`.
LW_HD constexpr Described decode_instruction_descriptor(const Form& opcode, Word word) {
  constexpr Fields f;
  Described result{opcode_of(opcode),
                   {.a_major = static_cast<Major>(f.a_major.get(word)),
                    .b_major = static_cast<Major>(f.b_major.get(word)),
                    .negate_a = f.negate_a.get(word) != 0,
                    .negate_b = f.negate_b.get(word) != 0}};
  Product& p = result.form.product;
  Options& options = result.options;
  p.shape = {16 * f.m.get(word), 8 * f.n.get(word), usual_k(opcode)};
  p.a = detail::input_type(opcode.kind, f.a.get(word));
  p.b = detail::input_type(opcode.kind, f.b.get(word));
  if (opcode.block_scale) {
    p.d = Type::f32;
    p.scale = f.scale.get(word) != 0 ? Type::ue8m0 : Type::ue4m3;
    if (f.deep.get(word) != 0) p.shape.k = deep_k;
    options.scale_a_byte = f.scale_a_byte.get(word);
    options.scale_b_byte = f.scale_b_byte.get(word);
  } else {
    const Type results[] = {Type::f16, Type::f32, Type::s32, Type::none};
    p.d = results[f.d.get(word)];
    p.saturates = f.saturates.get(word) != 0;
    // A dense mma ignores the selector.
    options.selector = opcode.sparse ? f.selector.get(word) : 0;
    options.most_shift = f.most_shift.get(word) == 0 ? 0 : 4 << f.most_shift.get(word);
    word = opcode.sparse ? word : word & ~f.selector.put(3);
  }
  result.broken = (f.sparse.get(word) != 0) != opcode.sparse ? Rule::sparse_bit : broken_rule(result.form, options);
  if (result.broken == Rule::none && instruction_descriptor(result.form, options) != word)
    result.broken = Rule::reserved_bits;
  return result;
}

}  // namespace lw::tcgen05
