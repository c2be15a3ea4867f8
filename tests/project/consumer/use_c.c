#include <stdio.h>

#include <lanewise/gemm/c_api.h>

int main(void) {
  lw_gemm_problem problem;
  lw_gemm_plan* plan = NULL;
  lw_gemm_problem_init(&problem, sizeof problem);
  problem.m = problem.n = problem.k = 64;
  const lw_status status = lw_gemm_plan_create(&plan, 0, &problem, NULL);
  if (status == LW_OK) {
    lw_gemm_info info = {.size = sizeof info};
    const lw_gemm_arguments no_pointers = {.size = sizeof no_pointers};
    if (lw_gemm_plan_info(plan, &info) != LW_OK || lw_gemm_supports(plan, &no_pointers) != LW_BAD_INPUT ||
        lw_gemm_run(plan, &no_pointers, NULL) != LW_BAD_INPUT) {
      return LW_FAILED;
    }
  }
  puts(status == LW_OK ? "planned" : lw_last_error());
  lw_gemm_plan_destroy(plan);
  return (int)status;
}
