//! Compares what two runs left in memory.
//!
//! Stores may be split, merged and reordered, so only the last write to each byte counts. Where
//! work-items store different values to one byte in no fixed order, any of them may come last, so
//! each that stores there in the later form is held to what it stored in the earlier.

use std::collections::BTreeSet;

use wavesim_core::undeclared_word;
use wavesim_driver::Element;

use super::{Judged, Pair, Place, Values};
use crate::footprint::{Region, Span, Write};
use crate::trace::Shared;
use wavesim_reference::{Scalar, slice};

impl<'a> Pair<'a> {
    pub(super) fn final_memory(&mut self) -> Judged {
        let footprints = [self.expected, self.actual].map(|trace| &trace.log.footprint);
        let nothing = Region::default();
        for space in footprints.iter().flat_map(|all| all.spaces()).collect::<BTreeSet<_>>() {
            let Some(first_result) = self.first_result_in(space) else { continue };
            let [expected, actual] = footprints.map(|all| all.region(space).unwrap_or(&nothing));
            let regions = Regions { space, expected, actual };
            for (span, write) in expected.last_writes().filter(|w| w.0.address >= first_result) {
                self.written(&regions, span, write)?;
            }
            for (span, write) in actual.last_writes().filter(|w| w.0.address >= first_result) {
                self.unless_written(&regions, span, write)?;
            }
            // What a work-item stores after a race is open anyway.
            if !footprints[0].sharing.races {
                for write in expected.overtaken().filter(|write| write.address >= first_result) {
                    self.overtaken(&regions, write)?;
                }
            }
        }
        Ok(())
    }

    /// The address from which `space` holds results. A compiler lays out its own variables in local
    /// memory as it likes, and they end with the work-group.
    pub(super) fn first_result_in(&self, space: Shared) -> Option<u64> {
        if matches!(space, Shared::Private(_)) && self.terms.has_large_frame {
            return None;
        } else if !space.is_local() {
            return Some(0);
        }
        Some(self.expected.log.own_local_bytes?.max(self.actual.log.own_local_bytes?))
    }

    /// Judges a `span` that the earlier form wrote.
    fn written(&mut self, regions: &Regions, span: Span, write: &Write) -> Judged {
        // Most values are stored by the same work-item in the same piece, and need no search.
        if let Some(found) = regions.actual.whole_write(span)
            && write.span() == span
            && found.item() == write.item()
            && self.terms.floats.tolerance.is_none()
        {
            return self.judge(Values {
                place: Place::Memory(regions.space, span.address),
                expected: Some(write.value),
                actual: Some(found.value),
                items: [Some(write.item()); 2],
                origin: Some(found.origin),
            });
        }
        if let Some(whole) = self.whole_value(regions, span, write) {
            let is_first = span.address == whole.address;
            return if is_first { self.judge_span(regions, whole) } else { Ok(()) };
        }
        if !write.contested {
            return self.judge_span(regions, span);
        }
        span.addresses()
            .try_for_each(|address| self.judge_span(regions, Span { address, bytes: 1 }))
    }

    /// Judges what would have been left had the work-item behind `write` come last.
    fn overtaken(&mut self, regions: &Regions, write: &Write) -> Judged {
        let (span, item) = (write.span(), write.item());
        let own = |region: &Region| {
            let write_at = |address| region.last_write_of(item, address);
            let is_whole = span.addresses().all(|address| write_at(address).is_some());
            self.contents(regions.space, span, write_at).filter(|_| is_whole)
        };
        let (expected @ Some(_), actual @ Some(_)) = (own(regions.expected), own(regions.actual))
        else {
            return Ok(());
        };
        self.judge(Values {
            place: Place::Memory(regions.space, span.address),
            expected,
            actual,
            items: [Some(item); 2],
            origin: regions.actual.last_write_of(item, span.address).map(|found| found.origin),
        })
    }

