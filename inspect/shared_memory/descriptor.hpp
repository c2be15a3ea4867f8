// `descriptor`: building and decoding the shared-memory descriptors of wgmma and tcgen05.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/fragments/tcgen05_descriptor.cuh>
#include <lanewise/output/document.hpp>
#include <lanewise/output/result.hpp>

namespace lw::inspect {

struct TmaBox {
  int inner = 0;  ///< Elements along the contiguous dimension.
  int outer = 0;
  int swizzle_bytes = chunk_bytes;
  std::optional<int> address;  ///< By default, the descriptor's start, rounded down to the swizzle's period.
};

struct DescriptorQuery {
  Form form;                                 ///< The wgmma that reads the operand.
  std::optional<tcgen05::Form> tcgen05_mma;  ///< Or this, in its place.
  Operand operand = Operand::b;
  Major major = Major::k;
  std::optional<DoubleWord> word;  ///< To decode. Otherwise one is built from the fields below.
  int start = 0;
  int base_offset = 0;
  std::optional<int> swizzle_bytes;   ///< By default the box's, or else 128.
  std::optional<int> leading_offset;  ///< Both offsets default to those of a dense tile, or of the box.
  std::optional<int> stride_offset;
  std::optional<TmaBox> box;
};

/// Sixteen bytes of the operand, named by their first element.
struct Chunk {
  int mn = 0;
  int k = 0;
  int address = 0;
};

struct TmaVerdict {
  bool agrees = false;
  std::string reason;
  std::vector<std::string> fixes;  ///< Any one of them is enough.
  std::optional<Descriptor> matching_descriptor;
};

struct DescriptorAnswer {
  DescriptorQuery query;
  Descriptor descriptor;
  int mn_extent = 0;
  int k_extent = 0;
  std::vector<Chunk> chunks;
  std::vector<std::string> warnings;
  std::optional<TmaVerdict> tma;
};

/// Throws BadInput for what no descriptor or tensor map can say.
DescriptorAnswer answer(const DescriptorQuery& asked);

/// The descriptor's fields, the verdict on the box, and a picture of the shared memory that it reads.
output::Document to_document(const DescriptorAnswer& answer);
support::Json to_json(const DescriptorAnswer& answer);

}  // namespace lw::inspect
