#include <lanewise/debug/program/child.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <csignal>
#include <cstring>
#include <system_error>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/process.hpp>

namespace lw::debug {
namespace {

constexpr std::size_t most_output_bytes = std::size_t{16} << 20;
constexpr int poll_milliseconds = 50;
/// A program that calls CUDA without end is stopped after this many silence limits of its own time.
constexpr int most_silences = 10;
constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP};

std::atomic<pid_t> running_group;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): a handler reads it.

void end_with_group(int signal) {
  if (running_group > 0) kill(-running_group, SIGKILL);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::vector<std::string> environment_for(const Executable& executable, int socket, int shared_file) {
  const std::string_view path = support::environment("LD_LIBRARY_PATH");
  // The preload outranks any real library that the program's own search path finds.
  std::vector<std::string> all{
      "LD_PRELOAD=" + executable.library.string(),
      fmt::format("LD_LIBRARY_PATH={}{}{}", executable.library.parent_path().string(), path.empty() ? "" : ":", path),
      fmt::format("{}={} {}", protocol::descriptors_variable, socket, shared_file)};
  for (char** one = environ; *one != nullptr; ++one) {
    const auto sets = [&](const std::string& own) { return std::strncmp(*one, own.c_str(), own.find('=') + 1) == 0; };
    if (std::none_of(all.begin(), all.begin() + 3, sets)) all.emplace_back(*one);
  }
  return all;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

}  // namespace

Descriptor::~Descriptor() { reset(); }

void Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

Child::Child(const Executable& executable, const std::vector<std::string>& arguments, int shared_file,
             double silence_seconds)
    : silence_limit_(silence_seconds) {
  std::array<int, 2> sockets{};
  std::array<int, 2> pipe{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0 || pipe2(pipe.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "connecting to the program");
  socket_.reset(sockets[0]);
  pipe_.reset(pipe[0]);
  const Descriptor its_socket(sockets[1]);
  const Descriptor its_output(pipe[1]);
  fcntl(pipe[0], F_SETFL, O_NONBLOCK);
  const std::vector<std::string> variables = environment_for(executable, sockets[1], shared_file);
  const std::vector<char*> environment = pointers_to(variables);
  const std::vector<char*> words = pointers_to(arguments);
  const std::string failure =
      executable.path.string() + " cannot be started: check that it, and its folder, allow execution.\n";
  pid_ = fork();
  if (pid_ < 0) throw Unavailable(fmt::format("cannot start a child process: {}.", std::strerror(errno)));
  if (pid_ == 0) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    for (const int ignored : {SIGPIPE, SIGXFSZ}) std::signal(ignored, SIG_DFL);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(pipe[1], stream);
    for (const int kept : {sockets[1], shared_file}) fcntl(kept, F_SETFD, 0);
    execve(executable.path.c_str(), words.data(), environment.data());
    _exit(write(STDOUT_FILENO, failure.data(), failure.size()) < 0 ? 126 : 127);
  }
  running_group = pid_;
  for (const int signal : ending_signals) {
    if (std::signal(signal, end_with_group) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

Child::~Child() { stop(); }

bool Child::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

bool Child::read_output() {
  std::array<char, 1 << 16> chunk;
  const ssize_t count = read(pipe_.number(), chunk.data(), chunk.size());
  if (count == 0) pipe_.reset();
  if (count <= 0 || output_.size() > most_output_bytes) return count > 0;
  output_.append(chunk.data(), count);
  if (output_.size() > most_output_bytes) output_ += "\n[The rest of the output is left out.]\n";
  return true;
}

bool Child::wait_for(short event) {
  for (std::chrono::duration<double> silence{}; !is_hung_;) {
    const auto start = std::chrono::steady_clock::now();
    std::array<pollfd, 2> files{{{socket_.number(), event, 0}, {pipe_.number(), POLLIN, 0}}};
    poll(files.data(), files.size(), poll_milliseconds);
    if (files[1].revents != 0) read_output();
    // A far longer gap means that lanewise itself was suspended.
    const auto passed =
        std::min<std::chrono::duration<double>>(std::chrono::steady_clock::now() - start, std::chrono::seconds(1));
    silence += passed;
    waited_ += passed;
    is_hung_ = silence > silence_limit_ || waited_ > most_silences * silence_limit_;
    if (files[0].revents != 0) return !is_hung_;
    if (has_exited()) return false;
  }
  return false;
}

bool Child::receive(std::span<std::uint8_t> bytes) {
  while (!bytes.empty() && wait_for(POLLIN)) {
    const ssize_t count = recv(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) socket_.reset();
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  return bytes.empty();
}

std::optional<protocol::Header> Child::next_request() {
  protocol::Header header;
  return receive({reinterpret_cast<std::uint8_t*>(&header), sizeof header}) ? std::optional(header) : std::nullopt;
}

void Child::reply(protocol::Header header, std::span<const std::uint8_t> data) {
  header.bytes = data.size();
  for (std::span bytes : {std::span(reinterpret_cast<const std::uint8_t*>(&header), sizeof header), data}) {
    while (!bytes.empty() && wait_for(POLLOUT)) {
      const ssize_t count = send(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR && errno != EAGAIN) socket_.reset();
      bytes = bytes.subspan(std::max<ssize_t>(count, 0));
    }
  }
}

Child::End Child::stop() {
  if (pid_ <= 0) return {};
  const bool was_running = !has_exited();
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  running_group = 0;
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  while (output_.size() <= most_output_bytes && read_output()) {
  }
  if (was_running) return {.is_hung = is_hung_};
  return WIFEXITED(status) ? End{WEXITSTATUS(status)} : End{.signal = WTERMSIG(status)};
}

}  // namespace lw::debug
