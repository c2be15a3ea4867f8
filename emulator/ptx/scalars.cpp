#include <lanewise/emulator/ptx/scalars.hpp>

#include <utility>

#include <lanewise/ptx_atoms/type_lookup.hpp>

namespace lw::emulator {

std::optional<Scalar> scalar_named(std::string_view name) {
  using Kind = Scalar::Kind;
  if (name == "pred") return Scalar{Kind::predicate, 1};
  if (name.size() < 2) return std::nullopt;
  for (const auto& [digits, width] : {std::pair{"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}, {"128", 128}}) {
    if (name.substr(1) != digits) continue;
    if (name[0] == 'b') return Scalar{Kind::untyped, width};
    if (name[0] == 'u') return Scalar{Kind::unsigned_integer, width};
    if (name[0] == 's') return Scalar{Kind::signed_integer, width};
  }
  const int count = name.ends_with("x2") ? 2 : 1;
  const Type format = find_type(name.substr(0, name.size() - (count == 2 ? 2 : 0)));
  if (!is_float(format)) return std::nullopt;
  return Scalar{Kind::floating, storage_bits(format) * count, format, count};
}

}  // namespace lw::emulator
