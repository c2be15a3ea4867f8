#include <lanewise/gemm/atoms.hpp>

#include <algorithm>

#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/ptx_atoms/catalogue.hpp>

namespace lw::gemm {
namespace {

void add_once(std::vector<Form>& forms, const Form& form) {
  if (std::ranges::find(forms, form) == forms.end()) forms.push_back(form);
}

constexpr int registers_per_move = 4;

void add_loads(std::vector<Form>& forms, const Config& config, Operand operand) {
  if (uses_wgmma(config.pipeline)) {
    add_once(forms, box_load_form(config.tile, operand));
    return;
  }
  if (config.pipeline != PipelineKind::registers) add_once(forms, chunk_copy_form(config.tile.copy_bytes));
  if (config.pipeline == PipelineKind::simt || config.type == Type::f64) return;
  add_once(forms, matrix_move_for(Family::ldmatrix, geometry(multiply_form(config), operand),
                                  stage_tile(config, operand), registers_per_move));
}

}  // namespace

std::vector<Form> atoms_of(const Config& config) {
  std::vector<Form> forms;
  if (config.pipeline != PipelineKind::simt) forms.push_back(multiply_form(config));
  for (const Operand operand : {Operand::a, Operand::b}) add_loads(forms, config, operand);
  if (uses_wgmma(config.pipeline)) {
    const BarrierOp release = config.tile.cluster.size() > 1 ? BarrierOp::arrive_remote : BarrierOp::arrive;
    for (const BarrierOp op :
         {BarrierOp::init, BarrierOp::arrive_expect_tx, BarrierOp::try_wait_parity, BarrierOp::arrive, release}) {
      add_once(forms, {.family = Family::mbarrier, .barrier_op = op});
    }
  }
  if (config.epilogue == EpilogueKind::tma) {
    add_once(forms, matrix_move_for(Family::stmatrix, strip_geometry(config), strip_tile(config), registers_per_move));
    add_once(forms, box_copy_form(Direction::store));
  }
  return forms;
}

std::vector<std::string> atom_spellings(const Config& config) {
  std::vector<std::string> spellings;
  for (const Form& form : atoms_of(config)) spellings.push_back(spelling(form));
  return spellings;
}

}  // namespace lw::gemm
