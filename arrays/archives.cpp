#include <lanewise/arrays/archives.hpp>

#include <fmt/format.h>
#include <zlib.h>
#include <algorithm>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::arrays {
namespace {

[[noreturn]] void refuse_damaged_archive() { throw BadInput("it is damaged or cut short; save it again."); }

std::string_view part_of(std::string_view bytes, std::size_t offset, std::size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse_damaged_archive();
  return bytes.substr(offset, size);
}

/// Little-endian, as the hosts of CUDA are.
std::uint64_t integer_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  std::memcpy(&value, part_of(bytes, offset, size).data(), size);
  return value;
}

template <class Member>
const Member& chosen(const std::map<std::string, Member>& members, const std::string& name) {
  if (members.empty()) throw BadInput("it holds no array.");
  if (name.empty() && members.size() == 1) return members.begin()->second;
  if (const auto found = members.find(name); found != members.end()) return found->second;
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> names;
  for (auto member = members.begin(); member != members.end() && names.size() < most_listed; ++member)
    names.push_back(support::excerpt(member->first));
  throw BadInput(fmt::format("it holds {}{}; name one of them, as in FILE:NAME.", fmt::join(names, ", "),
                             members.size() > most_listed ? " and more" : ""));
}

struct ZipEntry {
  bool deflated = false;
  std::uint64_t checksum = 0;
  std::size_t stored_bytes = 0;
  std::size_t bytes = 0;
  std::size_t header = 0;
};

/// From the central directory. Within our size limit, that needs none of the ZIP64 fields.
std::map<std::string, ZipEntry> zip_entries(std::string_view bytes) {
  const std::size_t end = bytes.rfind("PK\5\6");
  if (end == std::string_view::npos) refuse_damaged_archive();
  std::map<std::string, ZipEntry> entries;
  std::size_t at = integer_at(bytes, end + 16, 4);
  for (std::uint64_t left = integer_at(bytes, end + 10, 2); left > 0; --left) {
    const auto field = [&](std::size_t offset, std::size_t size) { return integer_at(bytes, at + offset, size); };
    if (part_of(bytes, at, 4) != "PK\1\2") refuse_damaged_archive();
    entries[std::string(part_of(bytes, at + 46, field(28, 2)))] = {field(10, 2) != 0, field(16, 4), field(20, 4),
                                                                   field(24, 4), field(42, 4)};
    at += 46 + field(28, 2) + field(30, 2) + field(32, 2);
  }
  return entries;
}

std::string inflated(std::string_view stored, std::size_t size) {
  // Deflate packs at most 1,032 bytes into one.
  if (size / 1032 > stored.size()) refuse_damaged_archive();
  std::string bytes(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(stored.data())),
                  .avail_in = static_cast<uInt>(stored.size()),
                  .next_out = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_out = static_cast<uInt>(size)};
  const bool whole = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!whole) refuse_damaged_archive();
  return bytes;
}

Array blank_of(const std::string& dtype) {
  using enum Array::Kind;
  static const std::map<std::string, Array> arrays{{"F64", {floating, 8}},
                                                   {"F32", {floating, 4}},
                                                   {"F16", {floating, 2}},
                                                   {"BF16", {.item_bytes = 2, .format = Type::bf16}},
                                                   {"F8_E4M3", {.item_bytes = 1, .format = Type::e4m3}},
                                                   {"F8_E5M2", {.item_bytes = 1, .format = Type::e5m2}},
                                                   {"F8_E8M0", {.item_bytes = 1, .format = Type::ue8m0}},
                                                   {"I64", {signed_integer, 8}},
                                                   {"I32", {signed_integer, 4}},
                                                   {"I16", {signed_integer, 2}},
                                                   {"I8", {signed_integer, 1}},
                                                   {"U64", {unsigned_integer, 8}},
                                                   {"U32", {unsigned_integer, 4}},
                                                   {"U16", {unsigned_integer, 2}},
                                                   {"U8", {unsigned_integer, 1}},
                                                   {"BOOL", {signed_integer, 1}}};
  if (const auto found = arrays.find(dtype); found != arrays.end()) return found->second;
  throw BadInput(
      fmt::format("its dtype {} cannot be read; convert it first, as with .float().", support::excerpt(dtype)));
}

Array tensor_of(const nlohmann::json& entry, std::string_view data) {
  Array array = blank_of(entry.at("dtype"));
  entry.at("shape").get_to(array.shape);
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
  data = part_of(data, begin, end - begin);
  double count = 1;
  for (const std::size_t size : array.shape) count *= static_cast<double>(size);
  if (count * array.item_bytes != static_cast<double>(data.size())) refuse_damaged_archive();
  if (count == 0) throw BadInput("it holds no numbers.");
  if (count > support::limits::array_items)
    throw BadInput(fmt::format("it is past the limit of {} numbers.", support::limits::array_items));
  for (std::size_t at = 0; at < data.size(); at += array.item_bytes)
    array.items.push_back(integer_at(data, at, array.item_bytes));
  return array;
}

}  // namespace

bool is_zip(std::string_view bytes) { return bytes.starts_with("PK\3\4"); }

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > 9 && integer_at(bytes, 4, 4) == 0 && bytes.substr(8).starts_with("{\"");
}

Array parse_npz(std::string_view bytes, const std::string& name) {
  std::map<std::string, ZipEntry> arrays;
  for (const auto& [file, entry] : zip_entries(bytes)) {
    if (file.ends_with("data.pkl")) {
      throw BadInput(
          "it is a PyTorch pickle; convert it with numpy.save('x.npy', torch.load(FILE).float().cpu().numpy()).");
    }
    if (file == "[Content_Types].xml" || file == "content.xml") throw BadInput("it is a spreadsheet; save it as CSV.");
    if (file.ends_with(".npy")) arrays[file.substr(0, file.size() - 4)] = entry;
  }
  const ZipEntry& entry = chosen(arrays, name);
  if (entry.bytes > support::default_size_limit)
    throw BadInput(fmt::format("its array is past the limit of {} MiB.", support::default_size_limit >> 20));
  const std::size_t start =
      entry.header + 30 + integer_at(bytes, entry.header + 26, 2) + integer_at(bytes, entry.header + 28, 2);
  const std::string_view stored = part_of(bytes, start, entry.stored_bytes);
  const std::string npy = entry.deflated ? inflated(stored, entry.bytes) : std::string(stored);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(npy.data()), npy.size()) != entry.checksum) refuse_damaged_archive();
  return parse_npy(npy);
}

Array parse_safetensors(std::string_view bytes, const std::string& name) {
  const std::string_view header = part_of(bytes, 8, integer_at(bytes, 0, 8));
  try {
    // A tensor's numbers lie three deep, so anything deeper is dropped unread.
    const auto is_shallow = [](int depth, auto&&...) { return depth <= 3; };
    auto tensors = nlohmann::json::parse(header, is_shallow).get<nlohmann::json::object_t>();
    tensors.erase("__metadata__");
    return tensor_of(chosen<nlohmann::json>({tensors.begin(), tensors.end()}, name), bytes.substr(8 + header.size()));
  } catch (const nlohmann::json::exception&) {
    refuse_damaged_archive();
  }
}

}  // namespace lw::arrays
