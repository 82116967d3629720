#!/usr/bin/env python3
"""Computes each program's results without the simulator, for the `expect` of its launch file."""

import hashlib
import math
import struct
import zlib

WORD = 0xFFFFFFFF


def single(x):
    return struct.unpack("<f", struct.pack("<f", x))[0]


def collatz():
    def steps(x):
        return 0 if x == 1 else 1 + steps(3 * x + 1 if x % 2 else x // 2)

    return [steps(i + 1) if steps(i + 1) <= 100 else WORD for i in range(256)]


def saxpy():
    return [2.5 * i + 100 if i < 90 else 100.0 for i in range(100)]


def reduction():
    return [sum(range(128 * group, 128 * (group + 1))) for group in range(4)]


def histogram():
    return [sum(i * i % 13 == slot for i in range(1000)) for slot in range(13)]


def mandelbrot():
    def escape(cx, cy):
        x = y = 0.0
        for n in range(48):
            xx, yy = single(x * x), single(y * y)
            if single(xx + yy) > 4:
                return n
            x, y = single(single(xx - yy) + cx), single(single(2 * x * y) + cy)
        return 0

    return [escape(col / 64 - 2.25, row / 64 - 1.25) for row in range(160) for col in range(192)]


def irreducible():
    def run(i):
        x = i
        for trip in range(i % 4 + 1):
            if trip > 0 or i % 2 == 0:
                x += x % 128
            x ^= x // 8 % 128
        return x

    return [run(i) for i in range(100)]


def two_squares():
    def search(n):
        pairs = ((a, b) for a in range(n + 1) for b in range(a + 1) if a * a + b * b == n)
        return next((100 * a + b for a, b in pairs), WORD)

    return [search(n) for n in range(200)]


def crc():
    return [zlib.crc32(struct.pack("<I", i)) for i in range(100)]


def digits():
    return [int("".join(sorted(str(i * 7919), reverse=True))) for i in range(100)]


def nest(depth):
    """Level n stores n + 1 if the low n + 1 bits of the work-item's number are all set."""
    return [n + 1 if ~i % (2 << n) == 0 else 0 for i in range(64) for n in range(depth)]


def cf_alu_bug():
    return nest(4)


def stack_overflow():
    return nest(6)


def cayman_loop_bug():
    return [sum(math.isqrt(k) for k in range(i % 16)) for i in range(64)]


def sort():
    return sorted((i * 2654435761 & WORD) % 1000 for i in range(256))


def stencil():
    heat = [[float(16 * row + col) for col in range(16)] for row in range(16)]
    at = lambda row, col: heat[min(max(row, 0), 15)][min(max(col, 0), 15)]
    for _ in range(10):
        heat = [
            [(at(r, c - 1) + at(r, c + 1) + at(r - 1, c) + at(r + 1, c)) / 4 for c in range(16)]
            for r in range(16)
        ]
    return heat[0]


if __name__ == "__main__":
    whole = [collatz, saxpy, reduction, histogram, mandelbrot, irreducible, two_squares, crc]
    whole += [digits, cf_alu_bug, stack_overflow, cayman_loop_bug, sort]
    for program in whole:
        values = program()
        data = struct.pack(f"<{len(values)}{'f' if isinstance(values[0], float) else 'I'}", *values)
        print(f"{program.__name__}: {values[:16]} sha256 {hashlib.sha256(data).hexdigest()[:16]}")
    print("stencil:", [round(value, 5) for value in stencil()])
