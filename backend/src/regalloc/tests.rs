//! Random programs must compute the same values before and after allocation.

use std::collections::HashMap;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::Options;
use wavesim_mir::{Block, FrameIndex, Opcode, Operand, StackObject, SubReg};

/// Stands for any operation: its results are a hash of its inputs. With a stack slot for its last
/// operand, it loads or stores instead.
const OPERATION: Common = Common::Kill;

struct Toy {
    limit: u16,
    spilled: usize,
}

impl Registers for Toy {
    fn placement(&self, class: RegClass) -> Option<Placement> {
        Some(Placement { file: RegFile::Vgpr, stride: class.dwords().into(), phase: 0 })
    }

    fn limit(&self, _: RegFile) -> u16 {
        self.limit
    }

    fn spill(&mut self, function: &mut Function, victims: &[VReg]) -> Result<(), CompileError> {
        self.spilled += victims.len();
        for &victim in victims {
            let slot = Operand::Frame(function.frame.push(StackObject::default()));
            for block in function.layout.clone() {
                for mut inst in std::mem::take(&mut function[block].insts) {
                    let mut stores = Vec::new();
                    for operand in inst.regs_mut().filter(|operand| operand.reg == victim.into()) {
                        let whole = SubReg::new(0, function[victim].class.dwords());
                        let part = operand.sub.take().unwrap_or(whole);
                        let temporary = function.new_vreg(RegClass::Vgpr(part.dwords()));
                        *operand = RegOperand::new(temporary, operand.flags - RegFlags::UNDEF);
                        let access = |reg| Inst::new(OPERATION, [reg, Operand::SubReg(part), slot]);
                        match operand.is_def() {
                            true => stores.push(access(Operand::read(temporary))),
                            false => function[block].insts.push(access(Operand::def(temporary))),
                        }
                    }
                    function[block].insts.extend([inst].into_iter().chain(stores));
                }
            }
        }
        Ok(())
    }
}

/// An SSA function in which every block passes each of some variables on through a `PHI`.
fn random_function(rng: &mut Xoshiro256PlusPlus) -> Function {
    let mut function = Function::default();
    let blocks: Vec<Block> = (0..rng.random_range(2..7)).map(|_| function.append_block()).collect();
    let sizes: Vec<u8> = (0..rng.random_range(2..7)).map(|n| 1 + n % 2).collect();
    let mut outgoing = Vec::new();
    for &block in &blocks {
        let opcode = if block == blocks[0] { OPERATION } else { Common::Phi };
        let mut values: Vec<VReg> =
            sizes.iter().map(|&n| function.new_vreg(RegClass::Vgpr(n))).collect();
        function[block].insts.extend(values.iter().map(|&v| Inst::new(opcode, [Operand::def(v)])));
        for _ in 0..rng.random_range(0..8) {
            let variable = rng.random_range(0..sizes.len());
            let result = function.new_vreg(RegClass::Vgpr(sizes[variable]));
            let [a, b] = [(); 2].map(|()| {
                let source = rng.random_range(0..sizes.len());
                let whole = RegOperand::new(values[source], RegFlags::empty());
                let part = whole.part(SubReg::dword(rng.random_range(0..2)));
                Operand::from(if sizes[source] == 1 { whole } else { part })
            });
            let [low, high] = [0, 1].map(|n| Operand::SubReg(SubReg::dword(n)));
            function[block].insts.push(match (rng.random_bool(0.5), sizes[variable]) {
                (true, _) => Inst::new(OPERATION, [Operand::def(result), a, b]),
                (false, 1) => Inst::copy(result, a),
                (false, _) => {
                    Inst::new(Common::RegSequence, [Operand::def(result), a, low, b, high])
                }
            });
            values[variable] = result;
        }
        function[block].successors = blocks[1..].sample(rng, 2).copied().collect();
        outgoing.push(values);
    }
    for (&from, values) in blocks.iter().zip(&outgoing) {
        for to in function[from].successors.clone() {
            for variable in 0..sizes.len() {
                let alike: Vec<usize> = (variable % 2..sizes.len()).step_by(2).collect();
                let source =
                    if rng.random_bool(0.7) { variable } else { *alike.choose(rng).unwrap() };
                function[to].insts[variable].operands.extend([values[source].into(), from.into()]);
            }
        }
    }
    function
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Virtual(VReg, u8),
    Physical(u16),
    Slot(FrameIndex, u8),
}

