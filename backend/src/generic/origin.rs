//! Follows pointers back to where they came from.

use cranelift_entity::SecondaryMap;

use super::{Opcode, definitions};
use wavesim_mir::tables::{Groups, filled};
use wavesim_mir::{self as mir, AddressSpace, Function, Inst, Operand, Ty, VReg};

/// What is known of all the pointers that a pointer may have been derived from.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Origin<T> {
    /// It is a constant or undefined.
    #[default]
    None,
    One(T),
    Several,
}

/// Whether the result points into the same object as the pointers among its operands.
pub(super) fn derives(inst: &Inst) -> bool {
    use Opcode::*;
    matches!(inst.opcode, mir::Opcode::COPY | mir::Opcode::PHI)
        || matches!(
            inst.generic(),
            Some(
                PtrAdd | PtrMask | AddrSpaceCast | Select | Freeze | Hint | Constant | ImplicitDef
            )
        )
}

/// Gives each pointer that is not derived a `label`, and hands it on to those that are.
/// Where different labels meet, `merge` may give one that stands for both.
pub(super) fn trace<T: Copy + PartialEq>(
    function: &Function,
    label: impl Fn(VReg, AddressSpace) -> T,
    merge: impl Fn(T, T) -> Option<T>,
) -> SecondaryMap<VReg, Origin<T>> {
    let mut origins = filled(function.vregs.len());
    let (mut derived, mut pending) = (Vec::new(), Vec::new());
    for inst in function.insts() {
        for value in inst.values() {
            let Some(space) = function.ty(value).address_space() else { continue };
            if derives(inst) {
                derived.extend(inst.sources().map(|source| (source, value)));
            } else {
                origins[value] = Origin::One(label(value, space));
                pending.push(value);
            }
        }
    }
    let derived = Groups::new(&derived);
    while let Some(source) = pending.pop() {
        for &value in &derived[source] {
            let joined = match (origins[value], origins[source]) {
                (Origin::None, origin) => origin,
                (known, origin) if known == origin => origin,
                (Origin::One(a), Origin::One(b)) => {
                    merge(a, b).map_or(Origin::Several, Origin::One)
                }
                _ => Origin::Several,
            };
            if std::mem::replace(&mut origins[value], joined) != joined {
                pending.push(value);
            }
        }
    }
    origins
}

/// The kernel argument or variable that a pointer points into.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Root {
    Argument(u32, Ty),
    Variable(Operand),
}

pub(super) type Roots = SecondaryMap<VReg, Origin<Option<Root>>>;

pub(super) fn roots(function: &Function) -> Roots {
    let definitions = definitions(function);
    let root = |pointer: VReg, _| {
        let (inst, ty) = (definitions[pointer]?, function.ty(pointer));
        match (inst.generic()?, inst.operands[..].get(1)?) {
            (Opcode::GlobalValue, &Operand::Global { name, .. }) => {
                Some(Root::Variable(Operand::global(name, 0)))
            }
            (Opcode::Argument, _) if !ty.is_vector() => {
                let param = &function.signature.params[inst.number(1) as usize];
                (param.ty == Some(ty) && inst.number(3) == param.size)
                    .then_some(Root::Argument(inst.number(1), ty))
            }
            _ => None,
        }
    };
    trace(function, root, |_, _| None)
}
