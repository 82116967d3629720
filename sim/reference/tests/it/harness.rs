//! Runs a function on one small buffer, and keeps all that it shows.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use wavesim_isa::Target;
use wavesim_isa::abi::LaunchValues;
use wavesim_mir::{Module, PhysReg, RegFile, TargetHint, ir};
use wavesim_reference::*;

/// The address of the buffer.
pub const BASE: u64 = 0x10_0000;

#[derive(Default)]
pub struct Seen {
    /// The last value stored at each offset of the buffer.
    pub stores: BTreeMap<u64, Scalar>,
    /// By work-item and live-out.
    pub results: BTreeMap<(u64, usize), Scalar>,
    pub adrift: Vec<(u64, Why)>,
    pub problem: Option<Problem>,
}

impl Observer for Seen {
    fn access(&mut self, access: &Access) -> ControlFlow<()> {
        if access.kind != AccessKind::Load && access.space == Shared::Global {
            self.stores.insert(access.address.wrapping_sub(BASE), access.value);
        }
        ControlFlow::Continue(())
    }

    fn adrift(&mut self, site: Site, _: Drift, why: Why) -> ControlFlow<()> {
        self.adrift.push((site.item, why));
        ControlFlow::Continue(())
    }

    fn show(&mut self, site: Site, shown: Shown, value: Scalar) {
        if let Shown::LiveOut(index) = shown {
            self.results.insert((site.item, index), value);
        }
    }

    fn problem(&mut self, problem: Problem) -> ControlFlow<()> {
        self.problem = Some(problem);
        ControlFlow::Break(())
    }
}

pub struct Buffer(pub Vec<u8>);

impl Buffers for Buffer {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let rest = self.0.get(address.wrapping_sub(BASE) as usize..);
        rest.and_then(|rest| rest.get(..bytes.len()))
            .map(|own| bytes.copy_from_slice(own))
            .is_some()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.0[(address - BASE) as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn describe(&self, address: u64) -> String {
        format!("{address:#x}")
    }

    fn undeclared(&self, _: u64) -> Option<u32> {
        None
    }
}

pub fn translate(text: &str) -> Module {
    let hint = TargetHint { triple: Some("amdgcn-amd-amdhsa".into()), ..TargetHint::default() };
    ir::import(text, &hint).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn prepare(module: &Module, name: &str) -> Prepared {
    let target = Target::named("gfx900").unwrap();
    Prepared::new(module, module.function(name).unwrap(), &target, &Compilation::default())
}

/// Runs one work-group of `items`. A kernel's argument is the buffer, and `vgprs` has the values
/// of the first registers.
pub fn launch(
    prepared: &Prepared,
    items: u32,
    vgprs: &[&[u32]],
    buffer: &mut Buffer,
) -> (Result<Report, RunError>, Seen) {
    let launch = Invocation {
        values: LaunchValues {
            grid: [items, 1, 1],
            group: [items, 1, 1],
            dimensions: 1,
            ..LaunchValues::default()
        },
        arguments: vec![Argument::Address(BASE)],
        live_ins: (0..)
            .zip(vgprs)
            .map(|(number, &values)| (PhysReg::new(RegFile::Vgpr, number, 1), values))
            .collect(),
        live_outs: prepared.returned_registers().into(),
        exec: u64::MAX,
        constant_buffers: BTreeMap::new(),
        max_steps: 100_000,
        view: View::Bounded,
        assembler: None,
        bindings: &Default::default(),
    };
    let mut seen = Seen::default();
    (prepared.run(&launch, buffer, &mut seen), seen)
}
