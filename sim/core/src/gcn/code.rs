//! A GCN program at rest.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavesim_isa::Target;
use wavesim_isa::gcn::object::{Config, EntryKind, Image, LinkedVariable};
use wavesim_isa::gcn::{Inst, Op};

use super::abi::{self, Bound, Interface};
use super::hazards::{self, Exposures, Padding, Rule};
use super::layout::Layout;
use super::lower::Kills;
use super::meaning::common::AndNot;
use super::waits::{self, Waits};
use super::wave::GcnSequencer;
use crate::dispatch::Dispatch;
use crate::engine::micro::{Micro, Test, Use};
use crate::engine::slots::{EXEC, SCC, VCC};
use crate::engine::{Routine, StepIndex, Traits};
use crate::family::{self, BoundProgram};
use crate::fault::RunError;
use crate::memory::Memory;
use crate::options::{Options, Sanitize};
use crate::source::{OpId, Register};

/// The GCN form of a [`Program`](crate::Program). Each instruction is one step of its routine.
pub struct Code {
    pub(super) target: Target,
    pub(super) layout: Layout,
    pub(super) routine: Arc<Routine>,
    /// For each step, the machine instruction, if it is exactly one.
    pub(super) instructions: Vec<Option<Inst>>,
    pub(super) kills: Kills,
    pub(super) interface: Interface,
    pub(super) bound: Bound,
    pub(crate) image: Arc<Image>,
    /// Whether it is sure to wait for its loads, once that has been asked; and for its stores at
    /// barriers too.
    pub(super) waits_are_proven: [OnceLock<bool>; 2],
    /// The rules that some path through it may break, likewise.
    pub(super) suspects: OnceLock<Vec<&'static Rule>>,
}

impl Code {
    /// The machine instruction that `op` is. A pseudo-instruction may have none.
    pub fn instruction(&self, op: OpId) -> Option<&Inst> {
        self.instructions.get(op.index())?.as_ref()
    }

    /// Whether `op` takes the lanes of a mask out of EXEC, as the end of a loop's trip does.
    pub fn removes_lanes(&self, op: OpId) -> bool {
        let removes = |micro: &Micro| match micro {
            Micro::Scalar { meaning, output: EXEC, inputs: [EXEC, ..] } => {
                meaning.is::<AndNot<u32>>() || meaning.is::<AndNot<u64>>()
            }
            _ => false,
        };
        self.routine
            .steps
            .get(op.index())
            .is_some_and(|step| self.routine.micros_of(step).iter().any(removes))
    }

    /// The resources that the program declares. MIR declares no registers.
    pub(crate) fn config(&self) -> &Config {
        &self.interface.config
    }

    /// The local memory that anything but a kernel declares, although it may reach all there is.
    pub(crate) fn declared_local_bytes(&self) -> Option<u32> {
        (self.interface.kind != Some(EntryKind::Kernel)).then_some(self.image.lds_end)
    }

    /// The steps that may follow one, but for those at an address in registers.
    pub(super) fn successors(&self, step: StepIndex) -> SmallVec<[StepIndex; 2]> {
        let micros = self.routine.micros_of(&self.routine.steps[step as usize]);
        let falls_through = micros.iter().all(|micro| match micro {
            Micro::Branch { test, .. } => *test != Test::Always,
            Micro::Control(control) => !control.is_final() && !micro.jumps_anywhere(),
            _ => true,
        });
        micros.iter().filter_map(Micro::target).chain(falls_through.then_some(step + 1)).collect()
    }

    /// Whether a missing wait for memory is reported. In MIR, that is up to the sanitizers.
    pub(super) fn checks_waits(&self, options: &Options) -> bool {
        let by_default = self.interface.is_machine_code && !options.ignore_hazards;
        self.interface.has_waits && (by_default || options.sanitize != Sanitize::Off)
    }

    /// Whether a store that is still under way at a barrier is looked for.
    pub(super) fn checks_barriers(&self, options: &Options) -> bool {
        self.interface.waits_at_barriers && sanitizes_hazards(options)
    }

    /// Whether the waits that the calling convention asks for are looked for.
    pub(super) fn checks_calls(&self, options: &Options) -> bool {
        self.interface.waits_at_calls && sanitizes_hazards(options)
    }

