//! Operations across the lanes of a wavefront.
//!
//! Most give each lane the value of another, and differ only in which. What a lane reads from one
//! that is inactive is open, unless the instruction says what it gets.

use std::cell::OnceCell;

use wavesim_isa::Target;
use wavesim_mir::InstFlags;
use wavesim_mir::generic::Opcode;

use super::Product;
use super::matrix::Factors;
use crate::float::Floats;
use crate::integer::{self, IntegerOp};
use crate::rearrange::condition;
use crate::step::Parts;
use crate::value::{Scalar, Why, gravest, slice};
use crate::wave::lanes;

/// The lanes of a row, within which most patterns of DPP stay.
const ROW: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AcrossLanes {
    /// A scalar that must be the same in every lane.
    Uniform,
    ReadFirstLane,
    ReadLane,
    WriteLane,
    Ballot,
    /// Whether the condition holds in any lane of the quad.
    QuadVote,
    /// The first source in the active lanes, and the second in the others.
    SetInactive,
    Shuffle,
    BackwardPermute,
    /// The same, where an inactive lane can be read.
    BackwardPermuteAny,
    Permute,
    Swizzle,
    /// Sources: the old value, the value, the pattern, the masks of rows and banks, and whether a
    /// lane with no source gets zero.
    Dpp,
    Dpp8,
    /// From the own row, or from the other of the pair.
    PermuteRow {
        crosses: bool,
        is_variable: bool,
    },
    SwapHalves,
    /// Each odd run of this many lanes of the first source changes places with the even run below it
    /// of the second. Both are results.
    Exchange(u32),
    Reduce(Opcode),
    Product(Product),
    /// Each run of `columns` lanes holds a matrix of elements of `bits` row by row, and each lane
    /// takes one column. On RDNA, the lanes from 32 on take the second halves.
    Transpose {
        bits: u32,
        columns: u32,
    },
}

/// What a lane gets.
enum Choice {
    /// This source of that lane, if it is active.
    From(usize, u32),
    Zero,
    Open,
}

/// The sources of an operation in every lane.
pub(crate) struct Rows<'a> {
    /// By lane, then by source. Lanes that do not take part have none.
    pub sources: &'a [Vec<Parts>],
    /// The lanes that take part.
    pub lanes: u64,
    /// Those that the program's control flow has brought here.
    pub active: u64,
    pub target: &'a Target,
    pub floats: Floats<'a>,
    /// The factors of a matrix product, which the first lane gathers for all.
    pub factors: OnceCell<Option<Factors>>,
}

