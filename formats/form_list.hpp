// The forms that match a pattern, each with the evidence that recordings hold for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/formats/verified_forms.hpp>

namespace lw::formats {

struct ListQuery {
  std::string pattern;
  std::optional<Arch> arch;
  bool all = false;  ///< Includes bulk copies, TMA and mbarrier even where other forms match.
};

struct ListedForm {
  Form form;
  std::optional<Witness> witness;  ///< On the query's architecture, if it names one.
  // Empty unless the machine code was read.
  std::string implementation;  ///< "native", "emulated", or "unknown" if the compiler refused the form.
  std::string sass;
};

struct FormList {
  std::optional<Arch> arch;
  std::vector<ListedForm> forms;
  int left_out = 0;  ///< Bulk copies, TMA and mbarrier forms that match but are not listed.
};

/// Throws BadInput, with the nearest forms, if the pattern matches nothing on any target.
FormList list_forms(const ListQuery& query, const VerifiedForms& verified);

}  // namespace lw::formats
