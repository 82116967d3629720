//! Replaces vectors by their elements, and pointers by integers.
//!
//! Whatever only rearranges bits becomes shifts, masks and changes of width. The flags that make
//! poison are dropped, and shifts get an s32 amount.

use smallvec::SmallVec;

use crate::CompileError;
use crate::generic::Opcode::{self, *};
use crate::generic::fold::{Extension, Old, Val, Vals, rewrite};
use wavesim_mir::{AddressSpace, Function, Operand, Ty};

pub(in crate::generic) fn scalarize(function: &mut Function) -> Result<(), CompileError> {
    let masks = function.insts().filter_map(|inst| match inst.operands.last() {
        Some(&Operand::ShuffleMask(mask)) => {
            Some((mask, function.shuffle_mask(mask).collect::<Vec<_>>()))
        }
        _ => None,
    });
    let masks: rustc_hash::FxHashMap<_, _> = masks.collect();
    rewrite(function, elements, |old| match old.inst.operands.last() {
        Some(Operand::ShuffleMask(mask)) => Ok(shuffle(old, &masks[mask])),
        _ => instruction(old),
    })
}

fn elements(ty: Ty) -> (Ty, usize) {
    (Ty::scalar(ty.element_bits() as u16), ty.elements().into())
}

fn instruction<'f>(old: Old<'f, '_>) -> Result<Vals<'f>, CompileError> {
    let all_sources = || old.sources().flat_map(|source| old.parts(source)).collect::<Vals<'f>>();
    let bits = || old.ty(0).element_bits();
    Ok(match old.opcode {
        ImplicitDef => {
            let (ty, count) = elements(old.ty(0));
            Vals::from_elem(old.folder.undefined(ty), count)
        }
        Hint | BuildVector | ConcatVectors => all_sources(),
        BuildVectorTrunc => all_sources().iter().map(|element| element.to(bits())).collect(),
        Bitcast | MergeValues | UnmergeValues => {
            let sources = all_sources();
            let total = sources.len() as u32 * sources[0].bits();
            (0..total)
                .step_by(bits() as usize)
                .map(|start| field(&sources, start, bits()))
                .collect()
        }
        Extract => {
            let starts = (0..old.ty(0).bits()).step_by(bits() as usize);
            starts.map(|start| field(&old.parts(1), old.inst.number(2) + start, bits())).collect()
        }
        Insert => insert(&old.parts(1), &old.parts(2), old.inst.number(3)),
        ExtractVectorElt => {
            let (index, elements) = (old.get(2).to(32), old.parts(1));
            let later = elements.iter().zip(0_u32..).skip(1);
            let chosen = match index.constant().and_then(|index| elements.get(index as usize)) {
                Some(&element) => element,
                None => later.fold(elements[0], |chosen, (&element, at)| {
                    index.equals(at).select(element, chosen)
                }),
            };
            Vals::from(chosen)
        }
        InsertVectorElt => {
            let (new, index) = (old.get(2), old.get(3).to(32));
            old.parts(1)
                .iter()
                .zip(0_u32..)
                .map(|(&element, at)| index.equals(at).select(new, element))
                .collect()
        }
        _ if let Some(offset) = super::indices::saturated(old) => Vals::from(offset),
        opcode if opcode.is_elementwise() => elementwise(old),
        _ if old
            .inst
            .operands
            .iter()
            .enumerate()
            .any(|(i, op)| op.vreg().is_some() && old.ty(i).is_vector()) =>
        {
            return Err(old.not_modelled());
        }
        _ => old.rebuild(&element_types(old), |source| old.get(source)),
    })
}

fn shuffle<'f>(old: Old<'f, '_>, mask: &[Option<u32>]) -> Vals<'f> {
    let both: Vals<'f> = old.parts(1).into_iter().chain(old.parts(2)).collect();
    let undefined = || old.folder.undefined(both[0].ty());
    mask.iter().map(|index| index.map_or_else(undefined, |index| both[index as usize])).collect()
}

