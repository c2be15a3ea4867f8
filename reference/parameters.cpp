#include <lanewise/reference/parameters.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <type_traits>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/spelling.cuh>

namespace lw::reference {
namespace {

using Names = std::vector<std::string_view>;

constexpr std::array nan_payload_names{"none", "abc", "acb", "bac", "bca", "cab", "cba"};

Names names(bool /*unused*/) { return {"no", "yes"}; }
Names names(Scheme /*unused*/) { return {"aligned_blocks", "fma_chain", "fma_blocks", "integer"}; }
Names names(Join /*unused*/) { return {"first_block", "after"}; }
Names names(Cut /*unused*/) { return {"toward_zero", "down", "nearest_even"}; }
Names names(AligningGroups /*unused*/) { return {"nonzero_sum", "nonzero_product", "all"}; }
Names names(Overflow /*unused*/) { return {"infinity", "largest_finite"}; }
Names names(Clamp /*unused*/) { return {"once", "each_block", "never"}; }
Names names(NanPayload /*unused*/) { return {nan_payload_names.begin(), nan_payload_names.end()}; }

Names names(Rounding /*unused*/) {
  Names all{"unspecified"};
  while (const char* next = lw::name(static_cast<Rounding>(all.size()))) all.emplace_back(next);
  return all;
}

/// Calls `visit(name, field, used)` for every field, where `used` says whether the scheme reads it.
template <class Self, class Visit>
void each_field(Self& n, Visit visit) {
  const bool aligned = n.scheme == Scheme::aligned_blocks;
  const bool chain = n.scheme == Scheme::fma_chain;
  const bool integer = n.scheme == Scheme::integer;
  visit("scheme", n.scheme, true);
  visit("block_size", n.block_size, integer ? n.clamp == Clamp::each_block : !chain);
  visit("alignment_bits", n.alignment_bits, aligned);
  visit("exponent_floor", n.exponent_floor, aligned);
  visit("cut", n.cut, aligned);
  visit("c_joins", n.c_joins, aligned);
  visit("result_bits", n.result_bits, aligned);
  visit("interleave", n.interleave, aligned);
  visit("widens_to_f16", n.widens_to_f16, aligned);
  visit("group_size", n.group_size, aligned);
  visit("aligning_groups", n.aligning_groups, aligned && n.group_size > 1);
  visit("overflow", n.overflow, aligned);
  visit("rounding", n.rounding, !integer);
  visit("flushes_inputs", n.flushes_inputs, !integer);
  visit("flushes_results", n.flushes_results, !integer);
  visit("keeps_negative_zero", n.keeps_negative_zero, !integer);
  visit("nan", n.nan, !integer);
  visit("nan_payload", n.nan_payload, chain);
  visit("quiets_nan", n.quiets_nan, chain);
  visit("clamp", n.clamp, integer);
}

template <class Field>
constexpr bool is_number = std::is_same_v<Field, int> || std::is_same_v<Field, Bits>;

template <class Field>
std::string to_text(Field field) {
  if constexpr (std::is_same_v<Field, int>) {
    return std::to_string(field);
  } else if constexpr (std::is_same_v<Field, Bits>) {
    return fmt::format("{:#x}", field);
  } else {
    return std::string(names(field).at(static_cast<std::size_t>(field)));
  }
}

template <class Field>
bool from_text(std::string_view text, Field& field) {
  if constexpr (is_number<Field>) {
    const bool is_hex = text.starts_with("0x");
    if (is_hex) text.remove_prefix(2);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), field, is_hex ? 16 : 10);
    return error == std::errc() && end == text.data() + text.size();
  } else {
    const Names choices = names(field);
    const auto found = std::ranges::find(choices, text);
    if (found != choices.end()) field = static_cast<Field>(found - choices.begin());
    return found != choices.end();
  }
}

}  // namespace

const char* name(NanPayload order) { return nan_payload_names.at(static_cast<std::size_t>(order)); }

std::vector<Parameter> parameters(const Numerics& numerics) {
  std::vector<Parameter> list;
  each_field(numerics, [&](const char* name, auto field, bool used) {
    if (used) list.push_back({name, to_text(field)});
  });
  return list;
}

std::vector<std::string> parameter_values(std::string_view name) {
  std::vector<std::string> values;
  const Numerics any;
  each_field(any, [&]<class Field>(const char* field_name, Field field, bool /*used*/) {
    if constexpr (!is_number<Field>) {
      if (name != field_name) return;
      for (const std::string_view value : names(field)) values.emplace_back(value);
    }
  });
  return values;
}

void set_parameter(Numerics& numerics, std::string_view name, std::string_view value) {
  bool found = false;
  each_field(numerics, [&](const char* field_name, auto& field, bool /*used*/) {
    if (name != field_name) return;
    found = true;
    if (!from_text(value, field)) throw BadInput(fmt::format("'{}' is not a value of the parameter {}.", value, name));
  });
  if (!found) throw BadInput(fmt::format("'{}' is not a parameter of the accumulation.", name));
}

Numerics with_form_rounding(Numerics numerics, const Form& form) {
  if (form.rounding != Rounding::unspecified) numerics.rounding = form.rounding;
  return numerics;
}

namespace {

// A set of parameters in words.

const char* in_words(Rounding rounding) {
  return lw::detail::pick(rounding, "to nearest even", "to nearest even", "toward zero", "down", "up");
}

std::string describe_aligned(const Numerics& n) {
  std::string text = n.widens_to_f16 ? "inputs widened to f16; " : "";
  if (n.interleave != 0) text += fmt::format("two passes that take {} products in turn; ", n.interleave);
  if (n.group_size != 1) {
    text += fmt::format(
        "exact groups of {}, which offer their scales' exponent{}; ", n.group_size,
        lw::detail::pick(n.aligning_groups, " unless their sum is zero", " unless every product is zero", ""));
  }
  text += fmt::format("blocks of {}{}, aligned to their largest exponent (at least {}) and cut {} after {} bits; ",
                      n.block_size, n.c_joins == Join::first_block ? " with C" : "", n.exponent_floor,
                      lw::detail::pick(n.cut, "toward zero", "downward", "to nearest even"), n.alignment_bits);
  text += fmt::format("each sum rounded {} to {} fraction bits", in_words(n.rounding), n.result_bits);
  if (n.c_joins == Join::after) text += "; C added last, to nearest even";
  if (n.overflow == Overflow::largest_finite) text += "; overflow gives the largest finite value";
  if (n.keeps_negative_zero) text += "; -0 is kept";
  return text;
}

std::string describe_scheme(const Numerics& n) {
  switch (n.scheme) {
    case Scheme::aligned_blocks:
      return describe_aligned(n);
    case Scheme::fma_chain:
      return fmt::format("IEEE FMAs from C in rising k, each rounded {}", in_words(n.rounding));
    case Scheme::fma_blocks:
      return fmt::format("chains of {} f32 FMAs, added to C in turn in f32, rounded {}", n.block_size,
                         in_words(n.rounding));
    case Scheme::integer:
      break;
  }
  if (n.clamp == Clamp::never) return "an exact sum that wraps, even under satfinite";
  return "an exact sum that wraps; satfinite clamps it " +
         (n.clamp == Clamp::once ? "once" : fmt::format("after every {} products", n.block_size));
}

}  // namespace

std::string describe(const Numerics& numerics) {
  std::string text = describe_scheme(numerics);
  if (numerics.flushes_inputs) text += "; subnormal inputs count as zero";
  if (numerics.flushes_results) text += "; subnormal results become zero";
  return text;
}

}  // namespace lw::reference
