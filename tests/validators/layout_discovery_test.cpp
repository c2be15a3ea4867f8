// Layout discovery, against host models of a GPU.
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/inspect/forms/layout.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/validators/discovery/anchors.hpp>
#include <lanewise/validators/discovery/layouts.hpp>
#include <lanewise/validators/harness/harness.hpp>
#include <lanewise/validators/suite/suite.hpp>
#include "validators/model_executor.hpp"

namespace lw::validators {
namespace {

using Change = std::function<void(FormLayouts&)>;
using Lines = std::vector<std::string>;

const Models sound = standard_models({90});

Models changed(const Form& form, const Change& change) {
  return [=](const Form& asked) {
    reference::Model model = sound(asked);
    if (asked == form) change(model.layouts);
    return model;
  };
}

LayoutFinding discover(const Models& gpu, const reference::Model& believed) {
  ModelExecutor executor({90}, gpu);
  return discover_layouts(executor, believed);
}

TEST(LayoutDiscovery, FindsEveryDistinctLayout) {
  std::vector<Form> forms = layout_representatives(catalogue());
  forms.push_back(parse_form("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.xor.popc"));
  for (const Form& form : forms) {
    if (form.shape.n > 24 && form.d != Type::f16) continue;
    SCOPED_TRACE(spelling(form));
    const LayoutFinding finding = discover(sound, sound(form));
    EXPECT_EQ(finding.differences, Lines{});
    EXPECT_TRUE(finding.layouts == layouts_of(form));
    EXPECT_EQ(finding.up_to_relabelling, uses_quad_pairs(form) || (form.a == Type::f64 && form.shape.k == 16));
  }
}

struct Swap {
  const char* form;
  Operand operand;
  Axis Layout::* first_axis;
  int first;
  Axis Layout::* second_axis;
  int second;
  const char* named;

  void operator()(FormLayouts& layouts) const {
    std::swap((layouts[operand].*first_axis).basis[first], (layouts[operand].*second_axis).basis[second]);
  }

  void expect_named_in(const LayoutFinding& finding) const {
    ASSERT_FALSE(finding.differences.empty());
    for (const std::string& line : finding.differences) EXPECT_NE(line.find(named), std::string::npos) << line;
  }
};

constexpr auto lane = &Layout::lane;
constexpr auto reg = &Layout::reg;
constexpr auto slot = &Layout::slot;

const Swap swaps[] = {
    {"m16n8k16.f16", Operand::a, reg, 0, reg, 1, "A: register bit 0 and register bit 1 are swapped"},
    {"m16n8k16.f16", Operand::b, lane, 0, lane, 1, "B: lane bit 0 and lane bit 1 are swapped"},
    {"m16n8k16.f16", Operand::c, lane, 0, reg, 0, "C: lane bit 0 and register bit 0 are swapped"},
    {"m16n8k32.s8", Operand::b, slot, 0, slot, 1, "B: slot bit 0 and slot bit 1 are swapped"},
    {"m16n8k32.s8", Operand::d, lane, 2, lane, 4, "D: lane bit 2 and lane bit 4 are swapped"},
    {"m16n8k8.f64", Operand::b, lane, 0, lane, 1, "B: lane bit 0 and lane bit 1 are swapped"},
    {"m8n8k4.f16", Operand::a, lane, 0, slot, 0, "A: lane bit 0 and slot bit 0 are swapped"},
    {"mma.sp.m16n8k32.f16", Operand::metadata, slot, 0, slot, 2, "slot bit 0 and slot bit 2 are swapped"},
    {"m64n24k16.bf16", Operand::a, lane, 0, lane, 1, "A: lane bit 0 and lane bit 1 are swapped"},
    {"m64n24k16.bf16", Operand::d, lane, 4, lane, 6, "D: lane bit 4 and lane bit 6 are swapped"},
    {"ldmatrix.x4.trans", Operand::d, reg, 0, reg, 1, "register bit 0 and register bit 1 are swapped"},
    {"stmatrix.x2", Operand::d, lane, 1, slot, 0, "lane bit 1 and slot bit 0 are swapped"},
    {"movmatrix", Operand::d, lane, 0, lane, 3, "lane bit 0 and lane bit 3 are swapped"}};

TEST(LayoutDiscovery, NamesASwapInTheModel) {
  for (const Swap& swap : swaps) {
    SCOPED_TRACE(swap.form);
    const Form form = parse_form(swap.form);
    swap.expect_named_in(discover(sound, changed(form, swap)(form)));
  }
}

TEST(LayoutDiscovery, NamesASwapInTheGpu) {
  for (const Swap& swap : swaps) {
    SCOPED_TRACE(swap.form);
    const Form form = parse_form(swap.form);
    swap.expect_named_in(discover(changed(form, swap), sound(form)));
  }
}

class WithoutLdmatrix : public ModelExecutor {
 public:
  WithoutLdmatrix() : ModelExecutor({90}, sound) {}