    /// The rules that it may break, if that would be reported. One that is not certain does not slow
    /// down a run that has not asked for scrutiny.
    pub(super) fn watched_rules(&self, options: &Options) -> impl Iterator<Item = &'static Rule> {
        let scrutinises = options.strict || options.sanitize != Sanitize::Off;
        let is_checked = self.interface.has_wait_states && !options.ignore_hazards;
        let suspects = if is_checked { self.suspects() } else { &[] };
        suspects.iter().copied().filter(move |rule| scrutinises || rule.is_certain_in(self))
    }

    fn suspects(&self) -> &[&'static Rule] {
        self.suspects.get_or_init(|| hazards::suspects(self, Padding::Counts))
    }

    /// Whether it is clear of hazards, and would not be without its `s_nop`s. In MIR that shows that
    /// the wait states have been inserted.
    pub fn is_padded(&self) -> bool {
        let has_nops = self.instructions.iter().flatten().any(|inst| inst.op == Op::S_NOP);
        let is_clear = |rules: &[&Rule]| !rules.iter().any(|rule| rule.is_certain_in(self));
        has_nops
            && is_clear(self.suspects())
            && !is_clear(&hazards::suspects(self, Padding::Ignored))
    }

    /// The registers that `op` reads, EXEC among them, and those that it writes. Any that M0
    /// chooses are left out.
    pub(crate) fn registers_used(&self, op: OpId) -> [BTreeSet<Register>; 2] {
        let step = &self.routine.steps[op.index()];
        let (mut reads, mut writes) = (BTreeSet::new(), BTreeSet::new());
        reads.extend(step.traits.contains(Traits::PER_LANE).then_some(Register::Scalar(EXEC)));
        for micro in self.routine.micros_of(step) {
            micro.visit(self.routine.mask_dwords(), |register, role| match role {
                _ if !self.layout.is_state(register) => {}
                Use::Read => reads.extend((!writes.contains(&register)).then_some(register)),
                Use::Write(_) => writes.extend([register]),
            });
        }
        [reads, writes]
    }
}

fn sanitizes_hazards(options: &Options) -> bool {
    options.sanitize != Sanitize::Off && !options.ignore_hazards
}

impl family::Code for Code {
    fn launch(
        self: Arc<Self>,
        dispatch: &Dispatch,
        memory: &mut Memory,
        options: &Options,
    ) -> Result<BoundProgram, RunError> {
        let setup = abi::launch(&self, dispatch, memory, options)?;
        let waves_in_group =
            dispatch.group.iter().product::<u32>().div_ceil(self.routine.wave_lanes);
        Ok(BoundProgram {
            setup,
            sequencer: Box::new(GcnSequencer {
                code: self,
                waves_in_group,
                waits: Waits::default(),
                exposures: Exposures::default(),
            }),
        })
    }

    fn needs_watching(&self, options: &Options) -> bool {
        let with_barriers = self.checks_barriers(options);
        let proven = &self.waits_are_proven[usize::from(with_barriers)];
        self.watched_rules(options).next().is_some()
            || self.checks_calls(options) && waits::unwaited_at_entry(self).is_some()
            || self.checks_waits(options)
                && !proven.get_or_init(|| waits::is_proven(self, with_barriers))
    }

    fn variables(&self) -> &[LinkedVariable] {
        self.image.variables()
    }

    fn registers(&self) -> Vec<Register> {
        let masks =
            [EXEC, VCC].into_iter().flat_map(|first| first..first + self.routine.mask_dwords());
        let flags: Vec<_> = masks.chain([SCC]).map(Register::Scalar).collect();
        let mut used = BTreeSet::new();
        for micro in &self.routine.micros {
            micro.visit(self.routine.mask_dwords(), |register, _| used.extend([register]));
        }
        used.retain(|&register| !flags.contains(&register) && self.layout.name(register).is_some());
        used.into_iter().chain(flags).collect()
    }

    fn register_name(&self, register: Register) -> String {
        self.layout.name(register).unwrap_or_else(|| "a temporary".to_owned())
    }

    fn registers_named(&self, name: &str) -> Option<Vec<Register>> {
        self.layout.named(name)
    }
}
