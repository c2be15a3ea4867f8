// The report of `check`, as text.
#pragma once

#include <string>

#include <lanewise/formats/kernel_report.hpp>

namespace lw::render {

std::string to_text(const formats::KernelReport& report, bool colour);

}  // namespace lw::render
