//! Executes micro-operations.

use wavesim_isa::r600::Gpr;

use super::code::{Action, Constant, Defect, Fate, Micro, Place};
use super::operation::Update;
use super::rows::{self, Channel};
use super::wave::Wave;
use crate::context::Context;
use crate::fault::{FaultKind, Stop};
use crate::memory::{Addresses, Transfer, byte_mask};
use crate::row::{LaneMask, Row, lanes, lanes_where};
use crate::simd::RowIndex;

impl Wave {
    /// Arithmetic is tested for first, to spare it the indirect branch of a full `match`.
    #[inline]
    pub(super) fn execute(&mut self, micro: &Micro, cx: &mut Context<'_>) -> Result<(), Stop> {
        let mask = self.mask(micro.guard);
        let Action::Compute(function, operands, _) = &micro.action else {
            return self.act(micro, mask, cx);
        };
        function.apply(cx.simd, &mut self.rows, operands, mask);
        Ok(())
    }

    #[inline(never)]
    fn act(&mut self, micro: &Micro, mask: LaneMask, cx: &mut Context<'_>) -> Result<(), Stop> {
        cx.op = micro.op;
        match micro.action {
            Action::Predicate { update, fate } => {
                self.set_predicate(update, fate, mask, cx.simd.nonzero(self.row(rows::CONDITION)));
                self.watch_predicate(update, fate, mask, cx)?;
            }
            Action::Kill(row) => {
                cx.require_defined_control(mask, self.shadow.defined(row))?;
                self.valid &= !(mask & cx.simd.nonzero(self.row(row)));
            }
            Action::ReadIndexed { into, base, index } => {
                self.rows[into as usize] = Row::ZERO;
                self.shadow.set(into, mask, LaneMask::MAX);
                self.copy_indexed(base, index, mask, cx, |indexed| (indexed, into))?;
            }
            Action::WriteIndexed { from, base, index } => {
                self.copy_indexed(base, index, mask, cx, |indexed| (from, indexed))?;
            }
            Action::ReadConstant { into, base, index } => {
                self.read_constant(into, base, index, mask, cx)?;
            }
            Action::LoopIndex => {
                let index = self.stack.loops().find_map(|frame| frame.counter?.index);
                self.rows[rows::LOOP_INDEX as usize] = Row::splat(index.map_or(0, |i| i.0 as u32));
                self.shadow.set(rows::LOOP_INDEX, LaneMask::MAX, LaneMask::MAX);
            }
            Action::Load(ref place, into) => self.load(place, into, mask, cx)?,
            Action::Store(ref place, data) => self.store(place, data, mask, cx)?,
            Action::MaskedStore { ref place, value, mask: bits } => {
                self.store_masked(place, value, bits, mask, cx)?;
            }
            Action::Atomic { ref place, update, operands, into } => {
                self.atomic(place, update, operands, into, mask, cx)?;
            }
            Action::Export(target, ref rows) => {
                cx.export(target, mask, &rows.map(|row| row.map(|row| self.value(row))));
            }
            Action::Undefine(row) => self.shadow.set(row, mask, 0),
            Action::Compute(..) | Action::Observe(_) => {}
            Action::Defect(ref defect) => report(defect, cx)?,
        }
        Ok(())
    }

    fn row(&self, row: RowIndex) -> &Row {
        &self.rows[row as usize]
    }

    #[inline(always)]
    pub(super) fn set_predicate(
        &mut self,
        update: bool,
        fate: Option<Fate>,
        mask: LaneMask,
        holds: LaneMask,
    ) {
        if update {
            self.predicate = self.predicate & !mask | holds & mask;
        }
        if let Some(fate) = fate {
            self.failed = (self.failed.0 | mask & !holds, fate);
        }
    }

    /// Shows the same to the sanitizers and the event.
    fn watch_predicate(
        &mut self,
        update: bool,
        fate: Option<Fate>,
        mask: LaneMask,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let defined = self.shadow.defined(rows::CONDITION);
        if update {
            self.predicate_defined = self.predicate_defined & !mask | defined & mask;
        }
        if fate.is_none() {
            return Ok(());
        }
        cx.event.iter_mut().for_each(|event| event.conditional_branch = true);
        cx.require_defined_control(mask, defined)
    }

    /// For each lane, finds the row that its index picks, and copies between the two rows that
    /// `direction` makes of it: from the first to the second.
    fn copy_indexed(
        &mut self,
        base: Channel,
        index: RowIndex,
        mask: LaneMask,
        cx: &mut Context<'_>,
        direction: impl Fn(RowIndex) -> (RowIndex, RowIndex),
    ) -> Result<(), Stop> {
        cx.require_defined(mask, self.shadow.defined(index), "a register index")?;
        let names = &self.launch.code.rows;
        for lane in lanes(mask) {
            let channel = i64::from(base) + 4 * i64::from(self.rows[index as usize][lane] as i32);
            let row = usize::try_from(channel).ok().and_then(|n| names.indexable.get(n));
            let Some(&indexed) = row else {
                let (gpr, count) = (channel >> 2, Gpr::COUNT);
                cx.out_of_bounds(1 << lane, || {
                    format!(
                        "relative addressing reaches register {gpr}, outside the {count} there are"
                    )
                })?;
                continue;
            };
            let (from, to) = direction(indexed);
            self.rows[to as usize][lane] = self.rows[from as usize][lane];
            if self.shadow.is_tracking() {
                self.shadow.set_undefined_bits(to, lane, self.shadow.undefined_bits(from, lane));
            }
            if let Some(event) = &mut cx.event {
                event.note_copy(names.register(from), names.register(to), 1 << lane);
            }
        }
        Ok(())
    }

