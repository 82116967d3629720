//! Gives kernel arguments and global variables the form that they have on the target.

use rustc_hash::FxHashMap;

use wavesim_isa::abi::ArgumentLayout;

use crate::CompileError;
use crate::generic::argument_shape;
use crate::generic::capabilities::Capabilities;
use crate::generic::edit::replace_each;
use crate::generic::{Builder, Opcode, Values, argument_layout, one};
use wavesim_mir::{AddressSpace, Function, Global, Inst, Line, Module, Operand, Symbol, Ty, VReg};

/// Reads arguments in pieces that stay within a word, and gives local variables their addresses.
pub(super) fn lower(
    function: &mut Function,
    module: &Module,
    chip: Capabilities<'_>,
) -> Result<(), CompileError> {
    let globals = used_globals(function, module, chip)?;
    let addresses = lay_out_local_memory(function, &globals, chip)?;
    let layout = argument_layout(&function.signature, chip.target.family());
    replace_each(function, |build, inst| {
        Ok(match inst.operands[..] {
            _ if inst.is(Opcode::Argument) => Some(one(argument(build, inst, &layout, chip))),
            [_, Operand::Global { name, offset, .. }] if inst.is(Opcode::GlobalValue) => {
                let ty = build.ty(inst.value(0));
                Some(one(match addresses.get(&name) {
                    Some(&address) => build.constant(ty, i64::from(address) + i64::from(offset)),
                    None => {
                        let own = Ty::scalar(chip.address_bits(AddressSpace::GLOBAL) as u16);
                        let global = Operand::global(name, 0);
                        let start = build.value(Opcode::GlobalValue, own, [global]);
                        let start = build.op(Opcode::IntToPtr, ty, &[start]);
                        build.offset_pointer(start, offset.into())
                    }
                }))
            }
            _ => None,
        })
    })
}

fn used_globals<'m>(
    function: &Function,
    module: &'m Module,
    chip: Capabilities<'_>,
) -> Result<Vec<(Symbol, &'m Global)>, CompileError> {
    let by_name: FxHashMap<&str, &Global> =
        module.globals.iter().map(|g| (g.name.as_str(), g)).collect();
    let uses = function.insts().filter_map(|inst| match inst.operands[..] {
        [_, Operand::Global { name, .. }] if inst.is(Opcode::GlobalValue) => {
            Some((name, inst.line))
        }
        _ => None,
    });
    let mut globals = Vec::new();
    for (symbol, line) in uses {
        let name = &function[symbol];
        if let Some(&global) = by_name.get(name) {
            globals.push((symbol, global));
        } else if module.function(name).is_none() {
            return Err(CompileError::invalid(line, format!("`@{name}` is not defined")));
        } else if chip.target.gcn().is_none() {
            let message = format!("a pointer to the function `{name}` needs a GCN chip");
            return Err(CompileError::refused(line, message));
        }
    }
    Ok(globals)
}

/// Places local variables in order of use, after any with fixed addresses, and sets `ldsSize`.
fn lay_out_local_memory(
    function: &mut Function,
    globals: &[(Symbol, &Global)],
    chip: Capabilities<'_>,
) -> Result<FxHashMap<Symbol, u32>, CompileError> {
    let mut locals: Vec<_> =
        globals.iter().filter(|(_, global)| global.space == AddressSpace::LOCAL).collect();
    if let Some((_, global)) = locals.first().filter(|_| function.info.passed_words.is_some()) {
        let what = format!("the place of `@{}` in a function that is not inlined", global.name);
        return Err(CompileError::not_modelled(Line::NONE, what));
    }
    // An array of no size stands for whatever the launch adds, so it goes last.
    locals.sort_by_key(|(_, global)| (global.address.is_none(), global.size == 0));
    let mut end: u64 = function.info.local_bytes.unwrap_or(0).into();
    let mut addresses = FxHashMap::default();
    for (name, global) in locals {
        addresses.entry(*name).or_insert_with(|| {
            let address =
                global.address.map_or(end.next_multiple_of(global.align.max(4).into()), u64::from);
            end = end.max(address + u64::from(global.size));
            address as u32
        });
    }
    let (name, available) = (&chip.target.name, chip.target.lds_bytes);
    if end > available.into() {
        let has = if available == 0 { "none".to_owned() } else { available.to_string() };
        let message =
            format!("the kernel needs {end} bytes of local memory (LDS), and {name} has {has}");
        return Err(CompileError::refused(Line::NONE, message));
    }
    function.info.local_bytes = Some(end as u32);
    Ok(addresses)
}

fn argument(
    build: &mut Builder<'_>,
    inst: &Inst,
    layout: &ArgumentLayout,
    chip: Capabilities<'_>,
) -> VReg {
    let (ty, index, start) = (build.ty(inst.value(0)), inst.number(1) as usize, inst.number(2));
    // A pointer may be shorter on the target than in the source.
    let (size, _) = argument_shape(&build.function.signature.params[index], chip.target.family());
    let end = (start + inst.number(3)).min(size);
    let mut words = Values::new();
    let mut offset = start;
    while offset < end {
        let bytes = super::memory::piece_size(
            end - offset,
            (layout.offsets[index].wrapping_add(offset)) | (offset - start),
            4,
        );
        let piece = build.argument(Ty::S32, index, offset, bytes);
        super::memory::deposit(build, &mut words, offset - start, piece);
        offset += bytes;
    }
    words.resize_with(ty.bits().div_ceil(32) as usize, || build.constant(Ty::S32, 0));
    build.pack(&words, ty)
}
