// Cluster launch control. Every attempt to cancel a cluster fails, as it may on a GPU, so each cluster runs by itself.
// A 128-bit register holds only its low half here, and so nothing but a query can read one.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t response_bytes = 16;

void try_cancel(Machine& m, In in) {
  const bool to_all = in.text.find("multicast") != std::string::npos;
  const Mask blocks = to_all ? static_cast<Mask>(low_bits(static_cast<int>(m.cluster().blocks.size()))) : 1;
  for (const int lane : Lanes{m.active}) {
    for (const int rank : Lanes{blocks}) {
      const auto address = [&](std::size_t arg) {
        const u64 given = m.read_address(in.args[arg]).value[lane];
        return to_all ? with_rank(given, rank) : given;
      };
      Mbarrier& barrier = mbarrier_at(m, locate_mbarrier(m, in.space, address(1), lane), lane);
      const std::array<std::uint8_t, response_bytes> failure{};
      const std::array<Origin, response_bytes> origins{};
      m.store(m.locate(in.space, address(0), lane, response_bytes, response_bytes), response_bytes, failure.data(),
              origins.data(), engine_agent(m, barrier, lane));
      arrive(m, barrier, 0, -std::ssize(failure));
    }
  }
}

Register& low_half(Machine& m, Arg arg) {
  if (arg.bits != 8 * response_bytes) m.refuse(m.program.code[m.pc].text + " with these operands");
  arg.bits = 64;
  return m.write(arg);
}

void load_response(Machine& m, In in) {
  for (const int lane : Lanes{m.active}) {
    std::array<std::uint8_t, response_bytes> bytes{};
    std::array<Origin, response_bytes> origins{};
    const u64 address = m.read_address(in.args[1]).value[lane];
    m.load(m.locate(in.space, address, lane, response_bytes, response_bytes), response_bytes, bytes.data(),
           origins.data(), m.agent(lane));
    low_half(m, in.args[0]).set(lane, bytes[0], {origins[0]});
  }
}

void pack_response(Machine& m, In in) {
  if (in.args[1].size() < 2) m.refuse(in.text + " with these operands");
  const Register& low = m.read(in.args[1].item(0));
  for (const int lane : Lanes{m.active}) low_half(m, in.args[0]).set(lane, low.value[lane], low.origins(lane));
}

void is_canceled(Machine& m, In in) {
  m.read_control(in.args[1], "is taken for a response to try_cancel");
  m.write_predicate(in.args[0].index, 0);
}

void first_block(Machine& m, In in) {
  for (const int lane : Lanes{m.active}) {
    Origin value = 0;
    if (Fault* found = m.latent_fault(FindingKind::uninitialized, lane, fault_key::own_operand, value))
      found->message = "this reads a block's index from a try_cancel that has failed. Test is_canceled first.";
    for (std::size_t i = 0; i < in.args[0].size(); ++i)
      m.write(in.args[0].item(i)).set(lane, 0, {value, value, value, value});
  }
}

constexpr OpcodeRow launch_control_table[] = {
    {"clusterlaunchcontrol.try_cancel", try_cancel, 2, "*"},
    {"clusterlaunchcontrol.query_cancel.is_canceled", is_canceled, 2, "pred b128"},
    {"clusterlaunchcontrol.query_cancel", first_block, 2, "get_first_ctaid* v4 b32 b128"},
    {"ld.shared.b128", load_response, 2},
    {"mov.b128", pack_response, 2},
};

}  // namespace

std::span<const OpcodeRow> launch_control_opcodes() { return launch_control_table; }

}  // namespace lw::emulator
