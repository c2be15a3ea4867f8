"""Trains a small MLP through lanewise.gemm under torch.compile, and checks its gradients against PyTorch's."""

import sys
from typing import Any

import lanewise
import torch  # type: ignore[import-not-found]


def main(device: str = "cuda") -> int:
    torch.manual_seed(1)
    up, down = torch.nn.Linear(64, 256, device=device), torch.nn.Linear(256, 64, device=device)
    parameters = [*up.parameters(), *down.parameters()]
    x = torch.randn(8, 32, 64, device=device)
    target = x.roll(1, -1).sin()

    @torch.compile(fullgraph=True)  # type: ignore[untyped-decorator]
    def loss_of(x: Any) -> Any:
        hidden = lanewise.gemm(x, up.weight.T, bias=up.bias, activation="gelu")
        y = lanewise.gemm(hidden, down.weight.T, x, bias=down.bias)  # x again, as the residual.
        return torch.nn.functional.mse_loss(y, target)

    optimizer = torch.optim.Adam(parameters, lr=0.01)
    losses, worst = [], 0.0
    for _ in range(40):
        optimizer.zero_grad()
        loss = loss_of(x)
        loss.backward()
        plain_loss = torch.nn.functional.mse_loss(x + down(torch.nn.functional.gelu(up(x))), target)
        for parameter, expected in zip(parameters, torch.autograd.grad(plain_loss, parameters), strict=True):
            worst = max(worst, float((parameter.grad - expected).norm() / expected.norm()))
        optimizer.step()
        losses.append(loss.item())

    print(f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f}.")
    print(f"The gradients' worst relative difference from PyTorch's was {worst:.1e}.")
    return int(not (worst < 1e-3 and losses[-1] < losses[0] / 10))


if __name__ == "__main__":
    sys.exit(main())
