//! Random loops of loads and stores that may overlap, against a Rust array. They are what unrolling,
//! sharing addresses, merging and scheduling work on.

use std::fmt::Write;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::{Kernel, cases, chips, has_atomics};

const LANES: usize = 64;
/// The i64 values that a lane's memory holds. In global memory it is where its results will go.
const CELLS: usize = 40;

/// An access to element `first + factor * (counter - start)` of the lane's memory.
struct Access {
    bytes: usize,
    first: i32,
    factor: i32,
    is_store: bool,
}

struct Loop {
    space: u32,
    start: i32,
    step: i32,
    /// The trips of every lane, or none if they are taken from its input.
    trips: Option<i32>,
    test: &'static str,
    accesses: Vec<Access>,
}

impl Loop {
    fn random(rng: &mut Rng, has_local_memory: bool) -> Self {
        let step = *[1, 1, 2, -1].choose(rng).unwrap();
        let usual = *[1, 4, 4, 4, 8].choose(rng).unwrap();
        let access = |rng: &mut Rng| Access {
            bytes: if rng.random_ratio(1, 6) { 1 << rng.random_range(0..4) } else { usual },
            first: rng.random_range(12..17),
            factor: *[1, 1, 1, 0].choose(rng).unwrap(),
            is_store: rng.random_ratio(1, 3),
        };
        Self {
            space: if has_local_memory && rng.random() { 3 } else { 1 },
            // Looking ahead from the last of these overflows.
            start: *[0, -5, if step > 0 { i32::MAX - 12 * step } else { i32::MIN + 12 }]
                .choose(rng)
                .unwrap(),
            step,
            trips: rng.random::<bool>().then(|| rng.random_range(1..=12)),
            test: ["ne", if step > 0 { "slt" } else { "sgt" }].choose(rng).unwrap(),
            accesses: (0..rng.random_range(1..7)).map(|_| access(rng)).collect(),
        }
    }

    fn kernel(&self) -> Kernel {
        let Self { space, start, step, test, .. } = *self;
        let globals = "@cells = addrspace(3) global [2560 x i64] undef";
        let mut kernel = Kernel { globals, ..Kernel::default() };
        let pointer = format!("ptr addrspace({space})");
        let base = if space == 3 { "@cells" } else { "%out" };
        let own =
            kernel.value(&format!("getelementptr [{CELLS} x i64], {pointer} {base}, i32 %id"));
        let mut cells = Vec::new();
        for index in 0..CELLS {
            let cell = kernel.value(&format!("getelementptr i64, {pointer} {own}, i32 {index}"));
            let value = kernel.value(&format!("mul i64 %in0, {}", 2 * index + 1));
            writeln!(kernel.body, "  store i64 {value}, {pointer} {cell}").unwrap();
            cells.push(cell);
        }
        let varying = kernel.value("urem i64 %in1, 12");
        let varying = kernel.resize(&varying, 64, 32, "zext");
        let varying = kernel.value(&format!("add i32 {varying}, 1"));
        let trips = self.trips.map_or(varying, |trips| trips.to_string());
        kernel.body += &format!(
            "  %span = mul i32 {trips}, {step}
  %end = add i32 %span, {start}
  br label %before
before:
  br label %loop
loop:
  %counter = phi i32 [{start}, %before], [%next, %loop]
  %old = phi i64 [%in2, %before], [%sum, %loop]
  %done = sub nsw i32 %counter, {start}
"
        );
        let mut sum = "%old".to_owned();
        for &Access { bytes, first, factor, is_store } in &self.accesses {
            let bits = 8 * bytes as u32;
            let scaled = kernel.value(&format!("mul nsw i32 %done, {factor}"));
            let index = kernel.value(&format!("add nsw i32 {scaled}, {first}"));
            let at = kernel
                .value(&format!("getelementptr inbounds i{bits}, {pointer} {own}, i32 {index}"));
            if is_store {
                let value = kernel.resize(&sum, 64, bits, "zext");
                writeln!(kernel.body, "  store i{bits} {value}, {pointer} {at}").unwrap();
            } else {
                let value = kernel.value(&format!("load i{bits}, {pointer} {at}"));
                let value = kernel.resize(&value, bits, 64, "zext");
                let mixed = kernel.value(&format!("mul i64 {sum}, 31"));
                sum = kernel.value(&format!("add i64 {mixed}, {value}"));
            }
        }
        kernel.body += &format!(
            "  %sum = add i64 {sum}, 1
  %next = add nsw i32 %counter, {step}
  %again = icmp {test} i32 %next, %end
  br i1 %again, label %loop, label %after
after:
"
        );
        for cell in cells {
            let value = kernel.value(&format!("load i64, {pointer} {cell}"));
            let value = kernel.value(&format!("xor i64 {value}, %sum"));
            kernel.store(&value, 64);
        }
        kernel
    }

