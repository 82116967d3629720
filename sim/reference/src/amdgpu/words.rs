//! Operations on the bits, bytes and halves of integers.

use super::Special;
use crate::rearrange::{Call, resized};
use crate::step::Parts;
use crate::value::{Scalar, low_bits, slice};

const LOW_24: u64 = 0xff_ffff;

fn unsigned(word: u64, index: u32, bits: u32) -> i64 {
    (word >> (index * bits) & low_bits(bits)).cast_signed()
}

fn signed(word: u64, index: u32, bits: u32) -> i64 {
    Scalar::exact(bits, word >> (index * bits)).signed()
}

/// Both counts are modulo the width, and a field of no bits is zero.
fn bit_field([word, offset, size, ..]: [u64; 6], is_signed: bool) -> u64 {
    let shifted = if is_signed { signed(word, 0, 32) } else { word.cast_signed() } >> (offset % 32);
    let field = Scalar::exact(size as u32 % 32, shifted.cast_unsigned());
    if is_signed { field.signed().cast_unsigned() } else { field.bits }
}

/// The sum of the absolute differences of the fields of two dwords. A masked one leaves out the
/// fields that are zero in the second.
fn differences(a: u64, b: u64, bits: u32, is_masked: bool) -> u64 {
    let pairs = (0..32 / bits).map(|index| (unsigned(a, index, bits), unsigned(b, index, bits)));
    pairs.filter(|&(_, b)| !is_masked || b != 0).map(|(a, b)| a.abs_diff(b)).sum()
}

/// Four sums of differences, with the first source moved on by a byte for each, in 16 bits each.
fn sliding_differences([a, b, sums, ..]: [u64; 6], is_masked: bool) -> u64 {
    let sum = |index: u32| {
        differences(a >> (8 * index), b, 8, is_masked).wrapping_add(sums >> (16 * index))
    };
    (0..4).map(|index| (sum(index) & 0xffff) << (16 * index)).sum()
}

