//! Shows the accesses to global memory to the race detector, and reports what it finds.
//!
//! Work-groups can order their accesses through locks and flags, which machine code does not tell
//! from other data. But nobody can wait for another without reading something atomically. So once a
//! work-group has done that, its accesses are only recorded, and raise no report themselves.

use cranelift_entity::EntitySet;
use wavesim_isa::gcn::{AtomicOp, CachePolicy};

use super::context::Context;
use super::gang::Gang;
use super::micro::{Control, Direction, Micro, Transfer};
use crate::event::{AccessKind, Space};
use crate::fault::{FaultKind, Stop};
use crate::gcn;
use crate::memory::{Actor, Addresses, GlobalShadow, LaneAccess, MAX_SHADOW_BYTES, Memory};
use crate::program::Program;
use crate::row::{LaneMask, Row, lanes};
use crate::source::OpId;

/// What a launch keeps in order to find races in global memory.
pub(crate) struct RaceDetector {
    shadow: GlobalShadow,
    /// The instructions that bypass the nearest cache, as atomic and volatile loads do.
    coherent: EntitySet<OpId>,
    group_size: u32,
    /// Whether barriers may be missing because the whole work-group runs in lock step.
    lock_step: bool,
    /// How many neighbouring work-items may rely on running in step.
    in_step: u32,
}

impl RaceDetector {
    pub(crate) fn new(
        program: &Program,
        memory: &Memory,
        group_size: u32,
        lock_step: bool,
        in_step: u32,
    ) -> RaceDetector {
        let bits = CachePolicy::GLC | CachePolicy::SCOPE | CachePolicy::SCC;
        let is_coherent = |&op: &OpId| {
            let inst = program.code::<gcn::Code>().and_then(|code| code.instruction(op));
            inst.is_some_and(|inst| inst.address.cache.intersects(bits))
        };
        let mut coherent = EntitySet::new();
        coherent.extend(program.sources().keys().filter(is_coherent));
        RaceDetector { shadow: GlobalShadow::new(memory), coherent, group_size, lock_step, in_step }
    }
}

impl Gang {
    /// Whether the detector must see a transfer, which then takes no short cut.
    #[inline]
    pub(super) fn is_watched(&self, transfer: &Transfer, cx: &Context<'_>) -> bool {
        let Some(races) = cx.races else { return false };
        let Some(wave) = lanes(self.shape.waves_of(self.selected.pieces).into()).next() else {
            return false;
        };
        let Some(route) = self.route(transfer, wave, cx) else { return true };
        if route.space != Space::Global {
            return false;
        }
        let Some(lane) = lanes(self.selected_in(wave)).next() else { return true };
        let high = route.high.map(|high| self.registers.row(high, wave));
        let low = self.registers.row(route.low, wave);
        let addresses = Addresses {
            base: route.base,
            high: high.as_ref(),
            offset: route.offset,
            ..Addresses::new(&low)
        };
        let buffer = cx.memory.locate(addresses.lane(lane));
        !matches!(transfer.direction, Direction::Load(_))
            || races.coherent.contains(cx.op)
            || buffer.is_none_or(|(buffer, _)| races.shadow.watches_loads(buffer))
    }
}

