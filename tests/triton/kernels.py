#!/usr/bin/env python3
"""Compiles Triton kernels for each chip that Triton supports, and compares `sim run` with NumPy.

    pip install triton numpy
    tests/triton/kernels.py target/release/sim [PATTERN]

No GPU is needed. PATTERN picks cases by their names, such as `gfx942-product`.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

CHIPS = {"gfx90a": 64, "gfx942": 64, "gfx950": 64, "gfx1100": 32, "gfx1201": 32}
# Triton's name for each of the simulator's types.
TYPES = {"f16": "fp16", "bf16": "bf16", "f32": "fp32", "f64": "fp64", "i8": "i8", "i32": "i32"}
# What Triton's launcher says of aligned buffers below 2 GiB. It brings wide loads and buffer loads.
SMALL_AND_ALIGNED = [["tt.divisibility", 16], ["tt.pointer_range", 32]]


@triton.jit
def product(out, a, b, K: tl.constexpr, N: tl.constexpr, STEP: tl.constexpr):
    i, j, k = tl.program_id(0) * N + tl.arange(0, N), tl.arange(0, N), tl.arange(0, STEP)
    total = tl.zeros((N, N), out.dtype.element_ty)
    for first in range(0, K, STEP):
        left = tl.load(a + i[:, None] * K + first + k[None, :])
        right = tl.load(b + (first + k[:, None]) * N + j[None, :])
        total = tl.dot(left, right, total, out_dtype=out.dtype.element_ty)
    tl.store(out + i[:, None] * N + j[None, :], total)


@triton.jit
def softmax(out, a, N: tl.constexpr):
    j = tl.arange(0, 512)
    x = tl.load(a + tl.program_id(0) * N + j, mask=j < N, other=-float("inf"))
    e = tl.exp(x - tl.max(x, 0))
    tl.store(out + tl.program_id(0) * N + j, e / tl.sum(e, 0), mask=j < N)


@triton.jit
def attention(out, q, k, v, KEYS: tl.constexpr):
    i, d = tl.program_id(0) * 32 + tl.arange(0, 32), tl.arange(0, 32)
    queries = tl.load(q + i[:, None] * 32 + d[None, :])
    top, weight = tl.full((32,), -float("inf"), tl.float32), tl.zeros((32,), tl.float32)
    total = tl.zeros((32, 32), tl.float32)
    for first in range(0, KEYS, 32):
        block = (first + d[:, None]) * 32 + d[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + block)))
        new_top = tl.maximum(top, tl.max(scores, 1))
        e, decay = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        total = tl.dot(e.to(tl.float16), tl.load(v + block), total * decay[:, None])
        top, weight = new_top, weight * decay + tl.sum(e, 1)
    tl.store(out + i[:, None] * 32 + d[None, :], total / weight[:, None])


@triton.jit
def normalise(out, a):
    j = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(a + j).to(tl.float32)
    x -= tl.sum(x, 0) / 1024
    x *= tl.rsqrt(tl.sum(x * x, 0) / 1024)
    tl.store(out + j, x * tl.sigmoid(x))


@triton.jit
def rank(out, a):
    j = tl.program_id(0) * 256 + tl.arange(0, 256)
    x = tl.load(a + j)
    tl.store(out + j, tl.cumsum(tl.sort(x), 0) + tl.argmax(x, 0))


@triton.jit
def count(out, a):
    x = tl.load(a + tl.program_id(0) * 256 + tl.arange(0, 256))
    tl.atomic_add(out + tl.arange(0, 64), tl.histogram(x, 64).to(out.dtype.element_ty))


def cases(chip):
    """Each has a name, a kernel, its buffers with the expected one first, constants and a tolerance."""
    random = np.random.default_rng(1)
    a, b = random.integers(-8, 9, (128, 96)), random.integers(-8, 9, (96, 64))
    factors = ["f16", "bf16", "i8", "f32"] + ["f64"] * (CHIPS[chip] == 64)
    factors += ["f8e4m3", "f8e5m2"] * (chip in ["gfx942", "gfx950", "gfx1201"])
    for factor, n in [(factor, 32) for factor in factors] + [("f16", 16), ("f16", 64)]:
        left, right = a[: 2 * n], b[:, :n]
        result = {"i8": "i32", "f64": "f64"}.get(factor, "f32")
        buffers = [(result, left @ right), (factor, left), (factor, right)]
        yield f"product-{factor}-{n}", product, buffers, [96, n, 32], 0

    x = random.normal(size=(2, 400))
    yield "softmax", softmax, [("f32", np.exp(x) / np.exp(x).sum(1)[:, None]), ("f32", x)], [400], 1e-7

    q, k, v = (random.integers(-8, 9, (rows, 32)) / 8 for rows in [64, 96, 96])
    e = np.exp2(q @ k.T)
    buffers = [("f32", e @ v / e.sum(1)[:, None]), ("f16", q), ("f16", k), ("f16", v)]
    yield "attention", attention, buffers, [96], 1e-3

    x = random.integers(-99, 99, (2, 1024))
    y = (x - x.mean(1)[:, None]) / x.std(1)[:, None]
    yield "normalise", normalise, [("bf16", y / (1 + np.exp(-y))), ("bf16", x)], [], 1 / 128

    x = random.integers(0, 64, (2, 256))
    yield "rank", rank, [("i32", np.sort(x).cumsum(1) + x.argmax(1)[:, None]), ("i32", x)], [], 0
    for result in ["f16", "f32"]:
        yield f"count-{result}", count, [(result, np.bincount(x.ravel(), minlength=64)), ("i32", x)], [], 0


def compiled(chip, kernel, buffers, constants):
    small = ["fp8e4b8", "fp8e5b16"] if chip == "gfx942" else ["fp8e4nv", "fp8e5"]
    names = TYPES | dict(zip(["f8e4m3", "f8e5m2"], small))
    types = ["*" + names[element] for element, _ in buffers] + ["constexpr"] * len(constants)
    values = dict(zip(kernel.arg_names[len(buffers) :], constants))
    hints = {(index,): SMALL_AND_ALIGNED for index in range(len(buffers))}
    source = ASTSource(kernel, dict(zip(kernel.arg_names, types)), values, hints)
    return triton.compile(source, target=GPUTarget("hip", chip, CHIPS[chip]))


def complaint(sim, folder, chip, kernel, buffers, constants, tolerance):
    code = compiled(chip, kernel, buffers, constants)
    (folder / "k.hsaco").write_bytes(code.asm["hsaco"])
    (result, expected), *inputs = buffers
    listed = [f"{ty}:{x.size}=" + ",".join(map(str, x.ravel().tolist())) for ty, x in inputs]
    # Triton adds two pointers of its own.
    arguments = [f"{result}:{expected.size}", *listed, "null", "null"]
    group = code.metadata.num_warps * CHIPS[chip]
    command = [sim, "run", folder / "k.hsaco", "--json", "--sanitize", f"--grid={2 * group}", f"--group={group}"]
    command += [f"--local-bytes={code.metadata.shared}", *(f"--arg={each}" for each in arguments)]
    run = subprocess.run(command, capture_output=True, text=True)
    report = json.loads(run.stdout or "{}")
    if run.returncode != 0:
        return report.get("fault") or run.stderr or run.stdout
    found = np.array(report["buffers"][0]["values"], dtype=float)
    error = np.abs(found - expected.ravel()).max()
    return None if error <= tolerance else f"off by {error}"


def main(sim, pattern=""):
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        for chip in CHIPS:
            for name, *case in cases(chip):
                if re.search(pattern, f"{chip}-{name}"):
                    outcomes.append(complaint(sim, Path(folder), chip, *case))
                    if outcomes[-1]:
                        print(f"{chip}-{name}: {outcomes[-1]}", flush=True)
    print(f"{outcomes.count(None)} of {len(outcomes)} agree")
    return any(outcomes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
