//! Fuses operations into the compound ones that a chip has.
//!
//! It comes last because folding does not see through what it makes.

use cranelift_entity::SecondaryMap;

use super::accesses;
use crate::CompileError;
use crate::generic::Opcode::{self, *};
use crate::generic::capabilities::{Capabilities, Features};
use crate::generic::definitions;
use crate::generic::fold::{Detail, Old, Val, Vals, either_way, rewrite, whole};
use wavesim_mir::tables::filled;
use wavesim_mir::{Function, InstFlags, VReg};

pub(in crate::generic) fn combine(
    function: &mut Function,
    chip: Capabilities<'_>,
) -> Result<(), CompileError> {
    // Bytes are joined first, so that the shifts which this takes are folded too.
    accesses::merge_neighbours(function, chip, [1, 2]);
    let products = fusable_products(function);
    rewrite(function, whole, |old| {
        let fused = match old.opcode {
            FAdd | FSub => multiply_add(old, chip, &products),
            opcode if accesses::is_access(opcode) => return Ok(accesses::legalize(old, chip)),
            _ => None,
        };
        let results = fused.map_or_else(|| old.keep(), Vals::from);
        Ok(match results[..] {
            [value] if old.opcode.is_pure() => Vals::from(improve(value, chip).unwrap_or(value)),
            _ => results,
        })
    })?;
    accesses::merge_neighbours(function, chip, [4, 8]);
    Ok(())
}

/// The flags of each product that only additions read, so that fusing them all removes it.
fn fusable_products(function: &Function) -> SecondaryMap<VReg, Option<InstFlags>> {
    let definitions = definitions(function);
    let mut products = filled(function.vregs.len());
    for (value, inst) in definitions.iter() {
        products[value] = inst.filter(|inst| inst.is(FMul)).map(|inst| inst.flags);
    }
    for inst in function.insts().filter(|inst| !inst.is(FAdd) && !inst.is(FSub)) {
        inst.sources().for_each(|source| products[source] = None);
    }
    products
}

fn multiply_add<'f>(
    old: Old<'f, '_>,
    chip: Capabilities<'_>,
    products: &SecondaryMap<VReg, Option<InstFlags>>,
) -> Option<Val<'f>> {
    [(1, 2), (2, 1)].into_iter().find_map(|(product, other)| {
        let may_contract =
            (products[old.inst.value(product)]? & old.inst.flags).contains(InstFlags::CONTRACT);
        let opcode = match chip.has(Features::UNFUSED_MULTIPLY_ADD) {
            true => FMad,
            false => may_contract.then_some(Fma)?,
        };
        let [a, b] = old.get(product).of(FMul)?;
        let signed = |value: Val<'f>, operand| {
            if old.opcode == FSub && operand == 2 { value.unary(FNeg) } else { value }
        };
        Some(signed(a, product).ternary(opcode, b, signed(old.get(other), other)))
    })
}

/// A better way to compute `value`.
fn improve<'f>(value: Val<'f>, chip: Capabilities<'_>) -> Option<Val<'f>> {
    let opcode = value
        .opcode()
        .filter(|opcode| matches!(opcode, Add | Sub | Mul | And | Or | Xor | LShrMod | AShrMod))?;
    let [a, b] = value.of(opcode)?;
    match (value.bits(), opcode) {
        (64, Add | Sub) => {
            let [a, b, result] = [a, b, value].map(|wide| value.folder.halves(wide)[0]);
            value.folder.equate(opcode, [a, b], result);
            None
        }
        (32, Add | Sub) if chip.has(Features::MASK_COMPARISONS) => count_with_mask(opcode, a, b),
        _ if value.bits() != 32 || !chip.has(Features::BIT_OPERATIONS) => None,
        (_, Mul) => (a.known().fits(24) && b.known().fits(24)).then(|| a.binary(Mul24, b)),
        (_, And | LShrMod | AShrMod) => bit_field(opcode, a, b.constant()?),
        (_, Or | Xor) => {
            either_way(a, b, |x, y| funnel_shift(x, y).or_else(|| bit_select(opcode, x, y)))
        }
        _ => None,
    }
}

/// Adding 1 where a condition holds is subtracting the all ones that the comparison gave.
fn count_with_mask<'f>(opcode: Opcode, a: Val<'f>, b: Val<'f>) -> Option<Val<'f>> {
    let mask = |value: Val<'f>| match value.of_choice()? {
        (condition, 1, 0) => Some(condition.select(value.like(-1), 0)),
        _ => None,
    };
    match opcode {
        Add => either_way(a, b, |x, y| Some(x - mask(y)?)),
        _ => Some(a + mask(b)?),
    }
}

fn bit_field<'f>(opcode: Opcode, a: Val<'f>, constant: u64) -> Option<Val<'f>> {
    let width_of = |mask: u64| (mask + 1).is_power_of_two().then(|| u64::from(mask.count_ones()));
    let (source, offset, width) = match opcode {
        And => {
            let (source, offset) = a.of_constant(LShrMod)?;
            (source, offset, width_of(constant)?)
        }
        _ => match (a.of_constant(ShlMod), a.of_constant(And)) {
            (Some((source, raised)), _) => (source, constant.checked_sub(raised)?, 32 - constant),
            (_, Some((source, mask))) if opcode == LShrMod => {
                (source, constant, width_of(mask >> constant)?)
            }
            _ => return None,
        },
    };
    let extract = if opcode == AShrMod { SBfx } else { UBfx };
    ((1..32).contains(&width) && offset + width <= 32)
        .then(|| source.ternary(extract, offset, width))
}

fn funnel_shift<'f>(x: Val<'f>, y: Val<'f>) -> Option<Val<'f>> {
    let ((high, left), (low, right)) = (x.of_constant(ShlMod)?, y.of_constant(LShrMod)?);
    (left + right == 32).then(|| high.ternary(FShr, low, right))
}

fn bit_select<'f>(opcode: Opcode, x: Val<'f>, y: Val<'f>) -> Option<Val<'f>> {
    let select = |mask: Val<'f>, ones, zeros| {
        mask.folder.exact(BitSelect, mask.ty(), &[mask, ones, zeros], Detail::None)
    };
    let [p, q] = x.of(And)?;
    either_way(p, q, |masked, mask| {
        if let (Xor, Some([a, b])) = (opcode, masked.of(Xor)) {
            return either_way(a, b, |ones, zeros| (zeros == y).then(|| select(mask, ones, zeros)));
        }
        let [r, s] = y.of(And)?;
        either_way(r, s, |zeros, other| {
            let are_opposite = |(a, b): (u64, u64)| a ^ b == mask.ones();
            let is_complement = other.of_not() == Some(mask)
                || mask.constant().zip(other.constant()).is_some_and(are_opposite);
            is_complement.then(|| select(mask, masked, zeros))
        })
    })
}