    /// The value that `span` is a part of, if all of it is still there. A float with some slack is
    /// judged whole, since its bytes say less than it does.
    fn whole_value(&self, regions: &Regions, span: Span, write: &Write) -> Option<Span> {
        // The engine stores a double as two dwords.
        let is_in_double = self.terms.floats.tolerance.is_some()
            && self.buffer_at(Place::Memory(regions.space, span.address)) == Some(Element::F64);
        let whole =
            if is_in_double { Span { address: span.address & !7, bytes: 8 } } else { write.span() };
        let is_part = |other: &Write| !other.contested && (is_in_double || other.is(write));
        let is_intact =
            || whole.addresses().all(|at| regions.expected.last_write(at).is_some_and(is_part));
        (whole != span && is_intact()).then_some(whole)
    }

    fn judge_span(&mut self, regions: &Regions, span: Span) -> Judged {
        let writes = || span.addresses().filter_map(|address| regions.actual.last_write(address));
        let found = writes().find(|write| self.is_adrift(write.item())).or(writes().next());
        let wanted = |address| {
            let own = found.and_then(|found| regions.expected.last_write_of(found.item(), address));
            own.or(regions.expected.last_write(address))
        };
        self.judge(Values {
            place: Place::Memory(regions.space, span.address),
            expected: self.contents(regions.space, span, wanted),
            actual: self.contents(regions.space, span, |at| regions.actual.last_write(at)),
            items: [wanted(span.address), found].map(|write| write.map(Write::item)),
            origin: found.map(|write| write.origin),
        })
    }

    /// Judges the bytes of `span` that only the later form wrote. It may write back what was there.
    fn unless_written(&mut self, regions: &Regions, span: Span, write: &Write) -> Judged {
        let is_extra = |&address: &u64| regions.expected.last_write(address).is_none();
        if regions.expected.whole_write(span).is_some()
            || regions.expected.covers(span)
            || self.expected.log.strays.contains_key(&write.item())
        {
            return Ok(());
        }
        let spans = match span.addresses().all(|address| is_extra(&address)) {
            true => vec![span],
            false => span
                .addresses()
                .filter(is_extra)
                .map(|address| Span { address, bytes: 1 })
                .collect(),
        };
        for span in spans {
            let (before, actual) = (self.contents(regions.space, span, |_| None), write.part(span));
            if before.is_none_or(|before| before.bits != actual.bits) {
                self.judge(Values {
                    place: Place::Memory(regions.space, span.address),
                    expected: before,
                    actual: Some(actual),
                    items: [None, Some(write.item())],
                    origin: Some(write.origin),
                })?;
            }
        }
        Ok(())
    }

    /// What `span` holds, given the last write to each byte. None if some byte was not written and
    /// its first contents are not known.
    fn contents<'w>(
        &self,
        space: Shared,
        span: Span,
        last_write: impl Fn(u64) -> Option<&'w Write>,
    ) -> Option<Scalar> {
        if let Some(write) = last_write(span.address)
            && write.span() == span
            && span.addresses().all(|at| last_write(at).is_some_and(|other| other.is(write)))
        {
            return Some(write.value);
        }
        let byte = |address| match last_write(address) {
            Some(write) => Some(write.part(Span { address, bytes: 1 })),
            None if space == Shared::Global => {
                let mut byte = [0];
                self.start.memory.read(address, &mut byte).ok()?;
                Some(Scalar::exact(8, byte[0].into()))
            }
            None if matches!(space, Shared::Private(_) | Shared::Local(_)) => Some(
                Scalar::exact(32, undeclared_word(address & !3).into())
                    .field(address as u32 % 4 * 8, 8),
            ),
            None => None,
        };
        let bytes: Option<smallvec::SmallVec<[_; 8]>> = span.addresses().map(byte).collect();
        Some(slice(&bytes?, 0, 8 * span.bytes))
    }
}

/// One address space in both runs.
struct Regions<'a> {
    space: Shared,
    expected: &'a Region,
    actual: &'a Region,
}
