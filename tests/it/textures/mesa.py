"""Draws with Mesa's software renderer and with `sim`, and compares the pictures.

    mesa.py SIM OPTIONS...

Each case is a GLSL expression, and the same as an intrinsic. Both get the same random texels.
"""
import ctypes as c
import os
import subprocess
import sys

import numpy as np

SIDE = 32
PLANE, VOLUME, LAYERS, CUBE = 0x0DE1, 0x806F, 0x8C1A, 0x8513
MAG, MIN, WRAP, COMPARE_MODE, COMPARE = 0x2800, 0x2801, (0x2802, 0x2803, 0x8072), 0x884C, 0x884D
RGBA, DEPTH, FLOAT = 0x1908, 0x1902, 0x1406
FILTERS = {"nearest": 0x2600, "linear": 0x2601}
WRAPS = {"repeat": 0x2901, "mirror": 0x8370, "edge": 0x812F, "border": 0x812D, "mirror-once": 0x8743}
COMPARES = {"less": 0x201, "gequal": 0x206}

# Without these, llvmpipe cuts corners that OpenGL allows.
os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", GALLIVM_PERF="no_rho_approx,no_aos_sampling", LP_NUM_THREADS="0")
egl = c.CDLL("libEGL.so.1")
egl.eglGetProcAddress.restype = c.c_void_p


def call(name, *arguments, result=c.c_uint):
    return c.CFUNCTYPE(result)(egl.eglGetProcAddress(name.encode()))(*arguments)


def new_object(kind):
    name = c.c_uint()
    call(f"glGen{kind}s", 1, c.byref(name))
    return name


def start():
    surfaceless, opengl, core_4_5 = 0x31DD, 0x30A2, (c.c_int * 7)(0x3098, 4, 0x30FB, 5, 0x30FD, 1, 0x3038)
    display = c.c_void_p(call("eglGetPlatformDisplay", surfaceless, None, None, result=c.c_void_p))
    assert call("eglInitialize", display, None, None) and call("eglBindAPI", opengl)
    context = c.c_void_p(call("eglCreateContext", display, None, None, core_4_5, result=c.c_void_p))
    assert call("eglMakeCurrent", display, None, None, context)
    target = new_object("Texture")
    call("glBindTexture", PLANE, target)
    call("glTexStorage2D", PLANE, 1, 0x8814, SIDE, SIDE)
    call("glBindFramebuffer", 0x8D40, new_object("Framebuffer"))
    call("glFramebufferTexture", 0x8D40, 0x8CE0, target, 0)
    call("glBindVertexArray", new_object("VertexArray"))
    call("glViewport", 0, 0, SIDE, SIDE)
    call("glEnable", 0x884F)  # Seamless cubes.


def upload(target, levels, sampler):
    call("glBindTexture", target, new_object("Texture"))
    stored, given = (0x8CAC, DEPTH) if "compare" in sampler else (0x8814, RGBA)
    for level, texels in enumerate(levels):
        depth, height, width, _ = texels.shape
        if target in (VOLUME, LAYERS):
            call("glTexImage3D", target, level, stored, width, height, depth, 0, given, FLOAT, texels.ctypes)
            continue
        for face, plane in enumerate(texels, CUBE + 2 if target == CUBE else PLANE):
            call("glTexImage2D", face, level, stored, width, height, 0, given, FLOAT, plane.ctypes)
    within = FILTERS[sampler["filter"]]
    settings = {MAG: within, MIN: within + 0x100 + 2 * (sampler["mip"] == "linear")}
    settings.update(dict.fromkeys(WRAP, WRAPS[sampler["wrap"]]))
    if "compare" in sampler:
        settings.update({COMPARE_MODE: 0x884E, COMPARE: COMPARES[sampler["compare"]]})
    for name, value in settings.items():
        call("glTexParameteri", target, name, value)


def by_mesa(kind, expression):
    corners = "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }"
    pixels = f"""uniform sampler{kind} image; out vec4 colour;
        void main() {{
            float u = gl_FragCoord.x / {SIDE}, v = gl_FragCoord.y / {SIDE};
            float s = u * 3.1 - 1.03, t = v * 2.3 - 0.61, r = (u - v) * 1.7, l = u * v * 4.3, w = s * l;
            colour = vec4({expression});
        }}"""
    program = call("glCreateProgram")
    for stage, text in (0x8B31, corners), (0x8B30, pixels):
        shader = call("glCreateShader", stage)
        call("glShaderSource", shader, 1, c.byref(c.c_char_p(f"#version 450\n{text}".encode())), None)
        call("glCompileShader", shader)
        call("glAttachShader", program, shader)
    call("glLinkProgram", program)
    call("glUseProgram", program)
    call("glDrawArrays", 4, 0, 3)
    picture = np.zeros((SIDE, SIDE, 4), np.float32)
    call("glReadPixels", 0, 0, SIDE, SIDE, RGBA, FLOAT, picture.ctypes)
    assert call("glGetError") == 0
    return picture


