#include <lanewise/render/form_list.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

bool is_dropped(Arch arch) { return arch.sm < oldest_assembled.sm; }

/// Why the list may not be what this target takes; empty if there is no such doubt.
std::string target_note(std::optional<Arch> arch) {
  if (arch && is_dropped(*arch)) {
    return fmt::format("CUDA 13 no longer assembles for {}, so these forms are modelled but not assembled there.",
                       target_name(*arch));
  }
  if (arch && is_beyond_catalogue(*arch)) {
    return fmt::format("lanewise does not know {}, so these are the forms of {}; `validate` finds which the GPU takes.",
                       target_name(*arch), target_name(known_archs.back()));
  }
  return "";
}

}  // namespace

std::vector<std::string> target_names(const Form& form) {
  std::vector<std::string> names;
  for (const Arch arch : targets(form)) {
    if (!is_dropped(arch)) names.push_back(target_name(arch));
  }
  return names;
}

std::string to_text(const FormList& list) {
  std::vector<Column> columns{{"form"}, {"targets"}, {"evidence"}};
  const bool has_sass = !list.forms.empty() && !list.forms.front().implementation.empty();
  if (has_sass) columns.insert(columns.end(), {{"implementation"}, {"SASS"}});
  Table table(columns);
  int verified = 0;
  for (const auto& [form, witness, implementation, sass] : list.forms) {
    const std::vector<std::string> names = target_names(form);
    std::vector<std::string> cells{spelling(form), names.front() + (names.size() > 1 ? "+" : ""),
                                   witness ? "verified on " + witness->gpu : "modelled", implementation, sass};
    cells.resize(columns.size());
    table.add(std::move(cells));
    verified += witness ? 1 : 0;
  }
  std::string text = table.empty() ? "" : table.text() + '\n';
  text += fmt::format("{} form{}{}, {} verified on hardware.\n", list.forms.size(), list.forms.size() == 1 ? "" : "s",
                      list.arch ? " on " + target_name(*list.arch) : "", verified);
  if (list.left_out > 0) text += fmt::format("--all adds {} bulk-copy, TMA and mbarrier forms.\n", list.left_out);
  if (const std::string note = target_note(list.arch); !note.empty()) text += note + '\n';
  return text;
}

formats::Json to_json(const FormList& list) {
  formats::Json json = formats::make_result("list", formats::Source::model);
  if (list.arch) json["arch"] = target_name(*list.arch);
  if (const std::string note = target_note(list.arch); !note.empty()) json["note"] = note;
  json["left_out"] = list.left_out;
  formats::Json& forms = json["forms"] = formats::Json::array();
  for (const auto& [form, witness, implementation, sass] : list.forms) {
    formats::Json& entry = forms.emplace_back();
    entry["form"] = spelling(form);
    entry["family"] = name(form.family);
    entry["targets"] = target_names(form);
    entry["evidence"] = witness ? "verified" : "modelled";
    if (witness) entry["verified_on"] = {{"gpu", witness->gpu}, {"arch", target_name(witness->arch)}};
    if (!implementation.empty()) entry.update({{"implementation", implementation}, {"sass", sass}});
  }
  return json;
}

}  // namespace lw::render
