//! Tells the loads from the program's tables from those from global memory.
//!
//! A `constant` argument lies in global memory, but the program's own tables lie after its code,
//! and a fetch must name one buffer or the other. So an address is traced to where it came from.
//! Where that is not certain, its value decides: no buffer lies below [`TABLES_END`].

use cranelift_entity::EntitySet;

use super::immediate;
use crate::generic::{Opcode as G, write_each};
use crate::mir::{AddressSpace, Common, Function, Inst, IntPredicate, Ty, VReg};
use crate::tables::Groups;

/// The fetch buffer that is the program's text section.
pub(super) const TABLE_BUFFER: u8 = 2;

/// The first address of global memory that is used.
pub(in crate::r600) const TABLES_END: u32 = 1 << 20;

/// The key in `machineFunctionInfo` of a function that relies on [`TABLES_END`].
pub(in crate::r600) const LOW_TABLES_KEY: &str = "needsLowTables";

/// The values that may be computed from a table's address, from a pointer argument, and from a
/// choice between one of those and something else.
struct Origins {
    tables: EntitySet<VReg>,
    arguments: EntitySet<VReg>,
    mixed: EntitySet<VReg>,
}

/// The sources that an instruction's result may point into the same object as.
fn bases(inst: &Inst) -> impl Iterator<Item = VReg> {
    let (skipped, taken) = match inst.generic() {
        Some(G::Sub) => (0, 1),
        Some(G::Select) => (1, 2),
        Some(G::Add | G::And | G::Or) => (0, 2),
        _ => (0, if inst.is(Common::Phi) { usize::MAX } else { 0 }),
    };
    inst.sources().skip(skipped).take(taken)
}

impl Origins {
    fn of(function: &Function) -> Self {
        let edges = function.insts().flat_map(|inst| bases(inst).map(|base| (base, inst.value(0))));
        let derived = Groups::new(&edges.collect::<Vec<_>>());
        let reach = |is_seed: &dyn Fn(&Inst) -> bool| {
            let seeds = function.insts().filter(|inst| is_seed(inst));
            let mut pending: Vec<_> = seeds.map(|inst| inst.value(0)).collect();
            let mut reached = EntitySet::new();
            while let Some(value) = pending.pop() {
                if reached.insert(value) {
                    pending.extend(&derived[value]);
                }
            }
            reached
        };
        let tables = reach(&|inst| inst.is(G::GlobalValue));
        let arguments = reach(&|inst| {
            let param = || function.signature.params.get(immediate(inst, 0) as usize)?.ty;
            inst.is(G::Argument) && param().is_some_and(|ty| ty.address_space().is_some())
        });
        let mixed = reach(&|inst| {
            let lacks = |set: &EntitySet<VReg>| {
                set.contains(inst.value(0)) && !bases(inst).all(|base| set.contains(base))
            };
            (inst.is(G::Select) || inst.is(Common::Phi)) && (lacks(&tables) || lacks(&arguments))
        });
        Self { tables, arguments, mixed }
    }

    /// `CONSTANT` for a table and `GLOBAL` for other memory, if it is certain.
    fn space(&self, address: VReg, stated: AddressSpace) -> Option<AddressSpace> {
        match (self.tables.contains(address), self.arguments.contains(address)) {
            _ if self.mixed.contains(address) => None,
            (false, true) => Some(AddressSpace::GLOBAL),
            (false, false) if stated == AddressSpace::GLOBAL => Some(AddressSpace::GLOBAL),
            (true, false) => Some(AddressSpace::CONSTANT),
            _ => None,
        }
    }
}

fn is_device_load(inst: &Inst) -> bool {
    inst.is(G::LoadWords)
        && matches!(inst.memory[0].space, AddressSpace::GLOBAL | AddressSpace::CONSTANT)
}

/// Leaves `CONSTANT` as the space of the loads from tables, and of no others.
pub(super) fn separate(function: &mut Function) {
    if !function.insts().any(|inst| inst.is(G::GlobalValue)) {
        return function.for_each_inst_mut(|inst| {
            if is_device_load(inst) {
                inst.memory[0].space = AddressSpace::GLOBAL;
            }
        });
    }
    let origins = Origins::of(function);
    write_each(function, |writer, inst| {
        if !is_device_load(&inst) {
            return writer.build.insts.push(inst);
        }
        let version = |space| {
            let mut version = inst.clone();
            version.memory[0].space = space;
            version
        };
        let offset = inst.value(inst.results().len() + 1);
        if let Some(space) = origins.space(offset, inst.memory[0].space) {
            return writer.build.insts.push(version(space));
        }
        let build = &mut writer.build;
        build.function.info.set(LOW_TABLES_KEY, true);
        let address = build.with_constant(G::Add, offset, immediate(&inst, 2).into());
        let end = build.constant(Ty::S32, TABLES_END.into());
        let is_table = build.compare(IntPredicate::Ult, address, end);
        let from_table = vec![(is_table, version(AddressSpace::CONSTANT))];
        writer.choose(from_table, version(AddressSpace::GLOBAL));
    });
}
