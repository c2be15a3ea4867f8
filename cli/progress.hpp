#pragma once

#include <cstddef>
#include <string_view>

namespace lw::cli {

/// One line on stderr that is rewritten as work proceeds and erased at the end. Silent unless stderr is a terminal.
class Progress {
 public:
  Progress();
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Safe to call from several threads.
  void show(std::string_view message) const;
  void show(std::size_t done, std::size_t total, std::string_view message) const;
  /// For a job's `progress`, of either kind. It must not outlive this.
  [[nodiscard]] auto callback() const {
    return [this](const auto&... step) { show(step...); };
  }
  void clear() const { show(""); }

 private:
  std::size_t columns_ = 0;  ///< 0 when silent
};

}  // namespace lw::cli