    fn results(&self, [seed, trips, mut sum]: [u64; 3]) -> Vec<u64> {
        let cells = (0..CELLS as u64).map(|index| seed.wrapping_mul(2 * index + 1));
        let mut memory: Vec<u8> = cells.flat_map(u64::to_le_bytes).collect();
        for trip in 0..self.trips.unwrap_or((trips % 12) as i32 + 1) {
            for access in &self.accesses {
                let index = access.first + access.factor * trip * self.step;
                let bytes = &mut memory[index as usize * access.bytes..][..access.bytes];
                if access.is_store {
                    bytes.copy_from_slice(&sum.to_le_bytes()[..access.bytes]);
                } else {
                    let value = bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
                    sum = sum.wrapping_mul(31).wrapping_add(value);
                }
            }
            sum = sum.wrapping_add(1);
        }
        memory.as_chunks().0.iter().map(|&cell| u64::from_le_bytes(cell) ^ sum).collect()
    }
}

#[test]
fn random_loops_agree_with_rust() {
    for (seed, chip) in (0..cases()).zip(chips().into_iter().cycle()) {
        let mut rng = Rng::seed_from_u64(seed);
        let case = Loop::random(&mut rng, has_atomics(chip));
        let inputs: Vec<[u64; 3]> = (0..LANES).map(|_| rng.random()).collect();
        let expected: Vec<_> = inputs.iter().map(|&input| case.results(input)).collect();
        case.kernel().check(chip, &inputs, &expected);
    }
}

#[test]
fn branches_reach_over_more_code_than_their_offsets_do() {
    const STEPS: u32 = 12_000;
    let key = |step: u32| step.wrapping_mul(0x9e37_79b9) >> 1 | 0x100;
    let mut body = String::from(
        "%own = trunc i64 %in0 to i32
        br label %round
      round:
        %left = phi i32 [2, %0], [%less, %latch]
        %x0 = phi i32 [%own, %0], [%next, %latch]
        %odd = trunc i32 %item to i1
        br i1 %odd, label %long, label %latch
      long:\n",
    );
    for step in 0..STEPS {
        let (key, next) = (key(step), step + 1);
        writeln!(body, "%y{step} = xor i32 %x{step}, {key}").unwrap();
        writeln!(body, "%x{next} = add i32 %y{step}, {key}").unwrap();
    }
    body += &format!(
        "br label %latch
      latch:
        %next = phi i32 [%x{STEPS}, %long], [%x0, %round]
        %less = add i32 %left, -1
        %again = icmp ne i32 %less, 0
        br i1 %again, label %round, label %done
      done:\n"
    );
    let round = |start: u32| (0..STEPS).map(key).fold(start, |x, key| (x ^ key).wrapping_add(key));
    let mut kernel = Kernel { body, ..Kernel::default() };
    kernel.store("%next", 32);
    let expected = [vec![5], vec![round(round(7)).into()]];
    for chip in ["tahiti", "gfx1010"] {
        kernel.check(chip, &[[5, 0, 0], [7, 0, 0]], &expected);
    }
}
