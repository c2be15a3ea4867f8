#!/usr/bin/env python3
"""Breaks correct kernels in one place at a time, and counts how often `lanewise check` names the fault."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).resolve().parent

# Each line is: the text | what replaces it | the kinds that describe the fault | the operands that may be blamed.
# An index that is wrong may also leave its buffer, so "index" stands for lane-mapping or out-of-bounds.
MUTATIONS = {
    "gemm_direct": """
        A[(row + i % 2 * 8) * K | A[(row + i / 2 * 8) * K | lane-mapping | a
        A[(row + i % 2 * 8) * K | A[(row + i % 2 * 8) * (K / 2) | lane-mapping | a
        A[(row + i % 2 * 8) * K | A[(row + i % 2 * 8) * (K + 8) | index | a
        A[(row + i % 2 * 8) | A[(g + i % 2 * 8) | lane-mapping | a
        K + k + t * RUN | K + t * RUN | lane-mapping | a
        t * RUN + i / 2 * 4 * RUN | 2 * t * RUN + i / 2 * RUN | lane-mapping | a
        B[(col + g) * K | B[g * K | lane-mapping | b
        B[(col + g) * K | B[(col + (g ^ 1)) * K | lane-mapping | b
        K + k + (t + 4 * i) | K + (t + 4 * i) | lane-mapping | b
        (t + 4 * i) | (2 * t + i) | lane-mapping | b
        "r"(a[1]), "r"(a[2]) | "r"(a[2]), "r"(a[1]) | lane-mapping | a
        "r"(b[0]), "r"(b[1]) | "r"(b[1]), "r"(b[0]) | lane-mapping | b
        C[(row + i / 2 * 8) | C[(row + i % 2 * 8) | lane-mapping | c
        col + 2 * t + i % 2 | col + t + i % 2 * 4 | lane-mapping | c
        col + 2 * t + j % 2 | col + t + j % 2 * 4 | lane-mapping | d
        D[(row + j / 2 * 8) * N | D[(row + j / 2 * 8) * 2 * N | index | d
        = d.value[j] | = d.value[j ^ 1] | lane-mapping | d
        i < 4; ++i) d.value | i < 3; ++i) d.value | uninitialized | c d
        k < K; | k < K / 2; | wrong-result | d
        k < K; | k <= K; | out-of-bounds | a b
        asm volatile("mma | if (g < 7) asm volatile("mma | divergence | any
    """,
    "gemm_pipelined": """
        [id % 8 ^ r % 8] | [id % 8] | lane-mapping | a
        ^ lane % 8] | ^ lane % 4] | lane-mapping | a
        [top + lane % 16] | [lane % 16] | lane-mapping | a
        A + r * K + tile * 64 | A + r * K | lane-mapping | a
        A + r * K | A + r * 64 | lane-mapping | a
        B + (tile * 64 + id / 2) | B + (id / 2) | lane-mapping | b
        x2.trans | x2 | lane-mapping | b
        x4.shared | x4.trans.shared | lane-mapping | a
        [16 * k + lane % 16][half] | [16 * k + lane % 16][0] | lane-mapping | b
        [16 * k + lane % 16] | [8 * k + lane % 16] | lane-mapping | b
        [16 * k + lane % 16] | [32 * k + lane % 16] | index | b
        "r"(b_row) | "r"(b_row + 8) | misaligned | b
        r < 32; | r < 16; | uninitialized | a
        "n"(STAGES - 2) | "n"(STAGES - 1) | missing-wait | a b
        __syncthreads(); | ; | race | a b
        float d[4] = {}; | float d[4]; | uninitialized | d
        lane % 4 * 2 + i % 2 | lane % 4 + i % 2 * 4 | lane-mapping | d
        TEXT(TYPE.TYPE) | TEXT(OTHER.OTHER) | dtype-mismatch | a b
    """,
    "gemm_hopper": """
        a + k, 8 * SWIZZLE, MODE | a + k, 8 * SWIZZLE, MODE % 3 + 1 | index | a
        b + k, 8 * SWIZZLE, MODE | b + k, 8 * SWIZZLE, MODE % 3 + 1 | index | b
        a + k, 8 * SWIZZLE | a + k, 0 | lane-mapping | a
        load_box(a, A, tile * DEPTH | load_box(a, A, 0 | lane-mapping | a
        load_box(b, B, tile * DEPTH | load_box(b, B, 0 | lane-mapping | b
        sizeof a + sizeof b | sizeof a + 2 * sizeof b | divergence | any
        wait_for(full, tile % 2) | wait_for(full, 0) | missing-wait | a b
        %5, 1, 1, 1 | %5, 0, 1, 1 | wrong-result | d
        id % 4 * 2 + i % 2 | id % 4 + i % 2 * 4 | lane-mapping | d
        TEXT(TYPE.TYPE) | TEXT(OTHER.OTHER) | dtype-mismatch | a b
    """,
    "gemm_wmma": """
        A + row * K + k, K | A + row * K + k, K / 2 | lane-mapping | a
        A + row * K + k | A + row * K | lane-mapping | a
        B + k * N + col | B + col | lane-mapping | b
        B + k * N + col, N | B + k * N + col, 2 * N | index | b
        row_major> b | col_major> b | index | b
        fill_fragment(sum, SUM(0)); | ; | uninitialized | d
        sum.x[i] += c.x[i] | sum.x[i] += c.x[i ^ 1] | lane-mapping | c
        sum.x[i] += c.x[i] | sum.x[i] += SUM(0) | wrong-result | c
    """,
    "gemm_scalar": """
        a[y][k] | a[k][y] | lane-mapping | a
        b[k][x] | b[x][k] | lane-mapping | b
        A[row * K + k0 + x] | A[row * K + x] | lane-mapping | a
        B[(k0 + y) * N | B[(k0 + y) * (N - 1) | lane-mapping | b
        __syncthreads();  // filled | ; | race | a b
        __syncthreads();  // drained | ; | race | a b
        TYPE sum = 0; | TYPE sum; | uninitialized | d
        k < 16; | k < 15; | wrong-result | d
        + C[row * N + col] | + C[col] | lane-mapping | c
    """,
}


@dataclass
class Mutant:
    name: str
    source: str
    options: list[str]
    kinds: list[str]
    operands: list[str]


@dataclass
class Outcome:
    name: str
    changed: bool
    reported: bool
    right: bool
    first: str


def mutants() -> list[Mutant]:
    found = []
    for kernel, table in MUTATIONS.items():
        text = (KERNELS / f"{kernel}.cu").read_text()
        lines = text.splitlines()
        common = next(line[9:] for line in lines if line.startswith("// check:"))
        variants = [part for line in lines if line.startswith("// with:") for part in line[8:].split("|")]
        for row in table.strip().splitlines():
            old, new, kind, operands = (cell.strip() for cell in row.split(" | "))
            if text.count(old) != 1:
                raise ValueError(f"{kernel} must hold {old!r} once")
            kinds = ["lane-mapping", "out-of-bounds"] if kind == "index" else [kind]
            for number, variant in enumerate(variants):
                options = [*(common + variant).split(), "-DOTHER=" + ("f16" if "=bf16" in variant else "bf16")]
                name = f"{kernel}.{number}: {old} -> {new}"
                found.append(Mutant(name, text.replace(old, new), options, kinds, operands.split()))
    return found


def try_mutant(lanewise: Path, mutant: Mutant) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "mutant.cu"
        file.write_text(mutant.source)
        quick = [] if "uninitialized" in mutant.kinds else ["--quick"]
        command = [str(lanewise), "check", str(file), "--json", "-I", str(KERNELS), *quick, *mutant.options]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode > 1:
        return Outcome(mutant.name, True, False, False, process.stderr)
    result = json.loads(process.stdout)
    errors = [finding for finding in result["findings"] if finding["severity"] == "error"]
    first = errors[0] if errors else {"kind": "none", "operand": None}
    right = first["kind"] in mutant.kinds and (first["operand"] in mutant.operands or mutant.operands == ["any"])
    changed = result["wrong_values"] > 0 or not result["finished"]
    return Outcome(mutant.name, changed, bool(errors), right, f"{first['kind']} {first['operand']}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanewise", type=Path, default=Path("build/lanewise"))
    parser.add_argument("--sample", type=int, help="try only this many, chosen with a fixed seed")
    arguments = parser.parse_args()
    chosen = random.Random(1).sample(mutants(), arguments.sample) if arguments.sample else mutants()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda mutant: try_mutant(arguments.lanewise, mutant), chosen))
    for outcome in outcomes:
        if not outcome.right:
            print(f"{outcome.name}: got {outcome.first}{'' if outcome.changed else ' (same result)'}")
    changed = [outcome for outcome in outcomes if outcome.changed]
    reported = sum(outcome.reported for outcome in changed)
    right = sum(outcome.right for outcome in changed)
    latent = sum(outcome.reported for outcome in outcomes) - reported
    print(f"{len(changed)} of {len(outcomes)} mutants change the result or never end.")
    print(f"{reported} of those are reported, {right} with the right kind and operand. So are {latent} of the rest.")
    return 0 if changed and reported == len(changed) and right >= 0.9 * len(changed) else 1


if __name__ == "__main__":
    sys.exit(main())
