version: str

class BadInput(ValueError): ...  # noqa: N818
class Unavailable(RuntimeError): ...  # noqa: N818
class Problem: ...

class Plan:
    @property
    def workspace_bytes(self) -> int: ...
    def run(self, a: int, b: int, c: int, d: int, bias: int, workspace: int, stream: int, /) -> None: ...

def use_python_path(folders: list[str], /) -> None: ...
def forms(pattern: str, arch: str | None, /) -> list[str]: ...
def layout(form: str, operand: str, selector: int, /) -> tuple[str, str, tuple[int, int], tuple[int, int, int], bytes]:
    """The spelling, type, rows and columns, and lanes, registers and slots; then six int32 for each element."""

def evaluate(form: str, arch: str, operands: dict[str, bytes], selector: int, registers: bool, /) -> bytes:
    """The operands and the result are .npy files."""

def read_dlpack(capsule: object, /) -> tuple[int, tuple[int, ...], tuple[int, ...], str, int, int]:
    """The fields of a `Tensor` after its name and array."""

CHUNK_BYTES: int
PACKED: int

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
    /,
) -> Problem: ...
def make_plan(gpu: int, problem: Problem, /) -> Plan: ...