/// `bits` bits from bit `start` of equal parts that lie side by side.
fn field<'f>(parts: &[Val<'f>], start: u32, bits: u32) -> Val<'f> {
    let width = parts[0].bits();
    let covered = start / width..(start + bits).div_ceil(width);
    let ty = Ty::scalar(bits as u16);
    if covered.clone().all(|index| parts[index as usize].is_undefined()) {
        return parts[0].folder.undefined(ty);
    }
    let pieces = covered.map(|index| {
        let (part, from) = (parts[index as usize], index * width);
        match from.cmp(&start) {
            std::cmp::Ordering::Less => (part >> (start - from)).to(bits),
            std::cmp::Ordering::Equal => part.to(bits),
            std::cmp::Ordering::Greater => part.to(bits) << (from - start),
        }
    });
    pieces.reduce(|low, high| low | high).unwrap_or(parts[0])
}

/// `parts` with the bits of `new` from bit `start`.
fn insert<'f>(parts: &[Val<'f>], new: &[Val<'f>], start: u32) -> Vals<'f> {
    let (width, end) = (parts[0].bits(), start + new.len() as u32 * new[0].bits());
    let replace = |(&part, from): (&Val<'f>, u32)| {
        let (low, high) = (start.max(from), end.min(from + width));
        if low >= high {
            return part;
        }
        let place = |bits: Val<'f>| bits.to(width) << (low - from);
        let bits = field(new, low - start, high - low);
        (part & !place(bits.like(-1))) | place(bits)
    };
    parts.iter().zip((0..).step_by(width as usize)).map(replace).collect()
}

fn elementwise<'f>(old: Old<'f, '_>) -> Vals<'f> {
    let types = element_types(old);
    let one = |element: usize| {
        let source = |operand: usize| old.part(operand, element);
        renamed(old, types[0].bits(), source)
            .map_or_else(|| old.rebuild(&types, source), Vals::from)
    };
    if !old.ty(0).is_vector() {
        return one(0);
    }
    let mut each: Vec<Vals<'f>> = (0..old.ty(0).elements().into()).map(one).collect();
    if matches!(
        old.opcode,
        UDiv | SDiv | URem | SRem | FpToSi | FpToUi | CtlzZeroUndef | CttzZeroUndef
    ) {
        // An element without a value must not spoil those with which it is packed later.
        each.iter_mut().for_each(|results| results[0] = results[0].unary(Freeze));
    }
    (0..types.len()).flat_map(|result| each.iter().map(move |results| results[result])).collect()
}

#[inline(always)]
fn element_types(old: Old<'_, '_>) -> SmallVec<[Ty; 4]> {
    let mut types = old.result_types();
    types.iter_mut().for_each(|ty| *ty = elements(*ty).0);
    types
}

/// One element of the operations that have a plainer name once pointers and poison are gone.
fn renamed<'f>(old: Old<'f, '_>, bits: u32, source: impl Fn(usize) -> Val<'f>) -> Option<Val<'f>> {
    let shift = |opcode: Opcode| source(1).shift(opcode, source(2).to(32));
    Some(match old.opcode {
        Freeze => source(1).defined(),
        AddrSpaceCast => cast(source(1), old.ty(1), old.ty(0)),
        PtrToInt | IntToPtr | AnyExt => source(1).to(bits),
        PtrAdd => source(1) + source(2).resize(bits, Extension::Sign),
        PtrMask => source(1) & source(2).to(bits),
        Mul => source(1) * source(2).to(bits),
        SExtInReg => source(1).extend_within(old.inst.number(2), Extension::Sign),
        Shl | ShlMod => shift(ShlMod),
        LShr | LShrMod => shift(LShrMod),
        AShr | AShrMod => shift(AShrMod),
        _ => return None,
    })
}

/// One element of a `G_ADDRSPACE_CAST`.
fn cast(pointer: Val<'_>, from: Ty, to: Ty) -> Val<'_> {
    let aperture = |ty: Ty| ty.address_space().and_then(AddressSpace::aperture);
    let resized = pointer.to(to.element_bits());
    let (null, new_null, other) =
        match (aperture(from), aperture(to), from.element_bits(), to.element_bits()) {
            (Some(high), _, 32, 64) => (u64::MAX, 0, resized | resized.like(u64::from(high) << 32)),
            (_, Some(_), 64, 32) => (0, u64::MAX, resized),
            _ => return resized,
        };
    pointer.equals(pointer.like(null)).select(other.like(new_null), other)
}