fn cells(function: &Function, operand: &RegOperand) -> Vec<Cell> {
    match operand.reg {
        Reg::Virtual(vreg) => {
            let part = operand.sub.unwrap_or(SubReg::new(0, function[vreg].class.dwords()));
            (0..part.dwords()).map(|n| Cell::Virtual(vreg, part.first_dword() + n)).collect()
        }
        reg => reg.physical().unwrap().units().map(Cell::Physical).collect(),
    }
}

/// The result of every operation along a path that the results choose.
fn trace(function: &Function) -> Vec<u64> {
    let (mut state, mut trace) = (HashMap::<Cell, u64>::new(), Vec::new());
    let (mut from, mut block) = (function.entry(), function.entry());
    for _ in 0..40 {
        let on_entry = state.clone();
        for inst in &function[block].insts {
            let named = |operand| cells(function, operand);
            let mut to: Vec<Cell> = inst.defs().flat_map(named).collect();
            let mut inputs: Vec<Cell> = inst.uses().flat_map(named).collect();
            if let [_, Operand::SubReg(part), Operand::Frame(slot)] = inst.operands[..] {
                let memory = (0..part.dwords()).map(|n| Cell::Slot(slot, part.first_dword() + n));
                if to.is_empty() { &mut to } else { &mut inputs }.extend(memory);
            }
            let values: Vec<u64> = match inst.opcode {
                Opcode::PHI => {
                    let (value, _) = inst.incoming().find(|&(_, b)| b == from).unwrap();
                    named(value).iter().map(|cell| on_entry[cell]).collect()
                }
                _ if inst.is(OPERATION)
                    && !matches!(inst.operands.last(), Some(Operand::Frame(_))) =>
                {
                    let mix = |hash: u64, cell| (hash ^ state[cell]).wrapping_mul(0x9e37_79b9) >> 3;
                    let hash = inputs.iter().fold(trace.len() as u64 * 2, mix);
                    trace.push(hash);
                    vec![hash, hash + 1]
                }
                _ => inputs.iter().map(|cell| state[cell]).collect(),
            };
            state.extend(to.into_iter().zip(values));
        }
        let successors = &function[block].successors;
        (from, block) = (block, successors[trace[trace.len() - 1] as usize % successors.len()]);
    }
    trace
}

#[test]
fn allocation_keeps_every_value_with_and_without_spills() {
    let mut toy = Toy { limit: 0, spilled: 0 };
    for seed in 0..300 {
        let mut function = random_function(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let expected = trace(&function);
        toy.limit = [6, 64][seed as usize % 2];
        leave_ssa(&mut function, &Options::default());
        coalesce(&mut function, &toy);
        assert_eq!(trace(&function), expected, "coalescing, seed {seed}");
        allocate(&mut function, &mut toy).unwrap();
        assert_eq!(trace(&function), expected, "allocation, seed {seed}");
    }
    assert!(toy.spilled > 100);
}

#[test]
fn the_checker_rejects_every_assignment_that_changes_a_value() {
    let (toy, mut harmful) = (Toy { limit: 256, spilled: 0 }, 0);
    for seed in 0..300 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut function = random_function(&mut rng);
        let expected = trace(&function);
        leave_ssa(&mut function, &Options::default());
        let cfg = Cfg::new(&function);
        let liveness = liveness(&function, &cfg, &toy);
        let mut assignment =
            assign::assign(&function, &liveness, &Cycles::new(&cfg), &toy, 0).unwrap();
        let moved = *function.vregs.keys().collect::<Vec<_>>().choose(&mut rng).unwrap();
        assignment[moved] = assignment[moved].map(|reg| PhysReg { first: 0, ..reg });
        let verdict = checker::check(&function, &cfg, &toy, &assignment);
        rewrite(&mut function, &liveness, &assignment);
        if trace(&function) != expected {
            harmful += 1;
            assert!(verdict.is_err(), "seed {seed}");
        }
    }
    assert!(harmful > 30);
}
