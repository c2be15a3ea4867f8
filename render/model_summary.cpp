#include <lanewise/render/model_summary.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/reference/rows.hpp>

namespace lw::render {

using formats::Json;

std::string architecture_text(Arch arch) {
  return fmt::format("{} ({}{})", target_name(arch), reference::is_known(arch) ? "" : "unknown, so taken as ",
                     reference::architecture_name(arch));
}

std::string numerics_text(const Form& form, Arch arch) {
  return fmt::format("{}: {}. This rests on {}.", architecture_text(arch),
                     describe(reference::numerics_for(form, arch)), name(reference::basis_for(form, arch)));
}

Json numerics_json(const Form& form, Arch arch) {
  const reference::Numerics numerics = reference::numerics_for(form, arch);
  Json json{{"architecture", reference::architecture_name(arch)},
            {"known", reference::is_known(arch)},
            {"basis", name(reference::basis_for(form, arch))},
            {"description", describe(numerics)}};
  for (const reference::Parameter& parameter : parameters(numerics))
    json["parameters"][parameter.name] = parameter.value;
  return json;
}

}  // namespace lw::render