impl Context<'_> {
    /// Whether this access and an earlier one are an atomic operation and a load that only guesses
    /// the value for a compare-exchange. Compilers make such loops of the atomics that a chip lacks.
    #[cold]
    pub(super) fn is_exchange_loop(&self, now: AccessKind, earlier: AccessKind, op: OpId) -> bool {
        let load = match (now, earlier) {
            (AccessKind::Load, AccessKind::Atomic) => self.op,
            (AccessKind::Atomic, AccessKind::Load) => op,
            _ => return false,
        };
        let routine = &*self.setup.routine;
        let after = routine.owners.iter().zip(&routine.micros).skip_while(|(op, _)| **op != load);
        for (_, micro) in after {
            match micro {
                Micro::Memory(transfer) => match transfer.direction {
                    Direction::Load(_) => {}
                    Direction::Store(_) => return false,
                    Direction::Atomic { op, .. } => return op == AtomicOp::CompareSwap,
                },
                Micro::Control(control) if matches!(**control, Control::Barrier) => return false,
                _ => {}
            }
        }
        false
    }

    /// Notes that the wavefront reads global memory atomically.
    pub(super) fn synchronise(&mut self) {
        let seat = &self.seats[self.wave];
        self.locals[seat.local as usize].synchronised_group = Some(seat.id.group);
    }

    /// Shows the detector a scalar load, which the lanes that are `active` make together.
    pub(super) fn watch_uniform(
        &mut self,
        address: u64,
        bytes: u32,
        active: LaneMask,
    ) -> Result<(), Stop> {
        // Outside the buffers lie the arguments and the constants.
        if self.races.is_none() || active == 0 || self.memory.locate(address).is_none() {
            return Ok(());
        }
        // Any other work-item differs from one of these two.
        let lanes = 1 << active.trailing_zeros() | 1 << active.ilog2();
        let addresses = Addresses { base: address, ..Addresses::new(&Row::ZERO) };
        let access = LaneAccess { space: Space::Global, addresses, lanes, bytes };
        self.watch_global(AccessKind::Load, &access, &[])
    }

    /// Shows an access to the detector, if there is one and the access is to global memory.
    #[inline]
    pub(super) fn watch_global(
        &mut self,
        kind: AccessKind,
        access: &LaneAccess,
        data: &[Row],
    ) -> Result<(), Stop> {
        match self.races {
            Some(races) if access.space == Space::Global && access.lanes != 0 => {
                self.look_for_race(races, kind, access, data)
            }
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn look_for_race(
        &mut self,
        races: &RaceDetector,
        kind: AccessKind,
        access: &LaneAccess,
        data: &[Row],
    ) -> Result<(), Stop> {
        if kind == AccessKind::Load && races.coherent.contains(self.op) {
            self.synchronise();
            return Ok(());
        }
        let seat = &self.seats[self.wave];
        let local = &mut self.locals[seat.local as usize];
        local.barriers = local.barriers.wrapping_add(races.lock_step.into());
        let actor = Actor {
            first_item: seat.first_item as u32,
            group_start: (seat.id.group * u64::from(races.group_size)) as u32,
            group_size: races.group_size,
            in_step: races.in_step,
            barriers: local.barriers,
            is_synchronised: local.synchronised_group == Some(seat.id.group),
            op: self.op,
        };
        let first = access.addresses.lane(access.lanes.trailing_zeros() as usize);
        let buffer = self.memory.locate(first).map(|(buffer, _)| buffer);
        let was_full = races.shadow.is_full();
        let race = races.shadow.access(self.memory, &actor, kind, buffer, access, data);
        if !was_full && races.shadow.is_full() {
            self.warn(FaultKind::Race, 0, || {
                let limit = MAX_SHADOW_BYTES >> 20;
                format!("the detector has used its {limit} MiB, and watches no further memory")
            });
        }
        let Some(race) = race else { return Ok(()) };
        if self.is_exchange_loop(kind, race.earlier_kind, race.earlier_op) {
            return Ok(());
        }
        let by = |kind: AccessKind, item: u32| {
            let (group, item) = (item / races.group_size, item % races.group_size);
            format!("{} by work-item {item} of work-group {group}", kind.noun())
        };
        let (memory, sources) = (self.memory, self.sources);
        self.report(FaultKind::Race, 1 << race.lane, || {
            let place = match memory.locate(race.address) {
                Some((buffer, offset)) => format!("byte {offset} of {}", memory.name(buffer)),
                None => format!("address {:#x}", race.address),
            };
            format!(
                "on {place}, {} races with {} ({})",
                by(kind, actor.first_item.wrapping_add(race.lane as u32)),
                by(race.earlier_kind, race.earlier_item),
                sources.get(race.earlier_op).cloned().unwrap_or_default(),
            )
        })
    }
}
