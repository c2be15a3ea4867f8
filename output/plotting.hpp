#pragma once

#include <filesystem>
#include <string>

#include <lanewise/output/result.hpp>

namespace lw::output {

/// Has the embedded plots/ package draw `contents` into `folder`, and returns the page's path. It runs under
/// $LANEWISE_PYTHON, else python3. Throws Unavailable if that lacks matplotlib.
std::filesystem::path draw_report(const support::Json& contents, const std::filesystem::path& folder);

/// The Python and matplotlib that would draw. Throws Unavailable, with the remedy, if there are none.
std::string describe_plotter(std::string_view oldest_python);

}  // namespace lw::output
