// mma and wgmma, through the reference model.
#include <lanewise/emulator/instructions/multiply.hpp>

#include <algorithm>
#include <cstring>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/parse.cuh>
#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/reference/sparsity.hpp>

namespace lw::emulator {
namespace {

using In = const Instruction&;
using reference::Placement;
constexpr int group_warps = warpgroup_lanes / warp_lanes;

/// What is worked out once for each instruction.
struct Plan {
  Form form;
  reference::Numerics numerics;
  Immediates immediates;
  std::array<Placement, operand_count> placements;
};

/// One instruction's operands.
struct Issue {
  std::array<Image, operand_count> images;
  std::array<const Placement*, operand_count> placements{};

  Image& image(Operand operand) { return images[static_cast<int>(operand)]; }
};

const Plan& plan_for(Machine& m, const Form& form, const Immediates& immediates) {
  const auto* known = std::any_cast<Plan>(&m.memo());
  if (known != nullptr && known->immediates == immediates) return *known;
  if (!takes(form, immediates))
    m.halt(FindingKind::illegal_form, "this form does not take that selector, negation or scale selector.");
  Plan plan{form, reference::numerics_for(form, m.launch.arch), immediates};
  for (int i = 0; i < operand_count; ++i) {
    const auto operand = static_cast<Operand>(i);
    plan.placements[i] = Placement(form, operand, layout_of(form, operand, immediates));
  }
  m.result.multiplies[m.site] = form;
  return m.memo().emplace<Plan>(std::move(plan));
}

Form known_form(Machine& m, In in) {
  const auto* known = std::any_cast<Plan>(&m.memo());
  return known != nullptr ? known->form : form_of(m, in);
}

void gather_operand(Machine& m, const Plan& plan, Issue& issue, Operand operand, const Arg& arg, bool is_move = false) {
  const Geometry g = geometry(plan.form, operand);
  gather(m, arg, registers(g), register_bits(g) / 8, issue.image(operand), is_move);
  issue.placements[static_cast<int>(operand)] = &plan.placements[static_cast<int>(operand)];
}

std::vector<Origin> origins_of(Machine& m, const Form& form, Issue& issue, Operand operand) {
  const Placement* placement = issue.placements[static_cast<int>(operand)];
  if (placement == nullptr) return {};
  const Image& image = issue.image(operand);
  const Type type = element_type(form, operand);
  const int container = operand == Operand::c ? bits(type) : container_bits(form);
  const std::size_t lane_bits = image.loads.empty() ? ~std::size_t{0} : image.words.size() * 32 / lanes(form);
  std::vector<Origin> origins(placement->elements());
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const std::uint32_t bit = placement->bit_address(i);
    origins[i] = element_origin(m, image, bit, type, container, static_cast<int>(bit / lane_bits % warp_lanes));
  }
  return origins;
}

/// Entries that the ISA leaves undefined are a fault, unless they are the emulator's own filling of an unknown buffer.
void mend_metadata(Machine& m, const Form& form, const Issue& issue, std::vector<u64>& metadata) {
  const std::vector<u64> defined = reference::defined_metadata(form);
  constexpr int operand = static_cast<int>(Operand::metadata);
  for (std::size_t i = 0; i < metadata.size(); ++i) {
    const std::size_t byte = issue.placements[operand]->bit_address(i) / 8;
    const Origin from = issue.images[operand].origins[byte];
    m.use(from, "is used as sparsity metadata");
    if (std::ranges::find(defined, metadata[i]) != defined.end()) continue;
    const bool guessed = from != origin::plain && std::ranges::any_of(m.result.buffers, &Buffer::is_inferred);
    if (Fault* found =
            guessed ? nullptr : m.fault(FindingKind::illegal_form, static_cast<int>(byte / 4 % warp_lanes))) {
      found->message = fmt::format(
          "the metadata entry {:#06b} has no defined meaning in this form. Each holds two different "
          "2-bit column indices, the lower first; give real metadata with @FILE.",
          metadata[i]);
    }
    metadata[i] = defined[0];
  }
}

Image evaluate(Machine& m, const Plan& plan, Issue& issue, Multiply record) {
  const Form& form = plan.form;
  reference::Matrices operands;
  for (const Operand operand : reference::input_operands) {
    if (const Placement* placement = issue.placements[static_cast<int>(operand)])
      operands[operand] = placement->unpack(issue.image(operand).words);
  }
  record.form = form;
  record.depth = stored_k(form);
  if (is_sparse(form)) {
    mend_metadata(m, form, issue, operands.metadata);
    record.b_rows.resize(operands.a.size());
    for (int row = 0; row < form.shape.m; ++row) {
      reference::dense_columns(form, operands.metadata, row,
                               std::span(record.b_rows).subspan(std::size_t{1} * row * record.depth, record.depth));
    }
  }
  for (const Operand operand : {Operand::a, Operand::b}) {
    const int which = static_cast<int>(operand);
    record.factors[which] = origins_of(m, form, issue, operand);
    record.in_registers[which] = !issue.image(operand).loads.empty();
    if (record.in_registers[which]) record.loads[which] = issue.image(operand).loads;
  }
  const std::vector<u64> d = reference::multiply(form, plan.numerics, operands, plan.immediates);
  if (m.launch.dump_line != 0) m.dump_multiply(record, {operands.a, operands.b, d});
  const bool followed =
      !is_block_scaled(form) && form.bit_op != BitOp::xor_popc && plan.immediates.negate_a == plan.immediates.negate_b;
  const std::vector<Origin> origins =
      trace_multiply(m, std::move(record), origins_of(m, form, issue, Operand::c), followed);

  const Placement& placement = plan.placements[static_cast<int>(Operand::d)];
  Image result(placement.words());
  placement.pack(d, result.words);
  for (std::size_t i = 0; i < d.size(); ++i)
    origin::spread(origins[i], &result.origins[placement.bit_address(i) / 8], bits(form.d) / 8);
  return result;
}

void mma(Machine& m, In in) {
  const Form form = known_form(m, in);
  const std::size_t scales = is_sparse(form) ? 6 : 4;
  if (in.args.size() != scales + (is_block_scaled(form) ? 4 : 0))
    m.halt(FindingKind::illegal_form, "this form takes another number of operands.");
  const auto small = [&](const Arg& arg) { return static_cast<int>(m.uniform(arg) & 0xff); };
  const auto selector = [&](const Arg& pair) {
    return ScaleSelector{small(pair.item(0)), small(pair.item(pair.size() - 1))};
  };
  Immediates immediates{.selector = is_sparse(form) ? small(in.args[5]) : 0};
  if (is_block_scaled(form)) {
    immediates.scale_a = selector(in.args[scales + 1]);
    immediates.scale_b = selector(in.args[scales + 3]);
  }
  const Plan& plan = plan_for(m, form, immediates);
  Issue issue;
  for (const Operand operand : {Operand::a, Operand::b, Operand::c})
    gather_operand(m, plan, issue, operand, in.args[1 + static_cast<int>(operand)]);
  if (is_sparse(form)) gather_operand(m, plan, issue, Operand::metadata, in.args[4]);
  if (is_block_scaled(form)) {
    gather_operand(m, plan, issue, Operand::scale_a, in.args[scales]);
    gather_operand(m, plan, issue, Operand::scale_b, in.args[scales + 2]);
  }
  scatter(m, in.args[0], form.d == Type::f64 ? 8 : 4,
          evaluate(m, plan, issue, {.first_thread = m.warp->index * warp_lanes}));
}

std::uint16_t group_actor(Machine& m) {
  std::uint16_t& actor = m.block().warpgroup_actors[m.warp->index / group_warps];
  if (actor == 0) actor = m.cluster().add_actor();
  return actor;
}

Placement tile_at(Machine& m, const Form& form, Operand operand, u64 descriptor, bool transposed) {
  try {
    return {form, operand, reference::SharedSource{Descriptor::decode(descriptor), transposed ? Major::mn : Major::k}};
  } catch (const BadInput& error) {
    m.halt(FindingKind::out_of_bounds, error.what());
  }
}

/// Reads the chunks of shared memory that a descriptor names, into an image that starts at address 0.
void read_tile(Machine& m, const Placement& placement, Image& image, Agent by, bool rows_by_warp) {
  image = Image(round_up<std::size_t>(placement.words(), chunk_bytes / 4));
  std::vector<bool> seen(image.words.size() / 4);
  for (std::size_t i = 0; i < placement.elements(); ++i) {
    const std::size_t at = placement.bit_address(i) / 8 / chunk_bytes * chunk_bytes;
    if (seen[at / chunk_bytes]) continue;
    seen[at / chunk_bytes] = true;
    if (rows_by_warp)
      by.warp = &m.block().warps[m.warp->index / group_warps * group_warps + i * group_warps / placement.elements()];
    m.load(m.locate(Space::shared, at, 0, chunk_bytes, 1), chunk_bytes, image.bytes() + at, &image.origins[at], by);
  }
}

/// Writes the accumulators, marked as in flight, and lets the four warps go on.
void deliver(Machine& m, In in, int first_warp, const Image& d) {
  for (int i = 0; i < group_warps; ++i) {
    m.warp = &m.block().warps[first_warp + i];
    scatter(m, in.args[0], 4, d, i * d.words.size() / group_warps);
    for (const Arg& arg : in.args[0].items) {
      Register& target = m.write(arg);
      target.issued_by = m.site;
      target.group = m.warp->wgmma_committed + 1;
    }
    m.warp->wgmma = no_site;
    m.warp->blocked = 0;
  }
}

/// Runs once all four warps have arrived. The group's reads of shared memory stay open until one of them waits.
void run_wgmma(Machine& m, In in, int first_warp) {
  const Form form = known_form(m, in);
  const bool shared_a = in.args[1].kind != Arg::Kind::list;
  std::size_t next = is_sparse(form) ? 5 : 3;
  const auto tail = [&] { return next < in.args.size() ? m.uniform(in.args[next++]) : 0; };
  if (in.args.size() <= next) m.halt(FindingKind::illegal_form, "this form takes more operands.");
  Immediates immediates{.selector = is_sparse(form) ? static_cast<int>(m.uniform(in.args[4])) : 0};
  const bool accumulates = (tail() & 1) != 0;
  immediates.negate_a = can_negate(form) && static_cast<s64>(tail()) < 0;
  immediates.negate_b = can_negate(form) && static_cast<s64>(tail()) < 0;
  const bool transposed[] = {can_transpose(form) && shared_a && tail() != 0, can_transpose(form) && tail() != 0};
  const Plan& plan = plan_for(m, form, immediates);

  Issue issue;
  Clock known;
  u64 descriptors[2] = {};
  for (int i = 0; i < group_warps; ++i) {
    m.warp = &m.block().warps[first_warp + i];
    known.join(m.warp->clock);
    if (accumulates) gather_operand(m, plan, issue, Operand::c, in.args[0], true);
    if (!shared_a) gather_operand(m, plan, issue, Operand::a, in.args[1]);
    if (is_sparse(form)) gather_operand(m, plan, issue, Operand::metadata, in.args[3]);
    for (int which = shared_a ? 0 : 1; which < 2; ++which) {
      const u64 descriptor = m.read_control(in.args[1 + which], "is used as a descriptor").value[0];
      if (i > 0 && descriptor != descriptors[which]) m.refuse("a wgmma whose warps give different descriptors");
      descriptors[which] = descriptor;
    }
  }
  Multiply record{.first_thread = first_warp * warp_lanes};
  Placement tiles[2];
  for (int which = shared_a ? 0 : 1; which < 2; ++which) {
    const auto operand = static_cast<Operand>(which);
    tiles[which] = tile_at(m, form, operand, descriptors[which], transposed[which]);
    const Agent by{{m.site, m.warp->wgmma_committed, m.cluster().id, group_actor(m), 0, Stamp::engine}, &known};
    read_tile(m, tiles[which], issue.image(operand), by, which == 0);
    issue.placements[which] = &tiles[which];
    const std::size_t at = tiles[which].bit_address(0) / 8;
    const Page& page = m.page(m.block().shared, at);
    record.loads[which] = {page.cells[at % Page::bytes >> page.cell_shift].write.site};
  }
  const Image d = evaluate(m, plan, issue, std::move(record));
  if (std::ssize(in.args[0].items) != registers(form, Operand::d))
    m.halt(FindingKind::illegal_form, "this form takes another number of accumulators.");
  deliver(m, in, first_warp, d);
}

void wgmma(Machine& m, In in) {
  Warp& arriving = *m.warp;
  if (Fault* found = arriving.wgmma_fenced ? nullptr : m.fault(FindingKind::missing_wait, 0, -6)) {
    found->message =
        "no wgmma.fence comes before this wgmma, so it may read its registers before they are written. Put one first.";
  }
  arriving.wgmma = m.pc;
  arriving.blocked = all_lanes;
  const int first = arriving.index / group_warps * group_warps;
  for (int i = first; i < first + group_warps; ++i) {
    if (i >= std::ssize(m.block().warps) || m.block().warps[i].wgmma != m.pc) return;
  }
  run_wgmma(m, in, first);
  m.warp = &arriving;
}

void fence(Machine& m, In) { m.warp->wgmma_fenced = true; }
void commit(Machine& m, In) { ++m.warp->wgmma_committed; }

void wait(Machine& m, In in) {
  Warp& warp = *m.warp;
  warp.wgmma_wait = m.site;
  if (warp.wgmma_committed <= in.args[0].value) return;
  warp.wgmma_finished = std::max<std::uint32_t>(warp.wgmma_finished, warp.wgmma_committed - in.args[0].value);
  warp.clock.raise(group_actor(m), {warp.wgmma_finished, 0});
}

constexpr Opcode opcodes[] = {
    {"mma", mma, 4, "*", Gather::warp},
    {"wgmma.mma_async", wgmma, 4, "*", Gather::warp, true},
    {"wgmma.fence", fence, 0, "sync aligned", Gather::warp},
    {"wgmma.commit_group", commit, 0, "sync aligned", Gather::warp},
    {"wgmma.wait_group", wait, 1, "sync aligned", Gather::warp},
};

}  // namespace

std::span<const Opcode> multiply_opcodes() { return opcodes; }

}  // namespace lw::emulator
