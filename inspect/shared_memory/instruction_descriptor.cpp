#include <lanewise/inspect/shared_memory/instruction_descriptor.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/ptx_atoms/tcgen05/instruction_descriptor.cuh>

namespace lw::inspect {
namespace {

struct FieldMeaning {
  const char* name;
  tcgen05::Field field;
  support::Json value;
};

/// The fields that the form's kind has, from the low bits up.
std::vector<FieldMeaning> field_meanings(const InstructionDescriptor& descriptor) {
  constexpr tcgen05::Fields f;
  const tcgen05::Product& p = descriptor.form.product;
  const tcgen05::Options& options = descriptor.options;
  std::vector<FieldMeaning> fields{{"sparse", f.sparse, descriptor.form.sparse},
                                   {"a", f.a, name(p.a)},
                                   {"b", f.b, name(p.b)},
                                   {"negate_a", f.negate_a, options.negate_a},
                                   {"negate_b", f.negate_b, options.negate_b},
                                   {"a_major", f.a_major, name(options.a_major)},
                                   {"b_major", f.b_major, name(options.b_major)},
                                   {"n", f.n, p.shape.n},
                                   {"m", f.m, p.shape.m}};
  if (descriptor.form.block_scale) {
    fields.insert(fields.end(), {{"scale_b_byte", f.scale_b_byte, options.scale_b_byte},
                                 {"scale", f.scale, name(p.scale)},
                                 {"scale_a_byte", f.scale_a_byte, options.scale_a_byte},
                                 {"k", f.deep, p.shape.k}});
  } else {
    fields.insert(fields.end(), {{"selector", f.selector, options.selector},
                                 {"saturate", f.saturates, p.saturates},
                                 {"d", f.d, name(p.d)},
                                 {"max_shift", f.most_shift, options.most_shift}});
  }
  std::ranges::sort(fields, {}, [](const FieldMeaning& meaning) { return meaning.field.first; });
  return fields;
}

}  // namespace

InstructionDescriptor build_instruction_descriptor(const tcgen05::Form& mma, const tcgen05::Options& options) {
  require_options(mma, options);
  return {mma, options, instruction_descriptor(mma, options)};
}

InstructionDescriptor read_instruction_descriptor(const tcgen05::Form& mma, DoubleWord word) {
  if (mma.op != tcgen05::Op::mma) throw BadInput("only tcgen05.mma takes an instruction descriptor.");
  if (word >> 32 != 0) throw BadInput("an instruction descriptor has 32 bits; leave out --instruction for one of 64.");
  const tcgen05::Described read = decode_instruction_descriptor(mma, static_cast<Word>(word));
  if (read.broken != tcgen05::Rule::none) {
    const Shape shape = read.form.product.shape;
    throw BadInput(fmt::format("{:#010x}, which has m = {} and n = {}, is not legal for {}: {}.", word, shape.m,
                               shape.n, spelling(mma), sentence(read.broken)));
  }
  if (has_product(mma) && read.form != mma)
    throw BadInput(fmt::format("{:#010x} describes {}, not {}.", word, full_name(read.form), full_name(mma)));
  return {read.form, read.options, static_cast<Word>(word)};
}

output::Document to_document(const InstructionDescriptor& descriptor) {
  output::Table table({{"bits", output::Align::right}, {"field"}, {"holds", output::Align::right}, {"means"}});
  for (const auto& [name, field, value] : field_meanings(descriptor)) {
    table.add({output::range_label(field.first, field.bits), name, std::to_string(field.get(descriptor.word)),
               value.is_string() ? value.get<std::string>() : value.dump()});
  }
  return {fmt::format("Instruction descriptor {:#010x}", descriptor.word),
          {{"form", full_name(descriptor.form)},
           {"targets", fmt::format("{}", fmt::join(tcgen05::target_names(descriptor.form), ", "))}},
          {{.title = "Fields", .table = std::move(table)}}};
}

support::Json to_json(const InstructionDescriptor& descriptor) {
  support::Json json = output::make_result("descriptor", output::Source::model);
  json.update({{"form", full_name(descriptor.form)},
               {"targets", tcgen05::target_names(descriptor.form)},
               {"instruction_descriptor", fmt::format("{:#010x}", descriptor.word)}});
  for (const FieldMeaning& meaning : field_meanings(descriptor)) json["fields"][meaning.name] = meaning.value;
  return json;
}

}  // namespace lw::inspect
