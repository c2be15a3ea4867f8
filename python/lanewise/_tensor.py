"""A tensor as DLPack describes it, and whether the GEMM's kernels can use it where it lies."""

from typing import Any, NamedTuple

from ._core import batches_are_apart


class Tensor(NamedTuple):
    name: str
    array: Any
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.
    dtype: str  # As PTX names it; empty if the GEMM has no use for it.
    item_bytes: int
    gpu: int  # -1 for none.

    def pitch(self, contiguous_axis: int = -1) -> int | None:
        """Elements from one line to the next, if the last axis, or with -2 the one before, runs along whole lines."""
        other_axis = -3 - contiguous_axis
        length, lines = self.shape[contiguous_axis], self.shape[other_axis]
        if 0 in self.shape:
            return length
        # The stride of an axis of one element means nothing.
        pitch = self.strides[other_axis] if lines > 1 else length
        whole = length == 1 or self.strides[contiguous_axis] == 1
        return pitch if whole and pitch >= length and self.batch_stride >= 0 else None

    @property
    def batches(self) -> int:
        return self.shape[0] if len(self.shape) == 3 else 1

    @property
    def batch_stride(self) -> int:
        return self.strides[0] if self.batches > 1 else 0

    def is_writable_in_place(self) -> bool:
        """Whether its rows are whole, and its matrices follow one another or lie side by side."""
        pitch, (rows, cols) = self.pitch(), self.shape[-2:]
        return pitch is not None and batches_are_apart(self.batches, self.batch_stride, rows, cols, pitch)

    def span(self) -> range:
        """The addresses from its first byte to its last."""
        reaches = [(size - 1) * stride * self.item_bytes for size, stride in zip(self.shape, self.strides, strict=True)]
        below, above = sum(reach for reach in reaches if reach < 0), sum(reach for reach in reaches if reach > 0)
        return range(self.address + below, self.address + above + self.item_bytes)

    def may_overlap(self, other: "Tensor") -> bool:
        mine, theirs = self.span(), other.span()
        return mine.start < theirs.stop and theirs.start < mine.stop

    def is_same_view(self, other: "Tensor") -> bool:
        return (self.address, self.shape, self.strides) == (other.address, other.shape, other.strides)
