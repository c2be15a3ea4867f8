// f64 under each rounding. Which NaN comes out depends on the order that ptxas gives the operands.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DR=rn | -DR=rz | -DR=rm
// with: -DR=rp
#include "common.cuh"

OPS(
    OP(64, 64, "add." TEXT(R) ".f64 d, a, b; testp.notanumber.f64 p, d; @p mov.b64 d, -1")
    OP(64, 64, "mul." TEXT(R) ".f64 d, a, b; testp.notanumber.f64 p, d; @p mov.b64 d, -1")
    OP(64, 64, "fma." TEXT(R) ".f64 d, a, b, c; testp.notanumber.f64 p, d; @p mov.b64 d, -1")
    OP(64, 64, "div." TEXT(R) ".f64 d, a, b; testp.notanumber.f64 p, d; @p mov.b64 d, -1")
    OP(64, 64, "sqrt." TEXT(R) ".f64 d, a; testp.notanumber.f64 p, d; @p mov.b64 d, -1")
    OP(64, 64, "rcp." TEXT(R) ".f64 d, a; testp.notanumber.f64 p, d; @p mov.b64 d, -1")
    OP(64, 64, "min.f64 d, a, b; testp.notanumber.f64 p, d; @p mov.b64 d, -1")
)
