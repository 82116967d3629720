//! Whole-quad mode: keeps the helper lanes of a pixel shader that takes derivatives.
//!
//! Every lane of a quad runs to the last instruction that needs it, and a boolean says whether the
//! lane is alive. A demotion only clears that. What could be seen from outside is done under a
//! branch on it, and the helpers are killed before the shader ends. So no later pass has to know.

use wavesim_isa::image::{Level, Operation};
use wavesim_isa::{Family, Stage, Target, WaveSize};
use wavesim_mir::{
    AddressSpace, CallingConv, Function, Inst, IntPredicate, MemFlags, Operand, Ty, VReg,
};

use super::wave::quad_votes;
use crate::generic::{Builder, Opcode, intrinsic_stem, restore_ssa, write_each};

/// What an instruction has to do with helper lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// They must execute it.
    Needs,
    /// They must not.
    Excludes,
    Demotes,
    /// It asks whether the lane is alive.
    Asks,
    Indifferent,
}

fn role(function: &Function, inst: &Inst) -> Role {
    let stem = match inst.inputs() {
        &[Operand::Intrinsic(name), ..] => intrinsic_stem(&function[name]).unwrap_or_default(),
        _ => "",
    };
    let texture = || Operation::of_r600_intrinsic(stem.strip_prefix("r600.")?);
    let operation = Operation::of_intrinsic(stem).map(|(operation, _)| operation).or_else(texture);
    let stores = inst
        .memory
        .iter()
        .any(|it| it.flags.contains(MemFlags::STORE) && it.space != AddressSpace::PRIVATE);
    // An intrinsic has no memory operand here, so its name must tell.
    let writes = |word: &str| matches!(word, "store" | "atomic" | "append" | "consume");
    let stores = stores || stem.split('.').any(writes);
    match stem {
        "amdgcn.wqm" | "r600.ddx" | "r600.ddy" => Role::Needs,
        "amdgcn.wqm.demote" => Role::Demotes,
        "amdgcn.ps.live" | "amdgcn.live.mask" => Role::Asks,
        "amdgcn.exp" | "amdgcn.exp.compr" | "r600.store.swizzle" => Role::Excludes,
        _ if operation.is_some_and(|it| it.level == Level::Implicit) => Role::Needs,
        _ if stores || inst.is(Opcode::Trap) || operation.is_some_and(Operation::writes) => {
            Role::Excludes
        }
        _ => Role::Indifferent,
    }
}

/// Ends each quad whose four lanes are here and have all been demoted, as it has no one to help.
fn kill_dead_quads(build: &mut Builder<'_>, live: VReg, wave: WaveSize) {
    let dead = build.with_constant(Opcode::Xor, live, -1);
    let votes = quad_votes(build, dead, wave);
    let others = build.with_constant(Opcode::Xor, votes, 0xf);
    let none = build.constant(build.ty(votes), 0);
    let is_deserted = build.compare(IntPredicate::Eq, others, none);
    build.define(Opcode::Kill, &[], [is_deserted.into()]);
}

pub(super) fn keep_helpers(function: &mut Function, target: &Target) {
    let family = target.family();
    let has = |wanted| function.insts().any(|inst| role(function, inst) == wanted);
    let is_pixel_shader = function.signature.convention == CallingConv::Shader(Stage::Pixel);
    // The R600 family sees to the helpers that a shader starts with.
    let has_own_helpers = family == Family::Gcn || has(Role::Demotes);
    if !is_pixel_shader || !has_own_helpers || !has(Role::Needs) {
        return;
    }
    let live = function.new_value(Ty::S1);
    let mut tails = exact_tails(function).into_iter().peekable();
    let mut position = 0;
    let mut has_helpers = true;
    write_each(function, |writer, inst| {
        let build = &mut writer.build;
        if tails.next_if_eq(&position).is_some() {
            let dead = build.with_constant(Opcode::Xor, live, -1);
            build.define(Opcode::Kill, &[], [dead.into()]);
            has_helpers = false;
        }
        position += 1;
        has_helpers |= inst.is(Opcode::Return);
        let first_source = inst.sources().next();
        match (role(build.function, &inst), first_source) {
            (Role::Demotes, Some(stays)) => {
                build.define(Opcode::And, &[live], [live.into(), stays.into()]);
                if family == Family::Gcn {
                    kill_dead_quads(build, live, target.wave());
                }
            }
            (Role::Asks, _) => inst.values().for_each(|result| build.copy(result, live)),
            (Role::Excludes, _) if has_helpers => writer.only_if(live, inst),
            _ => build.insts.push(inst),
        }
    });
    let entry = function.entry();
    function[entry].insts.insert(0, Inst::new(Opcode::WholeQuads, [Operand::def(live)]));
    restore_ssa(function);
}

/// For each block that returns, the number of the first instruction from which it can do without
/// helper lanes.
fn exact_tails(function: &Function) -> Vec<usize> {
    let matters = |inst: &Inst| matches!(role(function, inst), Role::Needs | Role::Demotes);
    let mut tails = Vec::new();
    let mut start = 0;
    for data in function.layout.iter().map(|&block| &function[block]) {
        if data.insts.last().is_some_and(|last| last.is(Opcode::Return)) {
            tails.push(
                start
                    + data
                        .insts
                        .iter()
                        .rposition(matters)
                        .map_or(data.first_non_phi(), |last| last + 1),
            );
        }
        start += data.insts.len();
    }
    tails
}
