// How each parser's time and memory grow with its input: 100 kB, 1 MB and 10 MB of ordinary and of awkward text.
#include <benchmark/benchmark.h>
#include <malloc.h>
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <nlohmann/json.hpp>

#include <lanewise/arrays/array.hpp>
#include <lanewise/arrays/lane_dump.hpp>
#include <lanewise/arrays/shapes.hpp>
#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/json.hpp>
#include <lanewise/validators/result/recording.hpp>

namespace {

using namespace lw;
using Make = std::function<std::string(std::size_t bytes)>;
using Parse = void (*)(std::string_view);

std::size_t heap_bytes = 0;
std::size_t peak_bytes = 0;

/// Each `@` in `unit` becomes the number of its copy.
Make repeated(const std::string& head, const std::string& unit, const std::string& tail = "") {
  return [=](std::size_t bytes) {
    std::string text = head;
    for (int copy = 0; text.size() < bytes; ++copy) {
      for (const char c : unit) text += c == '@' ? std::to_string(copy) : std::string{c};
    }
    return text + tail;
  };
}

void measure(benchmark::State& state, Parse parse, const Make& make) {
  const std::string input = make(state.range());
  const std::size_t before = peak_bytes = heap_bytes;
  while (state.KeepRunning()) {
    try {
      parse(input);
    } catch (const lw::BadInput&) {
      state.SetLabel("refused");
    }
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(input));
  state.counters["heap_per_byte"] = static_cast<double>(peak_bytes - before) / static_cast<double>(input.size());
}

void add(const char* name, Parse parse, const Make& make) {
  benchmark::RegisterBenchmark(name, measure, parse, make)
      ->Arg(100'000)
      ->Arg(1'000'000)
      ->Arg(10'000'000)
      ->Unit(benchmark::kMillisecond);
}

void add_matrices() {
  const Parse matrix = [](std::string_view text) { arrays::parse_array_text(text); };
  add("matrix/table", matrix, repeated("", "1.25, -2.5, 3e-1, 4, 5, 6, 7, 8\n"));
  add("matrix/one_line", matrix, repeated("", "1.25 "));
  add("matrix/nested", matrix, repeated("[", "[1.5, 2.5, 3, 4], ", "]"));
  add("matrix/lists_on_one_line", matrix, repeated("", "[1 2 3 4] "));
  add("matrix/titles", matrix, repeated("", "A [2 x 3] "));
  add("matrix/hashes", matrix, repeated("", "#!"));
  add(
      "lane_dump", [](std::string_view text) { arrays::parse_lane_dump(text, 32, 4); },
      repeated("", "lane 1: 1 2 3 4\n"));
  add(
      "npy", [](std::string_view bytes) { arrays::parse_npy(bytes); },
      [](std::size_t bytes) {
        return arrays::to_npy({.shape = {bytes / 8}, .items = std::vector<std::uint64_t>(bytes / 8)});
      });
}

void add_tables() {
  const Parse shapes = [](std::string_view text) { arrays::parse_shapes(text, ""); };
  add("shapes/table", shapes, repeated("name,m,n,k\n", "layer,4096,1024,@\n"));
  add("shapes/lists", shapes, repeated("[", "(4096, 1024, @), ", "]"));
  add(
      "json", [](std::string_view text) { support::parse_json(text); },
      repeated("[", R"({"id": @, "unit": "ms"}, )", "{}]"));
  add(
      "recording", [](std::string_view bytes) { validators::decode_recording(bytes, ""); },
      [](std::size_t bytes) {
        return validators::encode_recording(
            {.forms = std::vector<validators::RecordedForm>(bytes / 40, {"m16n8k16", true, {{.trials = 1}}})});
      });
}

void add_ptx() {
  const Parse ptx = [](std::string_view text) { lw::emulator::load_program(text, "k", "k.cu"); };
  const std::string head = ".target sm_80\n.entry k() {\n.reg .b32 %r<9999999>;\n";
  add("ptx/instructions", ptx, repeated(head, "add.s32 %r@, %r0, 1;\n", "}"));
  add("ptx/labels", ptx, repeated(head, "{ bra L@; }\nL@:\n", "}"));
  add("ptx/functions", ptx, repeated("", ".func f@() { call f0; }\n", head + "call f0;}"));
  add("ptx/inlining", ptx, repeated(head + ".loc 1 1 1", ", inlined_at 1 1 1", "\nret;}"));
  add("ptx/long_name", ptx, repeated(head + "mov.b32 %r0, %x", "1", ";}"));
}

}  // namespace

void* operator new(std::size_t bytes) {
  void* memory = std::malloc(std::max<std::size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  peak_bytes = std::max(peak_bytes, heap_bytes += malloc_usable_size(memory));
  return memory;
}

// Inlined, this would show the compiler free() after new.
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  heap_bytes -= malloc_usable_size(memory);
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

int main(int argc, char** argv) {
  add_matrices();
  add_tables();
  add_ptx();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
