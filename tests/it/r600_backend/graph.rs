//! R600 MIR for a given control-flow graph, and what it must compute.
//!
//! Each block adds its number to a hash of the lane's path. Each branch takes the next bit of a
//! number that depends on the lane; once those run out, no branch is taken.

use serde_json::Value;
use wavesim_isa::Chip;
use wavesim_isa::chip::R600Generation;

use crate::common::{Finished, Sandbox};

/// More than a wavefront, and not a whole number of them.
const LANES: u32 = 100;
const SCRAMBLE: u32 = 0x1e37_79b1;

/// The successors of each block: none, one, or the taken one and then the other.
pub struct Graph(pub Vec<Vec<usize>>);

#[derive(Clone, Copy, Debug)]
pub enum Registers {
    Virtual,
    Allocated,
}

/// A two-source instruction; a source that is a number is its literal.
fn alu(dest: &str, op: &str, a: &str, b: impl ToString) -> String {
    let b = b.to_string();
    let (b, literal) = if b.parse::<i64>().is_ok() { ("$alu_literal_x", &*b) } else { (&*b, "0") };
    format!(
        "{dest} = {op} 0, 0, 1, 0, 0, 0, {a}, 0, 0, 0, -1, {b}, 0, 0, 0, -1, 1, $pred_sel_off, {literal}, 0"
    )
}

impl Graph {
    pub fn of(successors: &[&[usize]]) -> Self {
        Self(successors.iter().map(|targets| targets.to_vec()).collect())
    }

    /// Nested ifs (`I`) and loops (`L`), outermost first. Lane 0 enters every one.
    pub fn nest(shape: &str) -> Self {
        let close = |level: usize| 2 * shape.len() - level;
        let levels = || shape.chars().enumerate();
        let open =
            levels().map(|(i, kind)| if kind == 'I' { vec![i + 1, close(i)] } else { vec![i + 1] });
        let mut blocks: Vec<_> = open.chain([vec![shape.len() + 1]]).collect();
        for (i, kind) in levels().collect::<Vec<_>>().into_iter().rev() {
            blocks.push(if kind == 'I' { vec![close(i) + 1] } else { vec![i, close(i) + 1] });
        }
        blocks.push(vec![]);
        Self(blocks)
    }

    pub fn expected(&self) -> Value {
        let lane = |lane: u32| {
            let (mut block, mut hash, mut choices) = (0, 0u32, !lane.wrapping_mul(SCRAMBLE));
            loop {
                hash = hash.wrapping_mul(31).wrapping_add(block as u32 + 1);
                block = match self.0[block][..] {
                    [] => return hash,
                    [next] => next,
                    [taken, other, ..] => {
                        let bit = choices & 1;
                        choices >>= 1;
                        if bit == 1 { taken } else { other }
                    }
                };
            }
        };
        (0..LANES).map(lane).collect()
    }

    fn mir(&self, chip: &str, registers: Registers) -> String {
        let store = match Chip::named(chip).unwrap().r600().unwrap().generation {
            R600Generation::R600 => "MEM_RING_32",
            R600Generation::R700 => "MEM_EXPORT_32",
            R600Generation::Cayman => "RAT_STORE_DWORD32",
            _ => "RAT_WRITE_CACHELESS_32_eg",
        };
        let [hash, choices, bit, index] = match registers {
            Registers::Virtual => {
                ["%0:r600_reg32", "%1:r600_reg32", "%2:r600_reg32", "%3:r600_reg32"]
            }
            Registers::Allocated => ["$t2_x", "$t2_y", "$t2_z", "$t3_x"],
        };
        let mut body = vec![
            format!("bb.{}:", self.0.len()),
            format!("{hash} = MOV_IMM_I32 0"),
            alu(choices, "MULLO_INT_eg", "$t0_x", SCRAMBLE),
            alu(choices, "XOR_INT", choices, -1),
            format!("{index} = CONST_COPY 2057"),
            alu(index, "LSHR_eg", index, 2),
            alu(index, "ADD_INT", index, "$t0_x"),
        ];
        for (block, successors) in self.0.iter().enumerate() {
            body.push(format!("bb.{block}:"));
            body.extend([
                alu(hash, "MULLO_INT_eg", hash, 31),
                alu(hash, "ADD_INT", hash, block + 1),
            ]);
            match successors[..] {
                [] => body.extend([format!("{store} {hash}, {index}"), "RETURN".to_owned()]),
                [next] => body.push(format!("JUMP %bb.{next}")),
                [taken, other, ..] => body.extend([
                    alu(bit, "AND_INT", choices, 1),
                    alu(choices, "LSHR_eg", choices, 1),
                    format!("$predicate_bit = PRED_X {bit}, 527, 16"),
                    format!("JUMP_COND %bb.{taken}, $predicate_bit"),
                    format!("JUMP %bb.{other}"),
                ]),
            }
        }
        let ir = "define amdgpu_kernel void @walk(ptr addrspace(1) %out) { unreachable }";
        format!("--- |\n  {ir}\n...\n---\nname: walk\nbody: |\n  {}\n...\n", body.join("\n  "))
    }

    pub fn sandbox(&self, chip: &str, registers: Registers) -> Sandbox {
        Sandbox::new(&[("walk.mir", &self.mir(chip, registers))])
    }

    /// Compiles and runs it with these further options.
    pub fn run(&self, chip: &str, registers: Registers, options: &str) -> Finished {
        let launch = format!("--grid {LANES} --group {LANES} --arg u32:{LANES}");
        let line = format!("run walk.mir --chip {chip} {launch} --no-timing --json {options}");
        self.sandbox(chip, registers).sim(&line)
    }

    /// Runs it, checks its results, and returns the report.
    #[track_caller]
    pub fn assert_right(&self, chip: &str, registers: Registers, options: &str) -> Value {
        let report = self.run(chip, registers, options).exits(0).json();
        assert_eq!(report["buffers"][0]["values"], self.expected(), "{:?} on {chip}", self.0);
        report
    }
}
