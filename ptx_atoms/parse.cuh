// From an opcode, in any order of qualifiers, or a short spelling such as "m16n8k16.bf16", to its form.
#pragma once

#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/ptx_atoms/spelling.cuh>

namespace lw {

struct ParsedForm {
  Form form;
  Rule broken = Rule::none;
  int qualifier_start = 0;  ///< With `Rule::spelling`: where the offending qualifier lies in the text.
  int qualifier_size = 0;
};

namespace detail {

/// One qualifier, without its dots.
struct Token {
  const char* chars;
  int size;

  /// Matches `pattern`, in which each '#' stands for a number that is stored in `numbers`.
  LW_HD constexpr bool matches(const char* pattern, int* numbers = nullptr) const {
    int at = 0;
    for (; *pattern != '\0'; ++pattern) {
      if (*pattern != '#') {
        if (at == size || chars[at] != *pattern) return false;
        ++at;
        continue;
      }
      const int start = at;
      int value = 0;
      while (at < size && at < start + 4 && chars[at] >= '0' && chars[at] <= '9')
        value = value * 10 + chars[at++] - '0';
      if (value == 0) return false;
      *numbers++ = value;
    }
    return at == size;
  }

  /// Sets a field that is still at its default, so that contradicting qualifiers are refused.
  template <class Enum>
  LW_HD constexpr bool names(Enum& field) const {
    for (int i = 1; field == Enum{} && name(static_cast<Enum>(i)) != nullptr; ++i) {
      if (!matches(name(static_cast<Enum>(i)))) continue;
      field = static_cast<Enum>(i);
      return true;
    }
    return false;
  }

  LW_HD constexpr bool sets(const char* qualifier, bool& field) const {
    if (field || !matches(qualifier)) return false;
    field = true;
    return true;
  }

  LW_HD constexpr bool counts(const char* pattern, int& field) const {
    int number[1] = {};
    if (field != 0 || !matches(pattern, number)) return false;
    field = number[0];
    return true;
  }

  [[nodiscard]] LW_HD constexpr Type type() const { return find_type(chars, size); }
};

class FormParser {
 public:
  LW_HD constexpr ParsedForm parse(const char* text, int size) {
    for (int start = 0, end = 0; start <= size; start = ++end) {
      while (end < size && text[end] != '.') ++end;
      const Token token{text + start, end - start};
      if (!(start == 0 && read_family(token)) && !read(token)) return {form_, Rule::spelling, start, end - start};
    }
    if (is_multiply(form_)) finish_multiply();
    if (is_matrix_move(form_)) finish_matrix_move();
    if (form_.family == Family::mbarrier) finish_barrier();
    if (form_.family == Family::bulk_copy && tensor_ && form_.tensor_rank == 0) form_.tensor_rank = 2;
    if (block_scale_ && !is_block_scaled(form_)) return {form_, Rule::block_scale};
    return {form_, broken_rule(form_)};
  }

 private:
  LW_HD constexpr bool read_family(Token token) {
    family_given_ = token.matches("mma") || token.names(form_.family);
    if (token.matches("cp")) form_.family = Family::cp_async;
    return family_given_ || form_.family == Family::cp_async;
  }

  LW_HD constexpr bool read(Token token) {
    if (is_multiply(form_) || is_matrix_move(form_)) {
      if (token.matches("sync") || token.matches("aligned") || read_shape(token)) return true;
      return is_multiply(form_) ? read_multiply(token) : read_matrix_move(token);
    }
    return form_.family == Family::mbarrier ? read_barrier(token) : read_copy(token);
  }

  LW_HD constexpr bool read_shape(Token token) {
    int extents[3] = {};
    if (form_.shape != Shape{} || !token.matches(is_multiply(form_) ? "m#n#k#" : "m#n#", extents)) return false;
    form_.shape = {extents[0], extents[1], extents[2]};
    return true;
  }

  LW_HD constexpr bool read_multiply(Token token) {
    if (const Type type = token.type(); type != Type::none) {
      const bool is_scale = is_scale_type(type);
      if (is_scale ? form_.scale != Type::none : type_count_ == 4) return false;
      (is_scale ? form_.scale : types_[type_count_++]) = type;
      return true;
    }
    if (token.matches(name(Order::row)) || token.matches(name(Order::col))) {
      if (order_count_ == 2 || reads_b_from_shared(form_)) return false;
      (order_count_++ == 0 ? form_.a_order : form_.b_order) = token.matches(name(Order::row)) ? Order::row : Order::col;
      return true;
    }
    return token.names(form_.sparsity) || token.names(form_.kind) || token.names(form_.bit_op) ||
           token.names(form_.rounding) || token.sets("satfinite", form_.satfinite) ||
           token.sets("block_scale", block_scale_) || token.counts("scale_vec::#X", form_.scale_vec) ||
           (token.matches("popc") && form_.bit_op != BitOp::none) ||
           (token.matches("mma_async") && traits(form_).is_asynchronous);
  }

  LW_HD constexpr bool read_matrix_move(Token token) {
    if (form_.d == Type::none) {
      form_.d = token.matches("b8x16") ? Type::b8 : token.type();
      if (form_.d != Type::none) return true;
    }
    return token.counts("x#", count_) || token.sets("trans", form_.trans) || token.names(form_.packing) ||
           (is_block_shared(token) && form_.family != Family::movmatrix);
  }

