// Each block scales its own eight values, and then those of any block whose launch it can cancel.
#include "ptx.cuh"
__global__ void steal(float2* X) {
  __shared__ uint4 response;
  __shared__ Wide answered;
  INIT(answered, 1);
  for (Word block = blockIdx.x, phase = 0, has_work = 1; has_work; phase ^= 1) {
    for (Wide* pair = (Wide*)X + 4 * block; pair != (Wide*)X + 4 * block + 4; ++pair)
      asm("mul.f32x2 %0, %0, %1;" : "+l"(*pair) : "l"(0x4040000040000000));
    EXPECT(answered, sizeof response);
    PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];", "r"(address(&response)), "r"(address(&answered)));
    if (WAITS) WAIT(answered, phase);
    asm volatile("{ .reg .b128 r; .reg .pred p; ld.shared.b128 r, [%2]; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, r; selp.b32 %0, 1, 0, p;"
                 "@p clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %1, r; }" : "=r"(has_work), "+r"(block) : "r"(address(&response)));
  }
}
