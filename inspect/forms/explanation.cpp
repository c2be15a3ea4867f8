#include <lanewise/inspect/forms/explanation.hpp>

#include <fmt/core.h>
#include <cmath>
#include <nlohmann/json.hpp>

#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::inspect {
namespace {

using arrays::number_json;
using reference::Bits;
using reference::Step;
using reference::Term;
using reference::Trace;
using support::Json;

std::string number(double value) { return std::isnan(value) ? "nan" : fmt::format("{}", value); }

std::string element_text(Type type, Bits bits) {
  return fmt::format("{} ({} {})", number(reference::decode(type, bits)), name(type), reference::hex(type, bits));
}

Json element_json(Type type, Bits bits) {
  return {{"value", number_json(reference::decode(type, bits))}, {"bits", reference::hex(type, bits)}};
}

const char* name(Step::Operation operation) {
  return lw::detail::pick(operation, "aligned_sum", "fma", "add", "convert", "integer_sum");
}

std::string label(const Trace& trace, const Term& term) {
  if (term.source == Term::Source::c) return "C";
  if (term.source == Term::Source::earlier_step) return fmt::format("step {}", term.index + 1);
  const int first = trace.dot.products[term.index].k;
  if (term.count == 1) return fmt::format("k={}", first);
  return fmt::format("k={}..{}", first, trace.dot.products[term.index + term.count - 1].k);
}

std::string factors(const Form& form, const Trace& trace, const Term& term) {
  if (term.source != Term::Source::products) return "";
  const reference::Product& product = trace.dot.products[term.index];
  const auto pair = [](Type x_type, Bits x, const char* sign, Type y_type, Bits y) {
    return fmt::format("{} {} {}", number(reference::decode(x_type, x)), sign, number(reference::decode(y_type, y)));
  };
  std::string text =
      term.count > 1 ? "group" : pair(form.a, product.a, form.bit_op == BitOp::xor_popc ? "^" : "*", form.b, product.b);
  if (!is_block_scaled(form)) return text;
  return text + " * " + pair(form.scale, product.scale_a, "*", form.scale, product.scale_b);
}

/// A term's magnitude in binary, in units of the block's exponent, with a bar where the adder cuts it.
std::string aligned_bits(double value, int exponent, int kept_bits) {
  constexpr int most_dropped_shown = 16;
  double rest = std::ldexp(std::abs(value), -exponent);
  std::string text = fmt::format("{}{:02b}.", value < 0 ? '-' : '+', static_cast<int>(rest));
  rest -= std::floor(rest);
  for (int bit = 0; bit < kept_bits || (rest != 0 && bit < kept_bits + most_dropped_shown); ++bit) {
    rest *= 2;
    text += rest >= 1 ? '1' : '0';
    rest -= std::floor(rest);
    if (bit + 1 == kept_bits) text += '|';
  }
  return rest != 0 ? text + "..." : text;
}

std::string aligned_text(const Form& form, const reference::Numerics& numerics, const Trace& trace, const Step& step) {
  output::Table table({{"term"},
                       {"factors"},
                       {"value", output::Align::right},
                       {"exponent", output::Align::right},
                       {"kept|dropped"},
                       {"dropped", output::Align::right}});
  const bool finite = std::isfinite(step.sum);
  for (const Term& term : step.terms) {
    const bool aligns = finite && term.aligns();
    table.add({label(trace, term), factors(form, trace, term), number(term.value),
               aligns ? std::to_string(term.exponent) : "",
               aligns ? aligned_bits(term.value, step.exponent, numerics.alignment_bits) : "",
               aligns && term.kept != term.value ? number(term.value - term.kept) : ""});
  }
  const std::string heading = finite ? fmt::format("align to 2^{}, and keep multiples of 2^{}", step.exponent,
                                                   step.exponent - numerics.alignment_bits)
                                     : "a term is infinite or NaN, so nothing is aligned";
  return fmt::format("{}\n{}The sum {} becomes {}.\n", heading, table.text(), number(step.sum),
                     element_text(step.type, step.result));
}

std::string integer_text(const Form& form, const Trace& trace, const Step& step) {
  output::Table table({{"term"}, {"factors"}, {"value", output::Align::right}});
  for (const Term& term : step.terms)
    table.add({label(trace, term), factors(form, trace, term), number(term.value + 0)});
  const char* verb = reference::decode(step.type, step.result) == step.sum ? "is"
                     : form.satfinite                                      ? "is clamped to"
                                                                           : "wraps to";
  return fmt::format("add exactly\n{}The sum {} {} {}.\n", table.text(), number(step.sum), verb,
                     element_text(step.type, step.result));
}

std::string ieee_text(const Form& form, const Trace& trace, const Step& step) {
  std::string text;
  for (const Term& term : step.terms) {
    const bool is_product = term.source == Term::Source::products;
    text += fmt::format("{}{} [{}]", text.empty() ? "" : " + ",
                        is_product ? factors(form, trace, term) : number(term.value), label(trace, term));
  }
  return fmt::format("{} rounds to {}\n", text, element_text(step.type, step.result));
}

std::string verdict(const Form& form, const Trace& trace) {
  const double got = reference::decode(form.d, trace.result);
  const double nearest = reference::decode(form.d, trace.exact.rounded);
  if (trace.result == trace.exact.rounded || (std::isnan(got) && std::isnan(nearest))) return "They are the same.";
  if (!is_float(form.d) || !std::isfinite(got) || !std::isfinite(nearest)) return "They differ.";
  if (got == nearest) return "They differ in the sign of zero.";
  const Bits steps = reference::ulp_distance(form.d, trace.result, trace.exact.rounded);
  return fmt::format("The result is {} ulp {} the exactly rounded one.", steps, got < nearest ? "below" : "above");
}

Json step_json(const Form& form, const Trace& trace, const Step& step) {
  const bool aligned = step.operation == Step::Operation::aligned_sum && std::isfinite(step.sum);
  Json json{{"operation", name(step.operation)}, {"terms", Json::array()}};
  for (const Term& term : step.terms) {
    Json entry{{"term", label(trace, term)}, {"value", number_json(term.value)}};
    if (term.source == Term::Source::products && term.count == 1) {
      entry["a"] = element_json(form.a, trace.dot.products[term.index].a);
      entry["b"] = element_json(form.b, trace.dot.products[term.index].b);
    }
    if (aligned) entry.update({{"kept", term.kept}, {"dropped", term.value - term.kept}});
    if (aligned && term.aligns()) entry["exponent"] = term.exponent;
    json["terms"].push_back(std::move(entry));
  }
  if (aligned) json["exponent"] = step.exponent;
  if (aligned || step.operation == Step::Operation::integer_sum) json["sum"] = step.sum;
  json["result"] = element_json(step.type, step.result);
  return json;
}

}  // namespace