impl AcrossLanes {
    /// The operation of an opcode, or of an intrinsic without its `llvm.`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("amdgcn.").unwrap_or(name) {
            "readfirstlane"
            | "G_GPU_READ_FIRST_LANE"
            | "G_AMDGPU_READANYLANE"
            | "V_READFIRSTLANE_B32" => Self::ReadFirstLane,
            "readlane" | "G_GPU_READ_LANE" => Self::ReadLane,
            "writelane" => Self::WriteLane,
            "ballot" | "G_GPU_BALLOT" => Self::Ballot,
            "wqm.vote" => Self::QuadVote,
            "set.inactive" | "set.inactive.chain.arg" => Self::SetInactive,
            "wave.shuffle" => Self::Shuffle,
            "ds.bpermute" => Self::BackwardPermute,
            "ds.bpermute.fi.b32" => Self::BackwardPermuteAny,
            "ds.permute" => Self::Permute,
            "ds.swizzle" => Self::Swizzle,
            "update.dpp" => Self::Dpp,
            "mov.dpp8" => Self::Dpp8,
            "permlane16" => Self::PermuteRow { crosses: false, is_variable: false },
            "permlanex16" => Self::PermuteRow { crosses: true, is_variable: false },
            "permlane16.var" => Self::PermuteRow { crosses: false, is_variable: true },
            "permlanex16.var" => Self::PermuteRow { crosses: true, is_variable: true },
            "permlane64" => Self::SwapHalves,
            "permlane16.swap" => Self::Exchange(ROW),
            "permlane32.swap" => Self::Exchange(2 * ROW),
            name => Self::Reduce(match name.strip_prefix("wave.reduce.")? {
                "add" => Opcode::Add,
                "sub" => Opcode::Sub,
                "and" => Opcode::And,
                "or" => Opcode::Or,
                "xor" => Opcode::Xor,
                "min" => Opcode::SMin,
                "max" => Opcode::SMax,
                "umin" => Opcode::UMin,
                "umax" => Opcode::UMax,
                "fadd" => Opcode::FAdd,
                "fmin" => Opcode::FMinNum,
                "fmax" => Opcode::FMaxNum,
                _ => return None,
            }),
        })
    }

    /// Whether every lane gets the same.
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Uniform | Self::ReadFirstLane | Self::Ballot | Self::Reduce(_))
    }

    /// What `lane` gets, in `bits` bits. `None` if the operands do not suit the operation.
    pub fn evaluate(self, rows: &Rows<'_>, lane: u32, bits: u32) -> Option<Parts> {
        let one = |value| Some(Parts::from_elem(value, 1));
        match self {
            Self::Ballot => {
                let flag = |lane| {
                    if rows.has(lane) {
                        rows.scalar(0, lane).map(condition)
                    } else {
                        Some(Scalar::flag(false))
                    }
                };
                let flags = (0..bits.min(u64::BITS)).map(flag).collect::<Option<Vec<_>>>()?;
                let mask = slice(&flags, 0, flags.len() as u32);
                one(mask.opened(
                    mask.undefined_bits(),
                    mask.why().unwrap_or(Why::Undefined).min(Why::Undefined),
                ))
            }
            Self::QuadVote => {
                let flags: Parts = lanes(rows.lanes & 0xf << (lane & !3))
                    .map(|lane| rows.scalar(0, lane))
                    .collect::<Option<_>>()?;
                one(Scalar::flag(flags.iter().any(|flag| flag.bits == 1)).depending_on(&flags))
            }
            Self::Exchange(run) => {
                let (is_odd, partner) = (lane & run != 0, lane ^ run);
                let own = rows.scalar(usize::from(is_odd), lane)?;
                let received = match rows.has(partner) {
                    true => rows.scalar(usize::from(is_odd), partner)?,
                    false => own.unreliable(Why::Lanes),
                };
                Some(if is_odd { [received, own] } else { [own, received] }[..].into())
            }
            Self::Product(product) => product.evaluate(rows, lane, bits),
            Self::Transpose { bits: width, columns } => {
                let loaded: u32 =
                    rows.sources[lane as usize].first()?.iter().map(|part| part.width).sum();
                let (first_row, lane) =
                    if loaded > bits { (lane / 32 * bits / width, lane % 32) } else { (0, lane) };
                let element = |row: u32| {
                    let first = (row * columns + lane % columns) * width;
                    let holder = lane / columns * columns + first / loaded;
                    match rows.sources.get(holder as usize).and_then(|sources| sources.first()) {
                        Some(parts) => slice(parts, first % loaded, width),
                        None => Scalar::exact(width, 0).unreliable(Why::Lanes),
                    }
                };
                Some((first_row..first_row + bits / width).map(element).collect())
            }
            Self::Uniform => one(rows.uniform(0)?),
            Self::Reduce(opcode) => one(rows.reduce(opcode)?),
            _ => {
                let mut steers = Parts::new();
                let choice = self.choose(rows, lane, &mut steers)?;
                let model = rows.sources[lane as usize].get(usize::from(matches!(
                    self,
                    Self::BackwardPermute | Self::BackwardPermuteAny | Self::Permute
                )))?;
                let blank = model.iter().map(|part| Scalar::exact(part.width, 0));
                let parts: Parts = match choice {
                    Choice::From(source, lane) if rows.has(lane) => {
                        rows.sources[lane as usize].get(source)?.clone()
                    }
                    Choice::Zero => blank.collect(),
                    Choice::From(..) | Choice::Open => {
                        blank.map(|part| part.unreliable(Why::Lanes)).collect()
                    }
                };
                let doubt = gravest(&steers);
                Some(
                    parts
                        .into_iter()
                        .map(|part| doubt.map_or(part, |why| part.unreliable(why)))
                        .collect(),
                )
            }
        }
    }

    /// Where `lane` reads from. The values that this depends on are added to `steers`.
    fn choose(self, rows: &Rows<'_>, lane: u32, steers: &mut Parts) -> Option<Choice> {
        let size = rows.target.wave().lanes();
        let mut read = |value: Option<Scalar>| {
            value.inspect(|&value| steers.push(value)).map(|value| value.bits as u32)
        };
        let or_zero =
            |source, from| if rows.has(from) { Choice::From(source, from) } else { Choice::Zero };
        let has_halves =
            rows.target.gcn().is_some_and(|chip| chip.generation.traits().permutes_within_halves);
        let reach = if has_halves { 32 } else { size };
        let addressed = |address: u32| lane / reach * reach + address / 4 % reach;
        Some(match self {
            Self::ReadFirstLane => Choice::From(0, rows.lanes.trailing_zeros()),
            Self::ReadLane => match read(rows.uniform(1))? {
                from if from < size => Choice::From(0, from),
                _ => Choice::Open,
            },
            Self::WriteLane => match read(rows.uniform(1))? {
                to if to >= size => Choice::Open,
                to if to != lane => Choice::From(2, lane),
                _ if lanes(rows.lanes).all(|other| {
                    rows.sources[other as usize][0] == rows.sources[lane as usize][0]
                }) =>
                {
                    Choice::From(0, lane)
                }
                _ => Choice::Open,
            },
            Self::SetInactive => Choice::From(usize::from(rows.active >> lane & 1 == 0), lane),
            Self::Shuffle => match read(rows.scalar(1, lane))? {
                from if from < size => Choice::From(0, from),
                _ => Choice::Open,
            },
            Self::BackwardPermuteAny => Choice::From(1, addressed(read(rows.scalar(0, lane))?)),
            Self::BackwardPermute => or_zero(1, addressed(read(rows.scalar(0, lane))?)),
            // Of several lanes that send to one, the highest wins.
            Self::Permute => {
                let mut choice = Choice::Zero;
                for sender in lanes(rows.lanes).filter(|sender| sender / reach == lane / reach) {
                    if addressed(read(rows.scalar(0, sender))?) == lane {
                        choice = Choice::From(1, sender);
                    }
                }
                choice
            }
            Self::Swizzle => swizzle(read(rows.scalar(1, lane))?, lane, rows.target)
                .map_or(Choice::Open, |from| or_zero(0, from)),
            Self::Dpp => {
                let [pattern, row_mask, bank_mask, gives_zero] =
                    [2, 3, 4, 5].map(|source| read(rows.scalar(source, lane)));
                match dpp(pattern?, lane, size) {
                    _ if row_mask? >> (lane / ROW) & bank_mask? >> (lane / 4 % 4) & 1 == 0 => {
                        Choice::From(0, lane)
                    }
                    None => Choice::Open,
                    Some(from) if u32::try_from(from).is_ok_and(|from| rows.has(from)) => {
                        Choice::From(1, from as u32)
                    }
                    Some(_) if gives_zero? == 1 => Choice::Zero,
                    Some(_) => Choice::From(0, lane),
                }
            }
            Self::Dpp8 => {
                or_zero(0, lane & !7 | read(rows.scalar(1, lane))? >> (3 * (lane % 8)) & 7)
            }
            Self::PermuteRow { crosses, is_variable } => {
                let select = match is_variable {
                    true => read(rows.scalar(2, lane))?,
                    false => read(rows.uniform(2 + (lane as usize / 8 % 2)))? >> (4 * (lane % 8)),
                };
                let from = (lane & !(ROW - 1) ^ if crosses { ROW } else { 0 }) + select % ROW;
                let flags = if is_variable { 3 } else { 4 };
                match (read(rows.scalar(flags, lane))?, read(rows.scalar(flags + 1, lane))?) {
                    (fetches_inactive, _) if fetches_inactive == 1 || rows.has(from) => {
                        Choice::From(1, from)
                    }
                    (_, 1) => Choice::Zero,
                    _ => Choice::From(0, lane),
                }
            }
            Self::SwapHalves if size == 64 => Choice::From(0, lane ^ 32),
            Self::SwapHalves => Choice::Open,
            Self::Uniform
            | Self::Product(_)
            | Self::Transpose { .. }
            | Self::Exchange(_)
            | Self::Ballot
            | Self::QuadVote
            | Self::Reduce(_) => {
                return None;
            }
        })
    }
}

