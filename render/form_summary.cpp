#include <lanewise/render/form_summary.hpp>

#include <fmt/format.h>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/spelling.cuh>
#include <lanewise/reference/multiply.hpp>
#include <lanewise/render/form_list.hpp>

namespace lw::render {
namespace {

std::string counted(int count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string work(const Form& form) {
  if (is_multiply(form)) {
    return fmt::format("D = A x B + {}{}: {} multiply-adds{} by {} lanes", form.family == Family::wgmma ? "D" : "C",
                       uses_quad_pairs(form) ? ", four times over" : "", multiply_adds(form),
                       is_sparse(form) ? ", half of them with zeros," : "", lanes(form));
  }
  const std::string matrices = counted(form.count, "matrix", "matrices") + (form.trans ? ", transposed," : "");
  if (form.family == Family::ldmatrix) return fmt::format("loads {} from shared memory", matrices);
  if (form.family == Family::stmatrix) return fmt::format("stores {} to shared memory", matrices);
  if (form.family == Family::movmatrix) return "transposes a matrix among a warp's registers";
  if (form.family == Family::mbarrier) return "acts on a barrier in shared memory";
  return form.direction == Direction::load ? "copies from global to shared memory, asynchronously"
                                           : "copies from shared to global memory, asynchronously";
}

std::string describe(const Form& form, Operand operand) {
  const Geometry g = geometry(form, operand);
  std::string text = fmt::format(
      "{}{}x{} {}, {} a lane", g.matrices > 1 ? fmt::format("{} of ", g.matrices) : "", g.rows, g.cols,
      operand == Operand::metadata ? fmt::format("{}-bit entries", metadata_bits) : name(element_type(form, operand)),
      counted(registers(g), "register", "registers"));
  if (register_bits(g) == 64) text += " (64-bit)";
  if (operand == Operand::a && is_sparse(form)) text += fmt::format(", standing for {}x{}", g.rows, form.shape.k);
  if (operand == Operand::a && form.family == Family::wgmma) text += "; or in shared memory";
  if (operand == Operand::metadata) text += "; selector " + range_label(0, selector_count(form));
  return text;
}

}  // namespace

Facts summary(const Form& form) {
  Facts facts{{"does", work(form)}};
  for (int i = 0; i < operand_count; ++i) {
    const auto operand = static_cast<Operand>(i);
    if (has_operand(form, operand)) {
      facts.emplace_back(title(operand), describe(form, operand));
    } else if (operand == Operand::b && form.family == Family::wgmma) {
      const reference::Extent size = reference::extent(form, operand);
      facts.emplace_back(title(operand),
                         fmt::format("{}x{} {}, in shared memory and not in registers; `lanewise descriptor` draws it",
                                     size.rows, size.cols, name(form.b)));
    }
  }
  const Arch first = first_arch(form);
  facts.emplace_back(
      "targets",
      fmt::format("{}{} (PTX {})", first.sm < oldest_assembled.sm ? target_name(first) + " before CUDA 13, " : "",
                  fmt::join(target_names(form), ", "), ptx_version_text(ptx_version(form))));
  return facts;
}

}  // namespace lw::render
