#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace lw {

/// The caller's input is wrong. The message names the cause and the fix.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// This machine cannot do it: no GPU, a missing tool, an unsupported instruction.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How the command line exits on an error, and what the C interface returns.
enum class ErrorStatus : unsigned char { failed = 1, bad_input = 2, unavailable = 3 };

inline ErrorStatus status_of(const std::exception& error) {
  if (dynamic_cast<const BadInput*>(&error) != nullptr) return ErrorStatus::bad_input;
  const bool lacking =
      dynamic_cast<const Unavailable*>(&error) != nullptr || dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return lacking ? ErrorStatus::unavailable : ErrorStatus::failed;
}

/// Throws an error that has this status.
[[noreturn]] inline void throw_as(ErrorStatus status, const std::string& sentence) {
  if (status == ErrorStatus::bad_input) throw BadInput(sentence);
  if (status == ErrorStatus::unavailable) throw Unavailable(sentence);
  throw std::runtime_error(sentence);
}

inline const char* sentence_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) == nullptr) return error.what();
  return "this machine ran out of memory; try a smaller problem.";
}

}  // namespace lw
