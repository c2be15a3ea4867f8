#pragma once

#include <functional>
#include <string>

#include <lanewise/cli/output.hpp>
#include <lanewise/output/document.hpp>

namespace lw::cli {

/// The ways to show one answer. Only those that are needed are called.
struct Views {
  std::function<output::Document(bool interactive)> document;
  std::function<std::string()> json;
  std::function<std::string()> csv;
};

/// --format, --json and --out, for commands that draw.
struct DocumentOutput {
  Output output;
  std::string format;

  void add_to(Arguments& arguments, bool has_csv);

  /// The format is --format's, or else the one that --out's extension names.
  void emit(const Views& views) const;
};

}  // namespace lw::cli
