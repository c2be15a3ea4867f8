// Reading and writing operands, and the origins of results.
#include <algorithm>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

using Kind = Arg::Kind;
// An H100's. Blocks are dealt to SMs in turn, which is one of the ways that a GPU may place them.
constexpr int sm_count = 132;
constexpr int most_warps = 64;

Origin first_faulty(std::initializer_list<Origin> sources) {
  const auto* const found = std::ranges::find_if(sources, origin::is_faulty);
  return found == sources.end() ? origin::plain : *found;
}

std::optional<int> special_along_axis(const Machine& m, const std::string& name, int lane) {
  const Launch& launch = m.launch;
  const Dim3& size = launch.block;
  const Dim3& group = launch.cluster;
  if (name.size() > 2 && name[name.size() - 2] == '.' && name.back() >= 'x' && name.back() <= 'z') {
    const std::string_view base(name.data(), name.size() - 2);
    const int axis = name.back() - 'x';
    const int thread = m.warp->index * warp_lanes + lane;
    if (base == "%tid") return unflatten(thread, size)[axis];
    if (base == "%ntid") return size[axis];
    if (base == "%ctaid") return m.block().index[axis];
    if (base == "%nctaid") return launch.grid[axis];
    if (base == "%clusterid") return m.block().index[axis] / group[axis];
    if (base == "%nclusterid") return launch.grid[axis] / group[axis];
    if (base == "%cluster_ctaid") return m.block().index[axis] % group[axis];
    if (base == "%cluster_nctaid") return group[axis];
  }
  return std::nullopt;
}

}  // namespace

u64 Machine::special(const std::string& name, int lane) {
  const Dim3& group = launch.cluster;
  if (const auto along = special_along_axis(*this, name, lane)) return *along;
  if (name == "%laneid") return lane;
  if (name == "%warpid") return warp->index;
  if (name == "%lanemask_eq") return lane_bit(lane);
  if (name == "%lanemask_lt") return low_bits(lane);
  if (name == "%lanemask_le") return low_bits(lane + 1);
  if (name == "%lanemask_ge") return all_lanes & ~low_bits(lane);
  if (name == "%lanemask_gt") return all_lanes & ~low_bits(lane + 1);
  if (name == "%cluster_ctarank") return block().rank;
  if (name == "%cluster_nctarank") return volume(group);
  if (name == "%is_explicit_cluster") return volume(group) > 1 || volume(program.cluster) > 0 ? 1 : 0;
  if (name == "%dynamic_smem_size" && launch.shared_bytes) return *launch.shared_bytes;
  if (name == "%reserved_smem_offset_1") return shared_variables[0].start;
  if (name == "%nwarpid") return most_warps;
  if (name == "%nsmid" || name == "%smid") {
    result.inexact = true;
    return name == "%nsmid" ? sm_count : (cluster().id * volume(group) + block().rank) % sm_count;
  }
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer" || name == "%globaltimer_lo") {
    result.inexact = true;
    return result.instructions;
  }
  refuse("a value for " + name);
}

const Register& Machine::read(const Arg& arg, bool is_move) {
  if (arg.kind == Kind::reg) {
    Register& source = warp->registers[arg.index];
    for (const int lane : Lanes{active & ~source.written}) {
      Origin value = 0;
      if (Fault* found = latent_fault(FindingKind::uninitialized, lane, -1, value)) {
        found->detail = Fault::Detail::thread_private;
        found->message = fmt::format(
            "{} reads a variable (register {}) that nothing has set. Give it a value first; "
            "an accumulator starts from zero.",
            who(lane), program.register_names[arg.index]);
      }
      Origins bytes{};
      origin::spread(value, bytes.data(), std::min(8, (arg.bits + 7) / 8));
      source.set(lane, 0, bytes);
    }
    if (!is_move && source.group > warp->wgmma_finished) {
      if (Fault* found = fault(FindingKind::missing_wait, first_lane(active), -2)) {
        found->related = {source.issued_by, warp->wgmma_wait};
        found->message = fmt::format(
            "{} reads an accumulator that the wgmma at {} may still be writing. Put wgmma.commit_group, and a "
            "wgmma.wait_group that covers that group, before this line.",
            who(first_lane(active)), line_text(source.issued_by));
      }
    }
    if (!arg.negated && arg.value == 0) return source;
  }
  Register& made = scratch_[next_scratch_++ % scratch_.size()];
  made.traced = made.group = 0;
  made.load = no_site;
  switch (arg.kind) {
    case Kind::reg:
      for (const int lane : Lanes{active}) {
        const Register& source = warp->registers[arg.index];
        made.set(lane, (source.value[lane] ^ (arg.negated ? 1 : 0)) + arg.value, source.origins(lane));
      }
      break;
    case Kind::special:
      for (const int lane : Lanes{active}) made.value[lane] = special(program.special_names[arg.index], lane);
      break;
    case Kind::frame:
      for (const int lane : Lanes{active}) made.value[lane] = warp->threads[lane].frames.back().base + arg.value;
      break;
    case Kind::variable:
      made.value.fill(variable_addresses_[arg.index] + arg.value);
      break;
    case Kind::function:
      made.value.fill(code_window + arg.index);
      break;
    case Kind::list:
      if (arg.items.size() != 1) refuse(program.code[pc].text + " with these operands");
      return read(arg.items[0], is_move);
    default:
      made.value.fill(arg.negated ? u64{arg.value == 0} : arg.value);
  }
  return made;
}