def by_sim(intrinsic, arguments, image, sampler):
    def single(number):
        return hex(np.float64(np.float32(number)).view(np.uint64))

    lines = [
        f"%s0 = fmul float %u, {single(3.1)}\n%s = fsub float %s0, {single(1.03)}",
        f"%t0 = fmul float %v, {single(2.3)}\n%t = fsub float %t0, {single(0.61)}",
        f"%r0 = fsub float %u, %v\n%r = fmul float %r0, {single(1.7)}",
        f"%l0 = fmul float %u, %v\n%l = fmul float %l0, {single(4.3)}\n%w = fmul float %s, %l",
    ]
    if intrinsic.endswith("cube"):
        for part in "sc", "tc", "ma", "id":
            lines.append(f"%{part} = call float @llvm.amdgcn.cube{part}(float %s, float %t, float %r)")
        lines.append("%major = call float @llvm.fabs.f32(float %ma)")
        lines += [f"%{a}1 = fdiv float %{a}c, %major\n%face_{a} = fadd float %{a}1, 1.5" for a in "st"]
    typed = ", ".join(word if " " in word else f"float {word}" for word in arguments.split(", "))
    lines.append(
        f"%colour = call <4 x float> @llvm.amdgcn.image.{intrinsic}"
        f"({typed}, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)"
    )
    lines += [f"%c{n} = extractelement <4 x float> %colour, i32 {n}" for n in range(4)]
    lines.append("call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 1, i1 1)")
    with open("shader.ll", "w") as file:
        file.write("define amdgpu_ps void @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u, float %v) {\n")
        file.write("\n".join(lines) + "\nret void\n}\n")
    words = ",".join(value if key in ("filter", "wrap") else f"{key}={value}" for key, value in sampler.items())
    options = ["--pixels", f"{SIDE},{SIDE}", "--image", f"0={image}", "--sampler", f"0={words}"]
    command = [sys.argv[1], "run", "shader.ll", *sys.argv[2:], *options, "--save", "pixel0=out.npy"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return np.load("out.npy").reshape(SIDE, SIDE, 4)


def compare(kind, expression, intrinsic, arguments, **sampler):
    sampler = {"filter": "linear", "mip": "linear", "wrap": "repeat", **sampler}
    target, shape, depth = {"2D": (PLANE, "2d", 1), "3D": (VOLUME, "3d", 16), "2DArray": (LAYERS, "2darray", 3), "Cube": (CUBE, "cube", 6)}[
        kind.removesuffix("Shadow")
    ]
    channels = 1 if "compare" in sampler else 4
    sizes = [(side if target == VOLUME else depth, side, side, channels) for side in (16, 8, 4, 2, 1)]
    levels = [random.random(size, np.float32) for size in sizes]
    np.concatenate([level.ravel() for level in levels]).tofile("texels.raw")
    upload(target, levels, sampler)
    image = f"texels.raw,size=16x16x{depth},shape={shape},mips,format={'32_' * channels}float"
    if channels == 1:
        image += ",swizzle=xxxx"
    error = abs(by_sim(f"{intrinsic}.{shape}", arguments, image, sampler) - by_mesa(kind, expression))
    if sampler["mip"] == "nearest":
        # Halfway between two levels, precision decides.
        centres = (np.arange(SIDE) + 0.5) / SIDE
        error = error[abs(np.outer(centres, centres) * 4.3 % 1 - 0.5) > 1 / 512]
    error = error.max()
    # Half a 256th for each axis and for the level. llvmpipe's logarithm is a line between powers of two.
    bound = 0.05 if "Lod" not in expression and "Gather" not in expression else 4 / 512
    print(f"{'ok' if error <= bound else 'WRONG'} {error:.5f} {kind} {expression} {sampler}")
    return error <= bound


random = np.random.default_rng(1)
start()
at_level = "2D", "textureLod(image, vec2(s, t), l)", "sample.l", "i32 15, %s, %t, %l"
cube = "Cube", "textureLod(image, vec3(s, t, r), l)", "sample.l", "i32 15, %face_s, %face_t, %id, %l"
shadow = "2DShadow", "textureLod(image, vec3(s, t, v), l)", "sample.c.l", "i32 15, %v, %s, %t, %l"
results = [compare(*at_level, wrap=wrap) for wrap in WRAPS]
results += [compare(*at_level, filter=within, mip=mip) for within in FILTERS for mip in FILTERS]
results += [compare(*cube, filter=within) for within in FILTERS]
results += [compare(*shadow, compare=function) for function in COMPARES]
results += [
    compare("2D", "textureLodOffset(image, vec2(s, t), l, ivec2(3, -2))", "sample.l.o", "i32 15, i32 15875, %s, %t, %l"),
    compare("3D", "textureLod(image, vec3(s, t, r), l)", "sample.l", "i32 15, %s, %t, %r, %l"),
    compare("2DArray", "textureLod(image, vec3(s, t, w), l)", "sample.l", "i32 15, %s, %t, %w, %l"),
    compare("2D", "texture(image, vec2(w, t))", "sample", "i32 15, %w, %t"),
    compare("2D", "texture(image, vec2(s, t), 1.5)", "sample.b", "i32 15, 1.5, %s, %t"),
    compare("2D", "textureGrad(image, vec2(s, t), vec2(u, 0), vec2(v))", "sample.d", "i32 15, %u, 0.0, %v, %v, %s, %t"),
    compare("2D", "textureGather(image, vec2(s, t), 1)", "gather4.lz", "i32 2, %s, %t"),
    compare("2DShadow", "textureGather(image, vec2(s, t), v)", "gather4.c.lz", "i32 1, %v, %s, %t", compare="less"),
]
sys.exit(not all(results))