  LW_HD constexpr bool read_copy(Token token) {
    if (token.matches("async") || token.sets("L2::cache_hint", form_.cache_hint)) return true;
    if (token.matches("bulk") && form_ == Form{.family = Family::cp_async}) {
      form_.family = Family::bulk_copy;
      return true;
    }
    const bool bulk = form_.family == Family::bulk_copy;
    if (token.matches("global") || is_block_shared(token) || (bulk && token.matches("shared::cluster"))) {
      const bool global = token.matches("global");
      // The copies described are between global and shared memory, so the second space is of the other kind.
      if (space_count_++ > 0) return space_count_ == 2 && global == (form_.direction == Direction::load);
      if (global) form_.direction = Direction::store;
      form_.to_own_block = bulk && is_block_shared(token);
      return bulk || !global;
    }
    if (!bulk) return token.names(form_.cache) || token.counts("L2::#B", form_.prefetch_bytes);
    return token.sets("tensor", tensor_) || (tensor_ && token.counts("#d", form_.tensor_rank)) ||
           (tensor_ && token.matches("tile")) || token.sets("multicast::cluster", form_.multicast) ||
           token.matches(form_.direction == Direction::load ? "mbarrier::complete_tx::bytes" : "bulk_group");
  }

  LW_HD constexpr bool read_barrier(Token token) {
    BarrierOp& op = form_.barrier_op;
    const BarrierOp before = op;
    if (op == BarrierOp::none && token.matches("init")) op = BarrierOp::init;
    if (op == BarrierOp::none && token.matches("arrive")) op = BarrierOp::arrive;
    // It is the only wait that is described, so its .parity is filled in like any other missing qualifier.
    if (op == BarrierOp::none && token.matches("try_wait")) op = BarrierOp::try_wait_parity;
    if (op == BarrierOp::arrive && token.matches("expect_tx")) op = BarrierOp::arrive_expect_tx;
    return op != before || token.matches("b64") || is_block_shared(token) || token.sets("shared::cluster", remote_) ||
           (op == BarrierOp::try_wait_parity && token.matches("parity"));
  }

  LW_HD static constexpr bool is_block_shared(Token token) {
    return token.matches("shared") || token.matches("shared::cta");
  }

  /// Fewer than four types name the inputs, and an accumulator where one is not the default.
  LW_HD constexpr void finish_multiply() {
    if (!family_given_ && form_.shape.m == wgmma_rows) form_.family = Family::wgmma;
    const auto only_accumulates = [](Type type) { return is_one_of(type, Type::f32, Type::s32); };
    const auto assign = [&](Type d, Type a, Type b, Type c) {
      form_.d = d == Type::none ? default_accumulator(a) : d;
      form_.a = a;
      form_.b = b;
      form_.c = c == Type::none ? form_.d : c;
    };
    const Type* t = types_;
    if (type_count_ >= 3) {
      assign(t[0], t[1], t[2], t[3]);
    } else if (type_count_ == 2 && only_accumulates(t[0])) {
      assign(t[0], t[1], t[1], Type::none);
    } else if (type_count_ == 2 && !only_accumulates(t[1])) {
      assign(Type::none, t[0], t[1], Type::none);
    } else {
      assign(t[1], t[0], t[0], Type::none);
    }
    if (form_.family == Family::wgmma && form_.a == Type::b1 && form_.bit_op == BitOp::none) {
      form_.bit_op = BitOp::and_popc;
    }
  }

  LW_HD constexpr void finish_matrix_move() {
    if (count_ != 0) form_.count = count_;
    if (form_.shape == Shape{}) form_.shape = {8, 8};
    if (form_.d == Type::none) form_.d = form_.shape == Shape{8, 8} ? Type::b16 : Type::b8;
    if (form_.family == Family::movmatrix) form_.trans = true;
  }

  LW_HD constexpr void finish_barrier() {
    if (remote_) form_.barrier_op = form_.barrier_op == BarrierOp::arrive ? BarrierOp::arrive_remote : BarrierOp::none;
  }

  Form form_;
  Type types_[4] = {};
  int type_count_ = 0;
  int order_count_ = 0;
  int space_count_ = 0;
  int count_ = 0;
  bool family_given_ = false;
  bool block_scale_ = false;
  bool tensor_ = false;
  bool remote_ = false;
};

}  // namespace detail

LW_HD constexpr ParsedForm try_parse(const char* text, int size) { return detail::FormParser().parse(text, size); }

/// The form that a literal names. Where it is not legal, the compile error gives the broken rule.
template <Literal Name>
LW_HD constexpr Form form_named() {
  constexpr ParsedForm parsed = try_parse(Name.chars, sizeof(Name.chars) - 1);
#define LW_ASSERT_RULE(rule, text) static_assert(parsed.broken != Rule::rule, "Not a PTX form: " text ".");
  LW_FORM_RULES(LW_ASSERT_RULE)
#undef LW_ASSERT_RULE
  return parsed.form;
}

}  // namespace lw