std::string explanation_text(const Form& form, const reference::Numerics& numerics, Coord element, const Trace& trace) {
  std::string text = fmt::format("D[{}][{}]{}\n", element.row, element.col,
                                 element.matrix == 0 ? "" : fmt::format(" of matrix {}", element.matrix));
  bool after_table = true;
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Step& step = trace.steps[i];
    const bool is_table = is_one_of(step.operation, Step::Operation::aligned_sum, Step::Operation::integer_sum);
    text += fmt::format("{}Step {}: ", is_table || after_table ? "\n" : "", i + 1);
    text += !is_table                                        ? ieee_text(form, trace, step)
            : step.operation == Step::Operation::aligned_sum ? aligned_text(form, numerics, trace, step)
                                                             : integer_text(form, trace, step);
    after_table = is_table;
  }
  return text + fmt::format("\nResult           {}\nExactly rounded  {}\nExact sum        {}\n{}\n",
                            element_text(form.d, trace.result), element_text(form.d, trace.exact.rounded),
                            number(trace.exact.value), verdict(form, trace));
}

Json explanation_json(const Form& form, Coord element, const Trace& trace) {
  Json steps = Json::array();
  for (const Step& step : trace.steps) steps.push_back(step_json(form, trace, step));
  return {{"matrix", element.matrix},
          {"row", element.row},
          {"col", element.col},
          {"steps", std::move(steps)},
          {"result", element_json(form.d, trace.result)},
          {"exactly_rounded", element_json(form.d, trace.exact.rounded)},
          {"exact", number_json(trace.exact.value)}};
}

}  // namespace lw::inspect
