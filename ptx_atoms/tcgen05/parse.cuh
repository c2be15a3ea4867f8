// From a tcgen05 opcode, in any order of qualifiers, to its form. An mma may go on with its shape and types, as in
// "tcgen05.mma.m128n256k16.bf16", and they then imply its kind.
#pragma once

#include <lanewise/ptx_atoms/parse.cuh>
#include <lanewise/ptx_atoms/tcgen05/spelling.cuh>

namespace lw::tcgen05 {

struct ParsedForm {
  Form form;
  Rule broken = Rule::none;
  int qualifier_start = 0;  ///< With `Rule::spelling`: where the offending qualifier lies in the text.
  int qualifier_size = 0;
};

namespace detail {

using lw::detail::Token;

/// The qualifier that starts at `start`.
LW_HD constexpr Token token_at(const char* text, int size, int start) {
  int end = start;
  while (end < size && text[end] != '.') ++end;
  return {text + start, end - start};
}

LW_HD constexpr bool has_token(const Text& text, Token wanted) {
  for (int start = 0; start < text.size;) {
    const Token token = token_at(text.chars, text.size, start);
    int same = 0;
    while (same < token.size && same < wanted.size && token.chars[same] == wanted.chars[same]) ++same;
    if (same == token.size && same == wanted.size) return true;
    start += token.size + 1;
  }
  return false;
}

class FormParser {
 public:
  LW_HD constexpr ParsedForm parse(const char* text, int size) {
    const int first = read_op(text, size);
    if (first == 0) return {form_, Rule::spelling, 0, size};
    // What an opcode always says is filled in like any other missing qualifier, and sets no field.
    const Text fixed = spell(Form{.op = form_.op, .count = 1});
    for (int start = first; start <= size;) {
      const Token token = token_at(text, size, start);
      if (!read(token) && !(has_token(fixed, token) && !token.matches("x1")))
        return {form_, Rule::spelling, start, token.size};
      start += token.size + 1;
    }
    if (needs_group(form_.op) && form_.cta_group == 0) form_.cta_group = form_.product.shape.m == 256 ? 2 : 1;
    if (moves_registers(form_) && form_.count == 0) form_.count = 1;
    if (form_.op == Op::mma) finish_mma();
    if (reduces_ && form_.reduction == Reduction::none) return {form_, Rule::reduction};
    if (unpacks_ && form_.packing == Packing::none) return {form_, Rule::spelling, first, size - first};
    if (form_.op == Op::tensor_copy && !finish_tensor_copy()) return {form_, Rule::tensor_copy};
    return {form_, broken_rule(form_)};
  }

 private:
  /// Where the qualifiers start, or 0 if the text names no instruction.
  LW_HD constexpr int read_op(const char* text, int size) {
    for (int i = 0; name(static_cast<Op>(i)) != nullptr; ++i) {
      const char* head = name(static_cast<Op>(i));
      int same = 0;
      while (same < size && head[same] != '\0' && head[same] == text[same]) ++same;
      if (head[same] != '\0' || (same < size && text[same] != '.')) continue;
      form_.op = static_cast<Op>(i);
      return same + 1;
    }
    return 0;
  }

  LW_HD constexpr bool read(Token token) {
    const Op op = form_.op;
    if ((needs_group(op) || op == Op::tensor_copy) && token.counts("cta_group::#", form_.cta_group)) return true;
    if (op == Op::mma) return read_mma(token);
    if (moves_registers(form_)) return read_move(token);
    if (op == Op::tensor_copy) return read_tensor_copy(token);
    if (op == Op::cp) {
      return token.names(form_.patch) || token.names(form_.spread) || token.names(form_.packing) ||
             token.sets("b8x16", unpacks_);
    }
    if (op == Op::commit) return token.sets("multicast::cluster", form_.multicast);
    return op == Op::try_cancel && token.sets("multicast::cluster::all", form_.multicast);
  }

  LW_HD constexpr bool read_mma(Token token) {
    Product& product = form_.product;
    if (int extents[3] = {}; product.shape == Shape{} && token.matches("m#n#k#", extents)) {
      product.shape = {extents[0], extents[1], extents[2]};
      return true;
    }
    if (const Type type = token.type(); type != Type::none) {
      if (is_scale_type(type) ? product.scale != Type::none : type_count_ == 3) return false;
      (is_scale_type(type) ? product.scale : types_[type_count_++]) = type;
      return true;
    }
    return token.names(form_.kind) || token.names(form_.scales) || token.sets("sp", form_.sparse) ||
           token.sets("ws", form_.weight_stationary) || token.sets("block_scale", form_.block_scale) ||
           token.sets("ashift", form_.shifts_a) || token.sets("satfinite", product.saturates) || read_collector(token);
  }

