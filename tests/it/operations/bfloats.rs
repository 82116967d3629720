//! Bfloats are rounded once, and keep their denormals whatever the mode of singles.

use super::Kernel;

const FLUSHES_SINGLES: &str = r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#;

/// `operation` has the bfloats `%a`, `%b` and `%c`, and the integer `%in0`.
fn check(operation: &str, cases: &[([u64; 3], u64)]) {
    for attributes in ["", FLUSHES_SINGLES] {
        let mut kernel = Kernel { attributes, ..Kernel::default() };
        for (index, name) in ["a", "b", "c"].into_iter().enumerate() {
            let bits = kernel.value(&format!("trunc i64 %in{index} to i16"));
            kernel.body += &format!("  %{name} = bitcast i16 {bits} to bfloat\n");
        }
        let result = kernel.value(operation);
        let bits = kernel.value(&format!("bitcast bfloat {result} to i16"));
        kernel.store(&bits, 16);
        let (inputs, expected): (Vec<_>, Vec<_>) =
            cases.iter().map(|&(inputs, result)| (inputs, vec![result])).unzip();
        kernel.check("gfx1031", &inputs, &expected);
    }
}

#[test]
fn a_multiply_add_rounds_once() {
    // 1.5 * (1 + 2^-7) lies halfway between 0x3fc1 and 0x3fc2, so the least addend decides.
    let cases = [(0x9e3d, 0x3fc1), (0x8001, 0x3fc1), (0, 0x3fc2), (0x0001, 0x3fc2)];
    check(
        "call bfloat @llvm.fma.bf16(bfloat %a, bfloat %b, bfloat %c)",
        &cases.map(|(addend, result)| ([0x3fc0, 0x3f81, addend], result)),
    );
}

#[test]
fn denormals_are_kept() {
    check("fadd bfloat %a, %b", &[([1, 1, 0], 2), ([0x7f, 1, 0], 0x80), ([1, 0x8003, 0], 0x8002)]);
    // Half of three units and half of five are both ties.
    check("fmul bfloat %a, %b", &[([3, 0x3f00, 0], 2), ([5, 0x3f00, 0], 2)]);
}

#[test]
fn a_long_integer_is_rounded_once() {
    let tie = (1 << 62) + (1 << 54);
    check("uitofp i64 %in0 to bfloat", &[([tie, 0, 0], 0x5e80), ([tie + 1, 0, 0], 0x5e81)]);
}