impl Rows<'_> {
    fn has(&self, lane: u32) -> bool {
        self.lanes.unbounded_shr(lane) & 1 == 1
    }

    fn scalar(&self, source: usize, lane: u32) -> Option<Scalar> {
        self.sources[lane as usize].get(source)?.first().copied()
    }

    /// A source that must be the same in every lane.
    fn uniform(&self, source: usize) -> Option<Scalar> {
        let first = self.scalar(source, self.lanes.trailing_zeros())?;
        let agree = lanes(self.lanes).all(|lane| self.scalar(source, lane) == Some(first));
        Some(if agree { first } else { first.unreliable(Why::Lanes) })
    }

    fn reduce(&self, opcode: Opcode) -> Option<Scalar> {
        let mut values = lanes(self.lanes).map(|lane| self.scalar(0, lane));
        let first = values.next()??;
        let combine = |a: Scalar, b: Scalar| match opcode {
            Opcode::FAdd => {
                self.floats.with(InstFlags::REASSOC | InstFlags::NSZ).apply(opcode.name(), &[a, b])
            }
            Opcode::FMinNum | Opcode::FMaxNum => self.floats.apply(opcode.name(), &[a, b]),
            _ => Some(
                integer::narrow(
                    IntegerOp::Plain(opcode),
                    InstFlags::empty(),
                    [a.width, 0],
                    &[a, b],
                )?[0],
            ),
        };
        // A reduction by subtraction takes every value from zero.
        let start = if opcode == Opcode::Sub {
            combine(Scalar::exact(first.width, 0), first)?
        } else {
            first
        };
        values.try_fold(start, |total, value| combine(total, value?))
    }
}

