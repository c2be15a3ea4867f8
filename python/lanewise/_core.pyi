from typing import TypedDict

class _Layout(TypedDict):
    form: str
    type: str
    shape: tuple[int, int]
    places: tuple[int, int, int]  # How many lanes, registers and slots.
    # An int32 for each element.
    lane: bytes
    register: bytes
    slot: bytes
    matrix: bytes
    row: bytes
    col: bytes

class _TensorFields(TypedDict):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    item_bytes: int
    gpu: int

version: str

class BadInput(ValueError): ...  # noqa: N818
class Unavailable(RuntimeError): ...  # noqa: N818
class Problem: ...

class Plan:
    @property
    def workspace_bytes(self) -> int: ...
    def run(
        self, a: int, b: int, c: int, d: int, bias: int, workspace: int, stream: int, alpha: float, beta: float, /
    ) -> None: ...

def use_python_path(folders: list[str], /) -> None: ...
def forms(pattern: str, arch: str | None, /) -> list[str]: ...
def layout(form: str, operand: str, selector: int, /) -> _Layout: ...
def evaluate(
    form: str, arch: str | None, operands: dict[str, bytes], selector: int, registers: bool, /
) -> tuple[bytes, list[str]]:
    """The operands and the result are .npy files. The sentences name values that were out of range."""

def read_dlpack(capsule: object, /) -> _TensorFields: ...

CHUNK_BYTES: int
PACKED: int

def layout_name(a_by_rows: bool, b_by_rows: bool, /) -> str: ...
def input_types() -> list[str]: ...
def held_type(dtype: str, /) -> str: ...
def output_types() -> list[str]: ...
def batches_are_apart(batches: int, stride: int, rows: int, cols: int, ld: int, /) -> bool: ...
def usual_output(dtype: str, /) -> str: ...
def make_problem(
    sizes: tuple[int, ...],
    dtype: str,
    out: str,
    layout: str,
    lds: tuple[int, ...],
    strides: tuple[int, ...],
    alignment: int,
    alpha: float,
    beta: float,
    bias: bool,
    activation: str,
) -> Problem: ...
def make_plan(gpu: int, problem: Problem, /) -> Plan: ...
