"""Tests a Triton kernel with no GPU: pip install triton pytest, then pytest examples/triton."""

import lanewise
import numpy as np
import pytest

pytest.importorskip("triton")
from matmul import matmul


@pytest.fixture(autouse=True)
def h100():
    with lanewise.emulate("sm_90", every_config=True):
        yield


def operands(m, n, k):
    random = np.random.default_rng(1)
    return random.normal(size=(m, k)).astype(np.float16), random.normal(size=(k, n)).astype(np.float16)


def test_ragged_product():
    a, b = operands(70, 48, 80)
    d = np.empty((70, 48), np.float32)
    matmul(a, b, d)
    np.testing.assert_allclose(d, a.astype(float) @ b.astype(float), atol=1e-4)


def test_an_output_that_is_too_small_is_a_fault():
    with pytest.raises(lanewise.KernelFault, match=r"matmul\.py:\d+: error: out-of-bounds \(operand d\)"):
        matmul(*operands(70, 48, 80), np.empty((64, 48), np.float32))
