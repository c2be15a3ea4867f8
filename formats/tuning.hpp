// A tuning file: what `tune` has measured for one problem on one kind of GPU.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lw::formats {

struct Trial {
  std::string flags;    ///< As `gemm` takes them.
  double seconds = 0;   ///< 0 if it failed.
  std::string failure;  ///< A sentence, or empty.
};

struct Tuning {
  std::string build;  ///< Names the compiler and the kernels' source. Another build's trials are not resumed.
  std::vector<Trial> trials;
  std::string winner;  ///< Flags, once a sweep has ended.
};

/// Damaged text, or another version's, is the same as an empty tuning.
Tuning parse_tuning(const std::string& text);
/// The GPU and the problem are named for people who read the file.
std::string tuning_text(const Tuning& tuning, std::string_view gpu, std::string_view problem);

}  // namespace lw::formats
