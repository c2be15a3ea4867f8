// Where each bit goes under an instruction that only moves bits.
#pragma once

#include <span>
#include <vector>

#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/places.hpp>

namespace lw::validators::detail {

inline constexpr int row_bits = chunk_bytes * 8;

/// For each output bit, the bit of the data that lands there, or -1. A trial is `head` and then the data, and trial j
/// sets the bits whose number has bit j. Two more, of zeros and of ones, show which outputs are written at all.
std::vector<int> trace_bits(Executor& executor, const Harness& harness, std::span<const Word> head, int& trial_count);

/// Each lane supplies the address of the row of memory that has its own number.
std::vector<int> trace_move(Executor& executor, const Form& form, int& trials);

/// For each place, the line of memory that its element starts in, and its position along that line.
std::vector<Coord> in_memory(const Places& places, std::span<const int> sources, int line_bits, int element_bits);

}  // namespace lw::validators::detail
