// A `Choice`, to and from the flags that spell it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/form.cuh>

namespace lw::gemm {

struct Choice;
struct Cluster;

/// Such as "128x256x64".
std::string shape_name(Shape shape);

/// Such as "2x1", or "1x1x4" for one that splits k.
std::string cluster_name(const Cluster& cluster);

/// Such as "--block 128x128x64 --stages 3".
std::string flags_of(const Choice& choice);

/// The reverse of `flags_of`. Throws BadInput.
Choice parse_choice(const std::string& flags);

/// A flag that sets one member.
struct Setting {
  const char* name;  ///< Without its dashes.
  std::string help;
  const char* value_name;  ///< Such as "MxNxK", or empty where it takes one of `words`.
  std::vector<std::string> words;
};

/// In the order of `flags_of`. The pipeline is the first.
std::vector<Setting> settings();

/// Every combination of the values given for each setting's name. Throws BadInput.
std::vector<Choice> choices_from(const std::map<std::string, std::vector<std::string>>& values);

}  // namespace lw::gemm
