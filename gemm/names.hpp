#pragma once

#include <string>

#include <lanewise/ptx_atoms/alternatives.hpp>
#include <lanewise/ptx_atoms/names.hpp>

namespace lw::gemm {

using lw::named;
using lw::names_of;

/// Such as "a, b or c".
template <class Value, std::size_t Count>
std::string alternatives(const Value (&values)[Count]) {
  return lw::alternatives(names_of(values));
}

}  // namespace lw::gemm