/// The dot product of the fields of two dwords plus `addend`, which saturates if it `clamps`.
fn dot(
    bits: u32,
    [(a, a_is_signed), (b, b_is_signed)]: [(u64, bool); 2],
    addend: u64,
    is_signed: bool,
    clamps: u64,
) -> u64 {
    let field = |word, is_signed, index| {
        if is_signed { signed(word, index, bits) } else { unsigned(word, index, bits) }
    };
    let products: i64 =
        (0..32 / bits).map(|n| field(a, a_is_signed, n) * field(b, b_is_signed, n)).sum();
    let sum = products + if is_signed { signed(addend, 0, 32) } else { addend.cast_signed() };
    let (least, most) =
        if is_signed { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
    (if clamps != 0 { sum.clamp(least, most) } else { sum }).cast_unsigned()
}

fn plain_dot(bits: u32, is_signed: bool, [a, b, addend, clamps, ..]: [u64; 6]) -> u64 {
    dot(bits, [(a, is_signed), (b, is_signed)], addend, is_signed, clamps)
}

fn mixed_dot(bits: u32, [a_is_signed, a, b_is_signed, b, addend, clamps]: [u64; 6]) -> u64 {
    dot(bits, [(a, a_is_signed != 0), (b, b_is_signed != 0)], addend, true, clamps)
}

/// Each byte of the third source picks a byte of the other two, a sign of one, zeros or ones.
fn permute_bytes([high, low, selects, ..]: [u64; 6]) -> u64 {
    let bytes = high << 32 | low;
    let pick = |index| match unsigned(selects, index, 8) as u32 {
        select @ 0..8 => unsigned(bytes, select, 8),
        select @ 8..12 => signed(bytes, 2 * (select - 8) + 1, 8) >> 7 & 0xff,
        12 => 0,
        _ => 0xff,
    };
    (0..4).map(|index| pick(index).cast_unsigned() << (8 * index)).sum()
}

/// Whether each group of four bits has one set, as a bit for each.
fn quads(mask: u64) -> impl Iterator<Item = (u32, u64)> {
    (0..16).map(move |quad| (quad, u64::from(unsigned(mask, quad, 4) != 0)))
}

fn count_lanes_below(call: &Call<'_>, first_lane: u32) -> Option<Parts> {
    let (mask, addend) = (call.scalar(0)?, call.scalar(1)?);
    let below = mask.field(0, call.lane.saturating_sub(first_lane).min(32));
    let sum = Scalar::exact(32, addend.bits + u64::from(below.bits.count_ones()));
    Some(Parts::from_elem(sum.depending_on(&[below, addend]), 1))
}

/// The four dwords from a base, a stride, the number of records and the flags.
fn make_resource(call: &Call<'_>) -> Option<Parts> {
    let base = resized(call.sources.first()?, 48);
    Some(
        base.into_iter()
            .chain([call.scalar(1)?, slice(call.sources.get(2)?, 0, 32), call.scalar(3)?])
            .collect(),
    )
}

fn has_aperture(call: &Call<'_>, space: wavesim_mir::AddressSpace) -> Option<Parts> {
    let high = call.scalar(0)?.field(32, 32);
    Some(Parts::from_elem(
        Scalar::flag(Some(high.bits as u32) == space.aperture()).depending_on(&[high]),
        1,
    ))
}

pub(super) fn named(name: &str) -> Option<Special> {
    use wavesim_mir::AddressSpace;
    let of = |function| Special::Words(function, [u64::MAX; 2]);
    let of_24 = |function| Special::Words(function, [LOW_24; 2]);
    Some(match name {
        "amdgcn.ubfe" => of(|sources| bit_field(sources, false)),
        "amdgcn.sbfe" => of(|sources| bit_field(sources, true)),
        "amdgcn.mul.u24" => of_24(|[a, b, ..]| (a & LOW_24) * (b & LOW_24)),
        "amdgcn.mulhi.u24" => of_24(|[a, b, ..]| ((a & LOW_24) * (b & LOW_24)) >> 32),
        "amdgcn.mul.i24" => {
            of_24(|[a, b, ..]| (signed(a, 0, 24) * signed(b, 0, 24)).cast_unsigned())
        }
        "amdgcn.mulhi.i24" => {
            of_24(|[a, b, ..]| ((signed(a, 0, 24) * signed(b, 0, 24)) >> 32).cast_unsigned())
        }
        "amdgcn.alignbit" => of(|[high, low, bits, ..]| (high << 32 | low) >> (bits % 32)),
        "amdgcn.alignbyte" => of(|[high, low, bytes, ..]| (high << 32 | low) >> (bytes % 4 * 8)),
        "amdgcn.prng.b32" => of(|[a, ..]| super::scaled::next_random(a)),
        "amdgcn.perm" => of(permute_bytes),
        "amdgcn.sffbh" => of(|[a, ..]| match signed(a, 0, 32) as i32 {
            0 | -1 => u64::MAX,
            number => (number ^ number >> 31).leading_zeros().into(),
        }),
        "amdgcn.lerp" => of(|[a, b, rounds, ..]| {
            let mean =
                |n| (unsigned(a, n, 8) + unsigned(b, n, 8) + (unsigned(rounds, n, 8) & 1)) >> 1;
            (0..4).map(|index| mean(index).cast_unsigned() << (8 * index)).sum()
        }),
        "amdgcn.sad.u8" => of(|[a, b, sum, ..]| differences(a, b, 8, false) + sum),
        "amdgcn.sad.hi.u8" => of(|[a, b, sum, ..]| (differences(a, b, 8, false) << 16) + sum),
        "amdgcn.sad.u16" => of(|[a, b, sum, ..]| differences(a, b, 16, false) + sum),
        "amdgcn.msad.u8" => of(|[a, b, sum, ..]| differences(a, b, 8, true) + sum),
        "amdgcn.qsad.pk.u16.u8" => of(|sources| sliding_differences(sources, false)),
        "amdgcn.mqsad.pk.u16.u8" => of(|sources| sliding_differences(sources, true)),
        "amdgcn.mqsad.u32.u8" => Special::General(|call| {
            let (a, b) = (call.scalar(0)?, call.scalar(1)?);
            let add = |(index, &sum): (u32, &Scalar)| {
                Scalar::exact(32, differences(a.bits >> (8 * index), b.bits, 8, true) + sum.bits)
                    .depending_on(&[a, b, sum])
            };
            Some((0..4).zip(call.sources.get(2)?).map(add).collect())
        }),
        "amdgcn.sdot2" => of(|sources| plain_dot(16, true, sources)),
        "amdgcn.udot2" => of(|sources| plain_dot(16, false, sources)),
        "amdgcn.sdot4" => of(|sources| plain_dot(8, true, sources)),
        "amdgcn.udot4" => of(|sources| plain_dot(8, false, sources)),
        "amdgcn.sdot8" => of(|sources| plain_dot(4, true, sources)),
        "amdgcn.udot8" => of(|sources| plain_dot(4, false, sources)),
        "amdgcn.sudot4" => of(|sources| mixed_dot(8, sources)),
        "amdgcn.sudot8" => of(|sources| mixed_dot(4, sources)),
        "amdgcn.cvt.pk.u16" => of(|[a, b, ..]| a.min(0xffff) | b.min(0xffff) << 16),
        "amdgcn.cvt.pk" | "amdgcn.cvt.pk.i16" | "G_AMDGPU_CVT_PK_I16_I32" => of(|[a, b, ..]| {
            let [low, high] =
                [a, b].map(|word| signed(word, 0, 32).clamp(-0x8000, 0x7fff).cast_unsigned());
            low & 0xffff | high << 16
        }),
        "amdgcn.bitop3" => of(|[a, b, c, table, ..]| {
            let entry = |bit: u32| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
            (0..32).map(|bit| (table >> entry(bit) & 1) << bit).sum()
        }),
        "amdgcn.s.quadmask" => of(|[mask, ..]| quads(mask).map(|(quad, any)| any << quad).sum()),
        "amdgcn.s.wqm" => {
            of(|[mask, ..]| quads(mask).map(|(quad, any)| (0xf * any) << (4 * quad)).sum())
        }
        "amdgcn.s.bitreplicate" => {
            of(|[a, ..]| (0..32).map(|bit| (3 * (a >> bit & 1)) << (2 * bit)).sum())
        }
        "G_AMDGPU_S_MUL_U64_U32" | "G_AMDGPU_S_MUL_I64_I32" => of(|[a, b, ..]| a.wrapping_mul(b)),
        "G_GPU_MBCNT_LO" | "amdgcn.mbcnt.lo" => Special::General(|call| count_lanes_below(call, 0)),
        "G_GPU_MBCNT_HI" | "amdgcn.mbcnt.hi" => {
            Special::General(|call| count_lanes_below(call, 32))
        }
        "amdgcn.make.buffer.rsrc" => Special::General(make_resource),
        "amdgcn.is.shared" => Special::General(|call| has_aperture(call, AddressSpace::LOCAL)),
        "amdgcn.is.private" => Special::General(|call| has_aperture(call, AddressSpace::PRIVATE)),
        _ => return None,
    })
}
