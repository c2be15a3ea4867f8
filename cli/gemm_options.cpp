#include <lanewise/cli/gemm_options.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <iterator>
#include <span>

#include <lanewise/arrays/shapes.hpp>
#include <lanewise/cli/output.hpp>
#include <lanewise/gemm/config/flags.hpp>
#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/text.hpp>

namespace lw::cli {

void OperandOptions::add_to(Arguments& arguments) {
  arguments.add("--dtype", dtype, "The type of A and B; f32 is true f32, and f32tc as accurate on tensor cores")
      .one_of(gemm::dtype_names());
  arguments.add("--b-dtype", b_dtype, "The type of B, if it is the other fp8")
      .one_of({name(Type::e4m3), name(Type::e5m2)});
  arguments
      .add("--scales", scales,
           "One scale a tensor; one for each row of A and column of B; or 1x128 of A and 128x128 of B")
      .one_of(names_of(gemm::scalings));
  arguments.flag("--sparse", sparse, "B is 2:4 sparse along k, and rates count its zeros");
  arguments.add("--out-dtype", out_dtype, "The type of D, if not the usual one for --dtype")
      .one_of(names_of(gemm::output_types));
  arguments.add("--layout", layout, "For A, t has k contiguous and n has m; for B, n has k and t has n")
      .one_of({gemm::gemm_layout_names.begin(), gemm::gemm_layout_names.end()});
}

gemm::Problem OperandOptions::problem() const {
  gemm::Problem problem{.sparse = sparse};
  gemm::set_dtype(problem, dtype);
  if (!b_dtype.empty()) problem.b_type = named(gemm::input_types, b_dtype);
  if (!scales.empty()) problem.scaling = named(gemm::scalings, scales);
  problem.scaled = !scales.empty();
  if (!out_dtype.empty()) problem.out = named(gemm::output_types, out_dtype);
  gemm::set_layout(problem, layout);
  return problem;
}

void ProblemOptions::add_to(Arguments& arguments) {
  arguments.add("--m", m, "Rows of A and D; with no shape at all, one large cube runs");
  arguments.add("--n", n, "Columns of B and D");
  arguments.add("--k", k, "Columns of A and rows of B");
  arguments.add("--shapes", shapes, "A table with columns m, n and k").value_name("FILE");
  arguments.add("--suite", suites, "A built-in list of problems; repeat it for several")
      .one_of(microbench::gemm_suite_names());
  operands.add_to(arguments);
  arguments.add("--batches", batches, "Products of that shape, one after another in memory");
  arguments.add("--alpha", alpha, "D = activation(alpha*A*B + beta*C + bias) + residual");
  arguments.add("--beta", beta, "At 0, C is never read");
  arguments.flag("--bias", bias, "Add a bias to each row");
  arguments.add("--activation", activation, "Applied once, to the whole sum").one_of(names_of(gemm::activations));
  arguments.flag("--residual", residual, "Add a matrix after the activation");
  arguments.flag("--gated", gated, "N counts gate and up together, and D = activation(gate) * up has N/2 columns");
  arguments.flag("--invariant", invariant, "A row's bits depend on nothing but that row, B and the architecture");
}

std::vector<microbench::SuiteCase> ProblemOptions::cases(std::uint64_t seed) const {
  std::vector<Shape> listed;
  if (m && n && k) {
    listed.push_back({*m, *n, *k});
  } else if (m || n || k) {
    throw BadInput("A shape needs all three of --m, --n and --k.");
  }
  if (!shapes.empty()) {
    const arrays::ShapeList list = arrays::read_shapes(shapes);
    std::ranges::copy(list.shapes, std::back_inserter(listed));
    for (const std::string& title : list.ignored_columns) {
      tell(fmt::format("the column {} of {} is ignored: only m, n and k are read, and flags set the rest.",
                       support::excerpt(title), shapes));
    }
  }

  gemm::Problem problem = operands.problem();
  problem.batches = batches;
  problem.alpha = alpha;
  problem.beta = beta;
  problem.fusion = {
      .bias = bias, .activation = named(gemm::activations, activation), .residual = residual, .gated = gated};
  problem.invariant = invariant;
  return microbench::gemm_cases(listed, suites, problem, seed);
}

void ChoiceOptions::add_to(Arguments& arguments, bool offers_all_pipelines) {
  const std::vector<gemm::Setting> settings = gemm::settings();
  const auto flag = [](const gemm::Setting& setting) { return std::string("--") + setting.name; };
  std::vector<std::string> pipelines = settings.front().words;
  pipelines.insert(pipelines.begin(), automatic);
  if (offers_all_pipelines) pipelines.emplace_back(all);
  arguments.add(flag(settings.front()), pipeline_, settings.front().help).one_of(pipelines);
  for (const gemm::Setting& setting : std::span(settings).subspan(1)) {
    Argument added = arguments.add(flag(setting), values_[setting.name], setting.help);
    setting.words.empty() ? added.value_name(setting.value_name) : added.one_of(setting.words);
  }
}

std::vector<gemm::Choice> ChoiceOptions::choices() const {
  auto values = values_;
  if (pipeline_ != automatic && !all_pipelines()) values[gemm::settings().front().name] = {pipeline_};
  return gemm::choices_from(values);
}

}  // namespace lw::cli
