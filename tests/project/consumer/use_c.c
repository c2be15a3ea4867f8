#include <stdio.h>

#include <lanewise/gemm/c_api.h>

int main(void) {
  lw_gemm_problem problem;
  lw_gemm_plan* plan = NULL;
  lw_gemm_problem_init(&problem, sizeof problem);
  problem.m = problem.n = problem.k = 64;
  const lw_status status = lw_gemm_plan_create(&plan, 0, &problem, NULL);
  puts(status == LW_OK ? "planned" : lw_last_error());
  lw_gemm_plan_destroy(plan);
  return (int)status;
}
