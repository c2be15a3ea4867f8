// A user's program in a process of its own, and the connection to the stand-in libraries inside it.
#pragma once

#include <sys/types.h>
#include <chrono>
#include <span>

#include <lanewise/debug/program/executable.hpp>
#include <lanewise/debug/program/stand_in/protocol.hpp>

namespace lw::debug {

/// Closes its file.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }
  void reset(int number = -1);

 private:
  int number_;
};

/// The program and all that it starts end with this object, or with lanewise.
class Child {
 public:
  struct End {
    std::optional<int> status;  ///< If it exited.
    int signal = 0;             ///< If it crashed.
    bool is_hung = false;
  };

  Child(const Executable& executable, const std::vector<std::string>& arguments, int shared_file,
        double silence_seconds);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// Unset once the program has ended or hung.
  std::optional<protocol::Header> next_request();
  /// The request's data. False if the program ended first.
  bool receive(std::span<std::uint8_t> bytes);
  void reply(protocol::Header header, std::span<const std::uint8_t> data);
  /// Ends the program if it still runs.
  End stop();
  /// What it has printed, to stdout and stderr together.
  [[nodiscard]] const std::string& output() const { return output_; }

 private:
  /// Takes in the program's output until the socket is ready for `event`. False if it never will be.
  bool wait_for(short event);
  bool read_output();
  [[nodiscard]] bool has_exited() const;

  pid_t pid_ = -1;
  Descriptor socket_;
  Descriptor pipe_;
  std::chrono::duration<double> silence_limit_;
  std::chrono::duration<double> waited_{};
  bool is_hung_ = false;
  std::string output_;
};

}  // namespace lw::debug
