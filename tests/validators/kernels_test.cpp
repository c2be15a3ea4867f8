// The check kernels compile for every target, those that no test machine has included.
#include <gtest/gtest.h>
#include <set>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/validators/harness/harness.hpp>
#include <lanewise/validators/harness/trials.hpp>
#include <lanewise/validators/suite/soak.hpp>
#include <lanewise/validators/suite/soak_load.hpp>

namespace lw::validators {
namespace {

class CheckKernels : public ::testing::TestWithParam<int> {};

TEST_P(CheckKernels, CompileForEachKindOfFormThatTheTargetIntroduces) {
  const Arch arch{GetParam()};
  std::set<std::string> kinds;
  std::vector<KernelCode> kernels;
  for (const Form& form : forms_to_check("", arch, Level::full)) {
    if (first_arch(form) != arch || ptx_version(form) > runtime::compiler_ptx_version()) continue;
    const Harnesses harnesses = harnesses_for(standard_models(arch)(form));
    const validators::Setup& setup = harnesses.front()->setup();
    Form kind = form;
    if (is_multiply(form)) {
      kind.a = kind.b = is_float(form.a) && container_bits(form) == 8 ? Type::e4m3
                        : is_int8(form.a)                             ? Type::s8
                                                                      : form.a;
      kind.shape.n = 8;
      kind.satfinite = false;
    }
    if (setup.blocks > 1 && arch.sm < 90) continue;
    if (kinds.insert(spelling(kind)).second) kernels.push_back(setup.kernel);
  }
  if (kernels.empty()) GTEST_SKIP() << "the compiler is too old for this target";
  const runtime::Binary binary = runtime::compile({.text = module_source(kernels), .target = arch});
  EXPECT_EQ(binary.kernels.size(), kernels.size());
  for (const runtime::KernelResources& kernel : binary.kernels) EXPECT_EQ(kernel.spill_bytes(), 0) << kernel.name;
}

INSTANTIATE_TEST_SUITE_P(Targets, CheckKernels, ::testing::Values(75, 80, 89, 90, 100, 120));

TEST(SoakKernels, CompileForAmpere) {
  const std::vector<Form> forms = soak_forms("", Arch{80});
  EXPECT_EQ(forms.size(), 6U);
  EXPECT_EQ(runtime::compile({.text = soak_source(forms.at(0)), .target = {80}}).kernels.size(), 1U);
}

}  // namespace
}  // namespace lw::validators
