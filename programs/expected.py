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


def tile(x, y):
    """A texel of tiles.png: blue and sand squares of 16, with dark joints."""
    if x % 16 == 0 or y % 16 == 0:
        return [40, 36, 32, 255]
    return [40, 96, 168, 255] if (x // 16 + y // 16) % 2 else [232, 208, 160, 255]


def tiles(left, top, side=128):
    """The quad of pixels at this corner, by trilinear filtering as OpenGL defines it."""

    def place(x, y):
        far = 1 - (y + 0.5) / side
        return [factor * (1 + 12 * far**3) for factor in ((x + 0.5) / side - 0.5, far)]

    def texel(level, x, y):
        texels = [tile((x << level) + i, (y << level) + j) for i in range(1 << level) for j in range(1 << level)]
        return [sum(channel) / len(texels) / 255 for channel in zip(*texels)]

    def mix(a, b, share):
        return [first + (second - first) * share for first, second in zip(a, b)]

    def bilinear(level, at):
        (x, right), (y, down) = (divmod(part * (32 >> level) - 0.5, 1) for part in at)
        rows = [mix(texel(level, int(x), row), texel(level, int(x) + 1, row), right) for row in (int(y), int(y) + 1)]
        return mix(*rows, down)

    def pixel(x, y):
        if math.dist((x + 0.5, y + 0.5), (side / 2, side / 2)) >= side / 2:
            return [math.nan] * 4
        step = max(math.dist(place(left, top), place(*other)) for other in ((left + 1, top), (left, top + 1)))
        level, share = divmod(max(math.log2(32 * step), 0), 1)
        return mix(bilinear(int(level), place(x, y)), bilinear(int(level) + 1, place(x, y)), share)

    return [round(value, 3) for y in (top, top + 1) for x in (left, left + 1) for value in pixel(x, y)]


if __name__ == "__main__":
    whole = [collatz, saxpy, reduction, histogram, mandelbrot, irreducible, two_squares, crc]
    whole += [digits, cf_alu_bug, stack_overflow, cayman_loop_bug, sort]
    for program in whole:
        values = program()
        data = struct.pack(f"<{len(values)}{'f' if isinstance(values[0], float) else 'I'}", *values)
        print(f"{program.__name__}: {values[:16]} sha256 {hashlib.sha256(data).hexdigest()[:16]}")
    print("stencil:", [round(value, 5) for value in stencil()])
    for left, top in (18, 18), (84, 30), (62, 100):
        print(f"tiles, from element {16 * (top // 2 * 64 + left // 2)}:", tiles(left, top))
