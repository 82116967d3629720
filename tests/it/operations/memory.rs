//! Random accesses of every size and alignment to a private array, against a Rust array.

use std::fmt::Write;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::{Kernel, cases, chips};

const LANES: usize = 16;
const BYTES: usize = 48;
const TYPES: [(&str, usize); 8] = [
    ("i8", 1),
    ("i16", 2),
    ("<2 x i8>", 2),
    ("i24", 3),
    ("float", 4),
    ("<3 x i16>", 6),
    ("<8 x i8>", 8),
    ("i64", 8),
];

struct Generator {
    rng: Rng,
    kernel: Kernel,
    inputs: Vec<[u64; 3]>,
    /// Whether addresses and lengths may differ between lanes, which keeps the array in memory.
    is_indexed: bool,
}

impl Generator {
    /// A multiple of `unit` up to `most`, as an i64 and in each lane.
    fn number(&mut self, unit: usize, most: usize) -> (String, Vec<usize>) {
        if !(self.is_indexed && self.rng.random()) {
            let number = self.rng.random_range(0..=most / unit) * unit;
            return (number.to_string(), vec![number; LANES]);
        }
        let (shift, count) = (self.rng.random_range(32..56), most / unit + 1);
        let bits = self.kernel.value(&format!("lshr i64 %in2, {shift}"));
        let units = self.kernel.value(&format!("urem i64 {bits}, {count}"));
        let lanes =
            self.inputs.iter().map(|input| (input[2] >> shift) as usize % count * unit).collect();
        (self.kernel.value(&format!("mul i64 {units}, {unit}")), lanes)
    }

    /// A pointer to `bytes` bytes of the array, and its offset in each lane.
    fn pointer(&mut self, align: usize, bytes: usize) -> (String, Vec<usize>) {
        let (offset, lanes) = self.number(align, BYTES - bytes);
        (
            self.kernel.value(&format!("getelementptr i8, ptr addrspace(5) %array, i64 {offset}")),
            lanes,
        )
    }

    fn effect(&mut self, instruction: &str) {
        writeln!(self.kernel.body, "  {instruction}").unwrap();
    }

    fn step(&mut self, arrays: &mut [[u8; BYTES]], expected: &mut [Vec<u64>]) {
        let (&(ty, bytes), align) =
            (TYPES.choose(&mut self.rng).unwrap(), 1 << self.rng.random_range(0..4));
        let (bits, kind) = (8 * bytes as u32, self.rng.random_range(0..5));
        let (pointer, at) = self.pointer(align, if kind == 0 { 16 } else { bytes });
        let pointer = format!("ptr addrspace(5) {pointer}");
        if kind == 0 {
            let ((source, from), (length, lengths)) = (self.pointer(1, 16), self.number(1, 16));
            self.effect(&format!("call void @llvm.memmove.p5.p5.i64({pointer}, ptr addrspace(5) {source}, i64 {length}, i1 false)"));
            (0..LANES).for_each(|i| arrays[i].copy_within(from[i]..from[i] + lengths[i], at[i]));
        } else if kind < 3 {
            let input = self.rng.random_range(0..2);
            let value = self.kernel.resize(&format!("%in{input}"), 64, bits, "zext");
            let value = self.kernel.value(&format!("bitcast i{bits} {value} to {ty}"));
            self.effect(&format!("store {ty} {value}, {pointer}, align {align}"));
            (0..LANES).for_each(|i| {
                arrays[i][at[i]..][..bytes]
                    .copy_from_slice(&self.inputs[i][input].to_le_bytes()[..bytes])
            });
        } else {
            let value = self.kernel.value(&format!("load {ty}, {pointer}, align {align}"));
            let value = self.kernel.value(&format!("bitcast {ty} {value} to i{bits}"));
            self.kernel.store(&value, bits);
            let read = |i: usize| {
                arrays[i][at[i]..][..bytes]
                    .iter()
                    .rfold(0, |high, &byte| high << 8 | u64::from(byte))
            };
            (0..LANES).for_each(|i| expected[i].push(read(i)));
        }
    }
}

#[test]
fn random_accesses_agree_with_rust() {
    for (seed, chip) in (0..cases()).zip(chips().into_iter().cycle()) {
        let mut rng = Rng::seed_from_u64(seed);
        let inputs: Vec<[u64; 3]> = (0..LANES).map(|_| rng.random()).collect();
        let mut generator =
            Generator { rng, kernel: Kernel::default(), inputs, is_indexed: seed % 2 == 0 };
        generator.effect(&format!("%array = alloca [{BYTES} x i8], align 8, addrspace(5)"));
        generator.effect(&format!("call void @llvm.memset.p5.i32(ptr addrspace(5) align 8 %array, i8 90, i32 {BYTES}, i1 false)"));
        let (mut arrays, mut expected) = ([[90; BYTES]; LANES], vec![Vec::new(); LANES]);
        while expected[0].len() < 6 {
            generator.step(&mut arrays, &mut expected);
        }
        generator.kernel.check(chip, &generator.inputs, &expected);
    }
}
