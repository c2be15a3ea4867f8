#include <lanewise/emulator/instructions/multiply_trace.hpp>

#include <algorithm>

namespace lw::emulator {
namespace {

/// Marks the results that a faulty element of A or B reaches, and blames the buffer that the sound ones are from.
void pass_faults_on(Machine& m, const Multiply& multiply, int which, std::vector<Origin>& causes) {
  const Provenance& provenance = m.result.provenance;
  const std::vector<Origin>& factors = multiply.factors[which];

  const auto sound = std::ranges::find_if(factors, [&](Origin o) { return origin::is_input(provenance.source_of(o)); });
  for (int element = 0; element < std::ssize(causes); ++element) {
    for (int k = 0; k < multiply.depth && !origin::is_faulty(causes[element]); ++k) {
      const auto places = multiply.places(element, k);
      const Origin factor = factors[places[which]];
      const bool cancelled =
          !is_float(multiply.form.a) && multiply.factors[1 - which][places[1 - which]] == origin::plain;
      if (!origin::is_faulty(factor) || cancelled) continue;
      causes[element] = factor;
      Fault& fault = m.result.faults[provenance.node(factor).fault];
      if (fault.buffer < 0 && sound != factors.end()) fault.buffer = origin::buffer_of(provenance.source_of(*sound));
      if (fault.related.size() < 8 && std::ranges::find(fault.related, m.site) == fault.related.end())
        fault.related.push_back(m.site);
    }
  }
}

}  // namespace

std::vector<Origin> trace_multiply(Machine& m, Multiply multiply, const std::vector<Origin>& c, bool followed) {
  Provenance& provenance = m.result.provenance;
  const Form form = multiply.form;
  const int count = matrices(form) * form.shape.m * form.shape.n;
  m.note_rounding(form.d);
  m.note_rounding(form.a == Type::tf32 ? form.a : form.d);
  m.cluster().steps += count;

  std::vector<Origin> causes = c;
  causes.resize(count);

  for (int which = 0; which < 2; ++which) {
    if (std::ranges::any_of(multiply.factors[which], origin::is_faulty)) pass_faults_on(m, multiply, which, causes);
  }
  // Only a plain sum of products can be followed.
  followed = followed && !is_block_scaled(form) && form.bit_op != BitOp::xor_popc && !provenance.is_full();
  const auto index = static_cast<Origin>(followed ? provenance.add(std::move(multiply)) : 0);
  std::vector<Origin> d(count);
  for (int element = 0; element < count; ++element) {
    const Node node{Node::Kind::multiply,
                    form.d,
                    0,
                    m.site,
                    index,
                    static_cast<Origin>(element),
                    c.empty() ? origin::plain : c[element]};
    d[element] = followed ? provenance.add(node, causes[element])
                          : provenance.add_shared(Node::Kind::opaque, form.d, m.site, causes[element]);
  }
  return d;
}

}  // namespace lw::emulator