const Register& Machine::read_control(const Arg& arg, const char* use_text) {
  const Register& source = read(arg);
  for (const int lane : Lanes{source.traced & active}) {
    if (origin::is_faulty(source.traces[lane][0])) use(source.traces[lane][0], use_text);
  }
  return source;
}

Register& Machine::write(const Arg& arg) {
  if (arg.kind == Kind::list && arg.items.size() == 1) return write(arg.items[0]);
  if (arg.kind == Kind::sink) return scratch_[next_scratch_++ % scratch_.size()];
  if (arg.kind != Kind::reg || arg.bits > 64) refuse(program.code[pc].text + " with these operands");
  Register& target = warp->registers[arg.index];
  target.written |= active;
  target.group = 0;
  return target;
}

void Machine::write_predicate(int index, Mask truth) {
  if (index < 0) return;
  Register& target = write({.kind = Kind::reg, .index = index});
  for (const int lane : Lanes{active}) target.value[lane] = truth >> lane & 1;
  target.traced &= ~active;
}

Origin Machine::value_of(const Origin* bytes, int count, u64 bits, Type type, int lane) {
  const Provenance& provenance = result.provenance;
  const Reading reading = provenance.read(bytes, count, bits, type);
  if (reading.mistaken == Type::none) return reading.value;
  const Element element = element_of(provenance, result.buffers, reading.value);
  Origin value = 0;
  if (Fault* found = latent_fault(FindingKind::dtype_mismatch, lane, element.buffer, value)) {
    const char* real = name(reading.mistaken);
    std::string what = element ? element_text(result.buffers, element, element) : "a value";
    if (origin::is_computed(reading.value)) {
      found->related = {provenance.node(reading.value).site};
      what += fmt::format(" that {} made", line_text(found->related[0]));
    }
    found->buffer = element.buffer;
    found->message = fmt::format("{} holds {} as {}, but {} reads those bits as {}", who(lane), what, real,
                                 program.code[pc].text, name(type));
    if (lw::bits(reading.mistaken) == lw::bits(type) &&
        reference::decode(type, bits) != reference::decode(reading.mistaken, bits)) {
      found->message +=
          fmt::format(": {} is {} as {} and {} as {}", reference::hex(type, bits),
                      reference::decode(reading.mistaken, bits), real, reference::decode(type, bits), name(type));
    }
    found->message +=
        lw::bits(reading.mistaken) == lw::bits(type)
            ? fmt::format(". Use the instruction for {}, or convert the values to {}.", real, name(type))
            : fmt::format(". Convert the values to {}: a cast of the bits or of a pointer does not.", name(type));
  }
  return value;
}

void Machine::note_rounding(Type type) {
  if (is_float(type)) result.least_precision = std::min(result.least_precision, info(type).fraction_bits);
}

Origin Machine::blend(std::initializer_list<Origin> sources, Type type) {
  const bool constant =
      std::ranges::all_of(sources, [](Origin o) { return is_one_of(o, origin::plain, origin::constant); });
  // Constants keep a type only where it is easily mistaken.
  if (constant && (!is_float(type) || bits(type) > 16)) return origin::plain;
  const Origin cause = first_faulty(sources);
  if (!is_float(type) && cause == origin::plain) return origin::opaque;
  return result.provenance.add_shared(constant ? Node::Kind::constant : Node::Kind::opaque,
                                      is_float(type) ? type : Type::none, site, cause);
}

Origin Machine::sum(Origin a, Origin b, Type type) {
  const auto is_followed = [](Origin o) { return o == origin::plain || o >> origin::offset_bits != 0; };
  if (!is_followed(a) || !is_followed(b) || (a | b) == origin::plain) return blend({a, b}, type);
  return result.provenance.add({Node::Kind::sum, type, 0, site, a, b}, first_faulty({a, b}));
}

Origin Machine::product(Origin a, Origin b, Origin c, Type type) {
  if (a == origin::plain || b == origin::plain) {
    // Zero times rubbish is zero only for integers: the rubbish may be a NaN.
    const bool spoiled = is_float(type) && origin::is_faulty(a | b);
    return spoiled ? blend({a, b, c}, type) : sum(c, origin::plain, type);
  }
  if (a >> origin::offset_bits == 0 || b >> origin::offset_bits == 0) return blend({a, b, c}, type);
  return result.provenance.add({Node::Kind::product, type, 0, site, a, b, c}, first_faulty({c, a, b}));
}

}  // namespace lw::emulator