  LW_HD constexpr bool read_collector(Token token) {
    constexpr int prefix = sizeof("collector::") - 1;
    if (token.size <= prefix || !Token{token.chars, prefix}.matches("collector::")) return false;
    int end = prefix;
    while (end < token.size && token.chars[end] != ':') ++end;
    return end + 2 < token.size && token.chars[end + 1] == ':' &&
           Token{token.chars + prefix, end - prefix}.names(form_.collector) &&
           Token{token.chars + end + 2, token.size - end - 2}.names(form_.reuse);
  }

  LW_HD constexpr bool read_move(Token token) {
    if (token.names(form_.patch) || token.counts("x#", form_.count)) return true;
    if (form_.op == Op::st) return token.sets("unpack::16b", form_.packs);
    return token.sets("pack::16b", form_.packs) || token.sets("red", reduces_) || token.names(form_.reduction) ||
           token.names(form_.reduced) || token.sets("abs", form_.absolute) || token.sets("NaN", form_.passes_nan);
  }

  LW_HD constexpr bool read_tensor_copy(Token token) {
    if (token.matches("global") && !names_shared_) stores_ = true;
    if (token.matches("shared::cta") || token.matches("shared::cluster")) {
      if (names_shared_) return false;
      form_.to_own_block = token.matches("shared::cta") && !stores_;
      return names_shared_ = true;
    }
    return token.names(form_.four_rows) || token.sets("multicast::cluster", form_.multicast) ||
           token.sets("L2::cache_hint", form_.cache_hint) || token.sets("bulk_group", stores_) ||
           (stores_ && token.matches("bulk_group")) || token.matches("tile");
  }

  [[nodiscard]] LW_HD constexpr bool finish_tensor_copy() const {
    return !stores_ || form_.four_rows == FourRows::scatter;
  }

  /// One type names both inputs, two name A and B, and three D, A and B.
  LW_HD constexpr void finish_mma() {
    Product& p = form_.product;
    const int first = type_count_ == 3 || (type_count_ == 2 && is_one_of(types_[0], Type::f32, Type::s32)) ? 1 : 0;
    p.a = types_[first];
    p.b = types_[type_count_ > 0 ? type_count_ - 1 : 0];
    if (type_count_ > 0) p.d = first == 1 ? types_[0] : default_accumulator(p.a);
    if (!has_product(form_)) return;
    if (form_.kind == Kind::none) form_.kind = implied_kind();
    if (!is_scaled(form_.kind)) return;
    form_.block_scale = true;
    if (p.scale == Type::none) p.scale = Type::ue8m0;
    if (p.scale == Type::ue4m3 && form_.scales == Scales::none) form_.scales = Scales::block16;
  }

  [[nodiscard]] LW_HD constexpr Kind implied_kind() const {
    const Product& p = form_.product;
    if (p.scale == Type::none && !form_.block_scale && form_.scales == Scales::none) {
      if (is_int8(p.a)) return Kind::i8;
      return p.a == Type::tf32 ? Kind::tf32 : is_half(p.a) ? Kind::f16 : Kind::f8f6f4;
    }
    if (p.scale == Type::ue4m3 || is_one_of(form_.scales, Scales::x4, Scales::block16)) return Kind::mxf4nvf4;
    return p.a == Type::e2m1 && stored_k(form_) > 32 ? Kind::mxf4 : Kind::mxf8f6f4;
  }

  Form form_;
  Type types_[3] = {};
  int type_count_ = 0;
  bool reduces_ = false;
  bool unpacks_ = false;
  bool names_shared_ = false;
  bool stores_ = false;
};

}  // namespace detail

LW_HD constexpr ParsedForm try_parse(const char* text, int size) { return detail::FormParser().parse(text, size); }

/// A compile error that states `Broken`, unless that is `Rule::none`.
template <Rule Broken>
LW_HD constexpr bool require_legal() {
#define LW_ASSERT_RULE(rule, text) static_assert(Broken != Rule::rule, "Not a legal tcgen05 form: " text ".");
  LW_TCGEN05_RULES(LW_ASSERT_RULE)
#undef LW_ASSERT_RULE
  return Broken == Rule::none;
}

/// The form that a literal names. Where it is not legal, the compile error gives the broken rule.
template <Literal Name>
LW_HD constexpr Form form_named() {
  constexpr ParsedForm parsed = try_parse(Name.chars, sizeof(Name.chars) - 1);
  require_legal<parsed.broken>();
  return parsed.form;
}

}  // namespace lw::tcgen05