/// The lane that a pattern of DPP reads, which is negative if there is none; `None` if that is not
/// documented.
fn dpp(pattern: u32, lane: u32, size: u32) -> Option<i32> {
    let (row, within, amount) =
        ((lane & !(ROW - 1)) as i32, (lane % ROW) as i32, (pattern & 0xf) as i32);
    let in_row =
        |position: i32| if (0..ROW as i32).contains(&position) { row + position } else { -1 };
    let lane = lane as i32;
    Some(match pattern {
        0x000..=0x0ff => lane & !3 | (pattern >> (2 * (lane % 4)) & 3) as i32,
        0x101..=0x10f => in_row(within + amount),
        0x111..=0x11f => in_row(within - amount),
        0x121..=0x12f => in_row((within - amount).rem_euclid(ROW as i32)),
        0x130 => lane + 1,
        0x134 => (lane + 1) % size as i32,
        0x138 => lane - 1,
        0x13c => (lane - 1).rem_euclid(size as i32),
        0x140 => lane ^ 15,
        0x141 => lane ^ 7,
        0x142 if lane >= 16 => row - 1,
        0x143 if lane >= 32 => 31,
        0x150..=0x15f => row + amount,
        0x160..=0x16f => lane ^ amount,
        _ => return None,
    })
}

/// The lane that `ds_swizzle_b32` reads. Rotations and the steps of an FFT came with gfx9.
fn swizzle(pattern: u32, lane: u32, target: &Target) -> Option<u32> {
    let (mask, amount) = (pattern & 31, pattern >> 5 & 31);
    let within = match pattern {
        0..0x8000 => (lane & mask | amount) ^ pattern >> 10,
        0x8000..0xc000 => lane & !3 | pattern >> (2 * (lane % 4)) & 3,
        _ if !target.gcn()?.generation.traits().has_swizzle_rotation => return None,
        0xc000..0xe000 if pattern & 0x400 == 0 => lane & mask | (lane + amount) & !mask,
        0xc000..0xe000 => lane & mask | (lane + 32 - amount) & !mask,
        _ => lane & mask | lane.reverse_bits() >> 27 >> mask.count_ones(),
    };
    Some(lane & !31 | within & 31)
}