  Outputs run(const Harness& harness, std::span<const Word> trials) override {
    if (is_matrix_move(harness.setup().form)) throw CannotRun("it has no ldmatrix");
    return ModelExecutor::run(harness, trials);
  }
};

TEST(LayoutDiscovery, OnlyTheAnchorCatchesARelabelledK) {
  const Form form = parse_form("m16n8k16.f16");
  const reference::Model relabelled = changed(form, [](FormLayouts& layouts) {
    for (const Operand operand : {Operand::a, Operand::b}) Swap{"", operand, lane, 0, lane, 1, ""}(layouts);
  })(form);
  WithoutLdmatrix unanchored;
  EXPECT_EQ(check_form(unanchored, relabelled, {}).check.status, Status::passed);
  EXPECT_EQ(verdict(discover_layouts(unanchored, relabelled)), "agrees with the model, up to relabelling");
  EXPECT_EQ(discover(sound, relabelled).differences,
            (Lines{"A: lane bit 0 and lane bit 1 are swapped: lane bit 0 adds column 2, but in the model column 4.",
                   "B: lane bit 0 and lane bit 1 are swapped: lane bit 0 adds row 2, but in the model row 4."}));
}

TEST(LayoutDiscovery, AnswersThatFitNoLayoutAreADifference) {
  struct Dead : ModelExecutor {
    using ModelExecutor::ModelExecutor;
    Outputs run(const Harness& harness, std::span<const Word> trials) override {
      Outputs outputs = ModelExecutor::run(harness, trials);
      std::ranges::fill(outputs.words, 0);
      return outputs;
    }
  } dead({90}, sound);
  for (const char* name : {"m16n8k16.f16", "m8n8k4.f16", "m64n8k16.f16", "stmatrix.x1"}) {
    const reference::LayoutQuery query{parse_form(name)};
    const LayoutFinding finding = discover_layouts(dead, sound(query.form));
    EXPECT_EQ(inspect::to_json(query, finding)["agrees"], false) << name;
    EXPECT_NE(to_text(inspect::to_document(query, finding, false)).find("differs from the model"), std::string::npos);
  }
}

TEST(LayoutDiscovery, RunsInTheFullSuite) {
  const auto validation = run_suite({.pattern = "stmatrix",
                                     .settings = {Level::full},
                                     .open = [](int) { return std::make_unique<ModelExecutor>(Arch{90}, sound); }})
                              .validation;
  EXPECT_EQ(std::ranges::count(validation.checks, "layout", &Check::kind), 6);
  EXPECT_EQ(validation.count(Status::passed), 12);
}

TEST(LayoutDiscovery, TheF64AnchorCompiles) {
  const KernelCode kernel = detail::f64_anchor_kernel();
  for (const int sm : {80, 90}) {
    EXPECT_FALSE(runtime::compile({.text = module_source({&kernel, 1}), .target = {sm}}).cubin.empty());
  }
}

}  // namespace
}  // namespace lw::validators
