#include <lanewise/debug/program/fatbin.hpp>

#include <fmt/core.h>
#include <cstring>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/shared_library.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug {
namespace {

constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
constexpr std::size_t fatbin_header_bytes = 16;

/// What leads each image in a fatbin, as nvcc writes it.
struct FatbinEntry {
  static constexpr std::uint16_t ptx = 1;
  static constexpr std::uint64_t by_lz4 = 1 << 13, by_zstd = 1 << 15, is_specific = 1 << 20;
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes;
  std::uint32_t unused[2];
  std::uint32_t sm;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t plain_bytes;
};

std::string unpacked(const FatbinEntry& entry, std::string_view bytes) {
  if ((entry.flags & (FatbinEntry::by_lz4 | FatbinEntry::by_zstd)) == 0) return std::string(bytes);
  const bool is_zstd = (entry.flags & FatbinEntry::by_zstd) != 0;
  const char* name = is_zstd ? "libzstd.so.1" : "liblz4.so.1";
  const auto library = runtime::SharedLibrary::open(name);
  if (!library)
    throw Unavailable(fmt::format("The program's PTX is compressed: install {}, or build with --no-compress.", name));
  bytes = bytes.substr(0, entry.compressed_bytes);
  std::string text(std::min<std::size_t>(entry.plain_bytes, support::limits::text_bytes), '\0');
  std::size_t made = 0;
  if (is_zstd) {
    std::size_t (*decompress)(void*, std::size_t, const void*, std::size_t) = nullptr;
    library->bind(decompress, "ZSTD_decompress");
    made = decompress(text.data(), text.size(), bytes.data(), bytes.size());
  } else {
    int (*decompress)(const char*, char*, int, int) = nullptr;
    library->bind(decompress, "LZ4_decompress_safe");
    made = decompress(bytes.data(), text.data(), static_cast<int>(bytes.size()), static_cast<int>(text.size()));
  }
  if (made != text.size()) throw Unavailable("The program's PTX cannot be unpacked: build it with --no-compress.");
  return text;
}

}  // namespace

std::string ptx_in(std::string_view image, std::optional<Arch> wanted) {
  if (!image.starts_with(fatbin_magic) && support::contains(image, ".target")) return std::string(image);
  std::optional<std::pair<FatbinEntry, std::string_view>> best;
  const auto rank = [&](const FatbinEntry& one) {
    return std::tuple(!wanted && one.sm == 90, one.sm, one.flags & FatbinEntry::is_specific);
  };
  for (std::size_t at = fatbin_header_bytes;
       image.starts_with(fatbin_magic) && at + sizeof(FatbinEntry) <= image.size();) {
    FatbinEntry entry{};
    std::memcpy(&entry, &image[at], sizeof entry);
    if (entry.header_bytes == 0 || entry.header_bytes > image.size() - at || entry.padded_bytes > image.size()) break;
    const bool runs =
        !wanted || ((entry.flags & FatbinEntry::is_specific) != 0 ? std::cmp_equal(entry.sm, wanted->sm)
                                                                  : std::cmp_less_equal(entry.sm, wanted->sm));
    if (entry.kind == FatbinEntry::ptx && runs && (!best || rank(entry) > rank(best->first)))
      best.emplace(entry, image.substr(at + entry.header_bytes, entry.padded_bytes));
    at += entry.header_bytes + entry.padded_bytes;
  }
  if (!best) {
    throw Unavailable(fmt::format(
        "The program holds no PTX{}, and the emulator runs no machine code: build it with -arch={}, which adds PTX.",
        wanted ? " for " + arch_name(*wanted) : "", target_name(wanted.value_or(Arch{90}))));
  }
  std::string text = unpacked(best->first, best->second);
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace lw::debug