    fn read_constant(
        &mut self,
        into: RowIndex,
        base: Constant,
        index: RowIndex,
        mask: LaneMask,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        cx.require_defined(mask, self.shadow.defined(index), "the index of a constant")?;
        self.shadow.set(into, mask, LaneMask::MAX);
        for lane in lanes(mask) {
            let dword = base.dword.wrapping_add(self.row(index)[lane].wrapping_mul(4));
            let value = self.launch.constant(Constant { dword, ..base });
            self.rows[into as usize][lane] = value.unwrap_or(0);
            if value.is_none() {
                cx.out_of_bounds(1 << lane, || {
                    format!("dword {dword} is out of the bounds of constant buffer {}", base.buffer)
                })?;
            }
        }
        Ok(())
    }

    #[inline]
    fn transfer<'a>(&self, place: &Place, low: &'a Row, lanes: LaneMask) -> Transfer<'a> {
        let addresses = Addresses {
            base: self.launch.base(place),
            offset: place.offset,
            defined: self.shadow.defined(place.address),
            ..Addresses::new(low)
        };
        Transfer { space: place.space, addresses, lanes, bytes: place.bytes }
    }

    fn load(
        &mut self,
        place: &Place,
        into: RowIndex,
        mask: LaneMask,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let address = *self.row(place.address);
        let transfer = self.transfer(place, &address, mask);
        let end = into + place.bytes.div_ceil(4);
        let defined = cx.load(&transfer, &mut self.rows[into as usize..end as usize])?;
        (into..end).for_each(|row| self.shadow.set(row, mask, defined));
        Ok(())
    }

    fn store(
        &self,
        place: &Place,
        data: [RowIndex; 4],
        mask: LaneMask,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let transfer = self.transfer(place, self.row(place.address), mask);
        let defined =
            data.map(|row| self.shadow.defined_bits(row, mask, |_| byte_mask(place.bytes.min(4))));
        match place.bytes.div_ceil(4) as usize {
            1 => cx.store(&transfer, std::slice::from_ref(self.row(data[0])), &defined[..1]),
            count => {
                cx.store(&transfer, &data.map(|row| *self.row(row))[..count], &defined[..count])
            }
        }
    }

    /// MSKOR is how compilers store bytes and shorts, so each lane's is executed as the store
    /// that it stands for. It then needs no order among work-groups, and no more than its own
    /// bytes within the buffer.
    fn store_masked(
        &mut self,
        place: &Place,
        value: RowIndex,
        bits: RowIndex,
        mask: LaneMask,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let (values, masks) = (self.row(value), self.row(bits));
        let skipped_bytes = |lane: usize| masks[lane].trailing_zeros() / 8 % 4;
        let address = Row::from_fn(|n| self.row(place.address)[n].wrapping_add(skipped_bytes(n)));
        let data = Row::from_fn(|lane| values[lane] >> (8 * skipped_bytes(lane)));
        let defined = self.shadow.defined_bits(value, mask, |lane| masks[lane]);
        cx.require_defined(mask, self.shadow.defined(bits), "an address")?;
        let mut others = mask;
        for bytes in [1, 2, 4] {
            let is_store = |lane: usize| {
                masks[lane] >> (8 * skipped_bytes(lane)) == byte_mask(bytes)
                    && values[lane] & !masks[lane] == 0
            };
            let storing = lanes_where(others, is_store);
            let transfer = self.transfer(&Place { bytes, ..*place }, &address, storing);
            cx.store(&transfer, &[data], &[defined])?;
            others &= !storing;
        }
        let update = |old, mask: u32, value| old & !mask | value;
        self.atomic(place, update, [bits, value], rows::DATA, others, cx)
    }

    fn atomic(
        &mut self,
        place: &Place,
        update: Update,
        [a, b]: [RowIndex; 2],
        into: RowIndex,
        mask: LaneMask,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let transfer = self.transfer(place, self.row(place.address), mask);
        let defined = self.shadow.defined(a) & self.shadow.defined(b);
        let (a, b, mut old) = (self.row(a), self.row(b), [Row::ZERO]);
        let mut update = |lane: usize, old: u64| update(old as u32, a[lane], b[lane]).into();
        let defined = cx.atomic(&transfer, defined, &mut old, &mut update)?;
        self.rows[into as usize] = old[0];
        self.shadow.set(into, mask, defined);
        Ok(())
    }
}

#[cold]
fn report(defect: &Defect, cx: &mut Context<'_>) -> Result<(), Stop> {
    match defect {
        Defect::Fault(kind, message) => Err(cx.fault(*kind, 0, message.clone())),
        Defect::Disputed(message) => cx.dispute(FaultKind::IllegalCode, || message.clone()),
        Defect::NotModelled(what) => Err(cx.not_modelled(what)),
    }
}
