// `descriptor --instruction`: building and decoding the 32 bits that give a tcgen05.mma its shape and types.
#pragma once

#include <optional>

#include <lanewise/output/document.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/tcgen05/form.cuh>

namespace lw::inspect {

struct InstructionDescriptor {
  tcgen05::Form form;
  tcgen05::Options options;
  Word word = 0;
};

/// Both throw BadInput with the rule that is broken.
InstructionDescriptor build_instruction_descriptor(const tcgen05::Form& mma, const tcgen05::Options& options);
InstructionDescriptor read_instruction_descriptor(const tcgen05::Form& mma, DoubleWord word);

output::Document to_document(const InstructionDescriptor& descriptor);
support::Json to_json(const InstructionDescriptor& descriptor);

}  // namespace lw::inspect
