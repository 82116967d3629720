//! What crosses the boundary of a wavefront: its physical registers, the parameters and results in
//! them, and what the launch tells it.

use wavesim_mir::convention::{Convention, Extension, Piece, Place};
use wavesim_mir::{AddressSpace, Element, FloatFormat, InstFlags, PhysReg, RegFile};

use super::{Wave, coordinates, lanes};
use crate::float::{Arithmetic, Floats};
use crate::memory::Accessor;
use crate::rearrange::{cut, resized};
use crate::run::{Run, Stop};
use crate::step::{Parts, Query, Step, part_widths};
use crate::value::{Bits, Certainty, Scalar, Why, slice};
use crate::{AccessKind, Argument, Shown, Site, View};

/// A function passes a buffer pointer as its resource and then its offset, which is not the order of
/// its bits.
fn is_fat_pointer(piece: &Piece, run: &Run<'_>) -> bool {
    piece.element == Element::Pointer { space: AddressSpace::BUFFER_FAT, bits: 160 }
        && run.prepared.function().is_callable()
}

impl<'a> Wave<'a> {
    pub(super) fn read_register(&self, run: &Run<'_>, register: PhysReg, lane: u32) -> Parts {
        let dword = |dword| match self.registers.get(&dword) {
            _ if dword.file == RegFile::Exec => {
                Scalar::exact(32, self.active >> (32 * dword.first))
            }
            Some(row) => row[lane as usize],
            None => self.on_entry(run, dword, lane),
        };
        register.each_dword().map(dword).collect()
    }

    pub(super) fn write_register(
        &mut self,
        run: &Run<'_>,
        register: PhysReg,
        lane: u32,
        parts: &[Scalar],
    ) {
        let mut bits = Bits::of(parts);
        for dword in register.each_dword() {
            if !self.registers.contains_key(&dword) {
                let row =
                    (0..self.stride as u32).map(|lane| self.on_entry(run, dword, lane)).collect();
                self.registers.insert(dword, row);
            }
            if let Some(row) = self.registers.get_mut(&dword) {
                row[lane as usize] = bits.take(32);
            }
        }
    }

    /// What the launch, or else the ABI, puts in a dword.
    fn on_entry(&self, run: &Run<'_>, dword: PhysReg, lane: u32) -> Scalar {
        let is_by_lane = matches!(dword.file, RegFile::Vgpr | RegFile::Agpr | RegFile::Gpr);
        let item = if is_by_lane { self.first_item + u64::from(lane) } else { 0 };
        let given =
            run.launch.live_ins.iter().rev().filter(|(tuple, _)| tuple.overlaps(dword)).find_map(
                |(tuple, values)| {
                    let index =
                        item * u64::from(tuple.dwords) + u64::from(dword.first - tuple.first);
                    values.get(index.checked_rem(values.len() as u64)? as usize)
                },
            );
        if let Some(&value) = given {
            return Scalar::exact(
                32,
                if dword.file == RegFile::Scc { (value != 0).into() } else { value.into() },
            );
        }
        let preloaded = run.prepared.preloads.iter().rfind(|(tuple, _)| tuple.overlaps(dword));
        preloaded.map_or(Scalar::undefined(32), |&(tuple, query)| {
            slice(
                &self.query(run, query, lane, 32 * u32::from(tuple.dwords)),
                32 * u32::from(dword.first - tuple.first),
                32,
            )
        })
    }

    /// The answer to `query`, in `bits` bits.
    pub(super) fn query(&self, run: &Run<'_>, query: Query, lane: u32, bits: u32) -> Parts {
        let (launch, objects, width) = (run.launch, &run.objects, bits.min(u64::BITS));
        let local_id = || {
            coordinates(
                (self.index * run.prepared.target.wave().lanes() + lane).into(),
                launch.values.group,
            )
        };
        let number = |number: u32| Scalar::exact(width, number.into());
        let answer = match query {
            Query::LocalId(axis) => number(local_id()[axis]),
            Query::PackedLocalIds => {
                number(local_id().iter().rev().fold(0, |packed, id| packed << 10 | id))
            }
            Query::GroupId(axis) => number(self.group_id[axis]),
            Query::GroupIdsYz => number(self.group_id[1] & 0xffff | self.group_id[2] << 16),
            Query::WaveId => number(self.index),
            Query::Value(value) => Scalar::exact(width, launch.values.get(value)),
            Query::Pointer(segment) => objects.segment(segment, width, launch.view),
            Query::Symbol(symbol, offset) => objects.pointer(symbol, offset, width, launch.view),
            Query::Argument { index, offset, bytes } => {
                let whole: Parts = match launch.arguments.get(index) {
                    Some(Argument::Bytes(all)) => {
                        let wanted = all.iter().skip(offset as usize).take(bytes as usize);
                        let mut parts: Parts =
                            wanted.map(|&byte| Scalar::exact(8, byte.into())).collect();
                        parts.resize(bytes as usize, Scalar::undefined(8));
                        return self.as_loaded(run, parts, bits);
                    }
                    Some(&Argument::Address(address)) => {
                        Parts::from_elem(Scalar::exact(64, address), 1)
                    }
                    Some(Argument::Local(_)) => {
                        objects.local_argument(index, launch.view).into_iter().collect()
                    }
                    None => return Parts::new(),
                };
                return resized(&cut(&whole, 8 * offset, 8 * bytes), bits);
            }
        };
        resized(&[answer], bits)
    }

    /// `bytes` as a value of `bits` bits. A compiler may take the bits above a type for zeros.
    fn as_loaded(&self, run: &Run<'_>, bytes: Parts, bits: u32) -> Parts {
        let has_excess = cut(&bytes, bits, u32::MAX).iter().any(|part| part.bits != 0);
        let value = resized(&bytes, bits);
        if has_excess && run.launch.view == View::Bounded {
            value.iter().map(|part| part.with(Certainty::Poison)).collect()
        } else {
            value
        }
    }

    /// Converts between a 16-bit float and the single that stands for it in a register.
    fn convert(&self, run: &Run<'_>, piece: &Piece, value: Scalar, width: u32) -> Scalar {
        let is_bfloat = piece.element == Element::Float(FloatFormat::BFloat);
        let flags = if is_bfloat { InstFlags::BFLOAT } else { InstFlags::empty() };
        let floats =
            Floats { rules: &run.prepared.routines[0].floats, flags, view: run.launch.view };
        let converted =
            Arithmetic::named("G_FPEXT").and_then(|op| floats.arithmetic(&op, width, &[value]));
        converted.unwrap_or(Scalar::undefined(width))
    }

    /// The value of `pieces`, side by side, as the registers have them.
    pub(super) fn fetch_pieces(&self, pieces: &[Piece], lane: u32, run: &Run<'_>) -> Parts {
        let mut value = Parts::new();
        for piece in pieces {
            let bits = piece.element.bits();
            let (words, bit): (Parts, _) = match piece.place {
                Place::Register { bit, .. } => (
                    piece
                        .registers()
                        .flat_map(|dword| self.read_register(run, dword, lane))
                        .collect(),
                    bit,
                ),
                // The stack of a launched function starts at the first byte of private memory.
                Place::Stack(offset) if run.buffers.undeclared(0).is_some() => {
                    let addresses = (offset & !3..offset + bits.div_ceil(8)).step_by(4);
                    let words =
                        addresses.filter_map(|address| run.buffers.undeclared(address.into()));
                    (words.map(|word| Scalar::exact(32, word.into())).collect(), offset % 4 * 8)
                }
                Place::Stack(_) | Place::Memory(_) | Place::Unknown => {
                    value.extend(part_widths(bits).map(Scalar::undefined));
                    continue;
                }
            };
            let own = || slice(&words, 0, bits);
            match piece.extension {
                Extension::Open if is_fat_pointer(piece, run) => {
                    value.extend(cut(&words, 128, 32).into_iter().chain(cut(&words, 0, 128)))
                }
                Extension::Open => value.extend(cut(&words, bit, bits)),
                Extension::Single => value.push(self.convert(run, piece, words[0], bits)),
                // The caller has promised the extension.
                Extension::Zero if words[0].bits != own().bits => {
                    value.push(own().with(Certainty::Poison))
                }
                Extension::Sign if words[0].signed() != own().signed() => {
                    value.push(own().with(Certainty::Poison))
                }
                Extension::Zero | Extension::Sign => value.push(own()),
            }
        }
        value
    }

    /// Puts `value` in the registers of `pieces`, whose other bits become undefined.
    fn place_pieces(&mut self, pieces: &[Piece], lane: u32, value: &[Scalar], run: &Run<'_>) {
        let mut value = Bits::of(value);
        for piece in pieces {
            let own: Parts =
                part_widths(piece.element.bits()).map(|width| value.take(width)).collect();
            let Place::Register { first, bit } = piece.place else { continue };
            let below = match piece.element {
                Element::Float(FloatFormat::BFloat)
                    if !pieces
                        .iter()
                        .any(|other| other.place == Place::Register { first, bit: 0 }) =>
                {
                    Scalar::undefined(bit)
                }
                _ => slice(&self.read_register(run, first, lane), 0, bit),
            };
            let filled = |bits: u64| Scalar::exact(32, bits).depending_on(&own);
            let parts: Parts = match piece.extension {
                Extension::Open if is_fat_pointer(piece, run) => {
                    cut(&own, 32, 128).into_iter().chain(cut(&own, 0, 32)).collect()
                }
                Extension::Open => [below].into_iter().filter(|_| bit > 0).chain(own).collect(),
                Extension::Zero => resized(&own, 32),
                Extension::Sign => Parts::from_elem(filled(own[0].signed().cast_unsigned()), 1),
                Extension::Single => Parts::from_elem(self.convert(run, piece, own[0], 32), 1),
            };
            let register = PhysReg { dwords: piece.registers().count() as u8, ..first };
            self.write_register(run, register, lane, &parts);
        }
    }

    /// Leaves the outermost function's result where its convention says.
    pub(super) fn leave_result(
        &mut self,
        run: &mut Run<'a>,
        step: &'a Step,
        lane: u32,
        value: &[Scalar],
    ) -> Result<(), Stop> {
        let Convention { results, result_pointer, .. } = &run.prepared.convention;
        let Some(register) = *result_pointer else {
            self.place_pieces(results, lane, value, run);
            return Ok(());
        };
        let pointer = self.read_register(run, register, lane)[0];
        let mut accessor = Accessor { run, wave: self, step, lane };
        let mut value = Bits::of(value);
        for piece in results {
            let (Place::Memory(offset), bits) = (piece.place, piece.element.bits()) else {
                return Err(Stop::NotModelled("a result with odd widths in memory".into()));
            };
            let mut at = accessor.locate(pointer, AddressSpace::PRIVATE, bits / 8)?.plus(offset);
            for width in part_widths(bits) {
                accessor.store(AccessKind::Store, at, value.take(width))?;
                at = at.plus(width / 8);
            }
        }
        Ok(())
    }

    /// The translation of a shader reads its parameters where our backend has them. If the launch
    /// is for another compiler, they are moved there.
    pub(super) fn receive_parameters(&mut self, run: &Run<'_>) {
        let Some(own) = &run.prepared.shader_convention else { return };
        for lane in lanes(self.active) {
            let value = self.fetch_pieces(&run.prepared.convention.parameters, lane, run);
            self.place_pieces(&own.parameters, lane, &value, run);
        }
    }

    pub(super) fn show_results(&mut self, run: &mut Run<'_>) {
        let returned = lanes(self.alive)
            .filter(|&lane| self.returns[lane as usize].is_some())
            .fold(0, |mask, lane| mask | 1 << lane);
        if let Some(own) = &run.prepared.shader_convention {
            for lane in lanes(returned) {
                let value = self.fetch_pieces(&own.results, lane, run);
                self.place_pieces(&run.prepared.convention.results, lane, &value, run);
            }
        }
        for (index, &register) in run.launch.live_outs.iter().enumerate() {
            let values: Vec<_> =
                lanes(returned).map(|lane| self.read_register(run, register, lane)[0]).collect();
            // A scalar register holds one value, and nothing says whose.
            let is_torn = register.file == RegFile::Sgpr
                && run.launch.view == View::Bounded
                && (self.has_doubtful_lanes || values.iter().any(|value| value != &values[0]));
            for (lane, value) in lanes(returned).zip(values) {
                let site = Site {
                    instruction: self.returns[lane as usize].unwrap_or(0),
                    ..self.site(run, lane)
                };
                run.observer.show(
                    site,
                    Shown::LiveOut(index),
                    if is_torn { value.unreliable(Why::Lanes) } else { value },
                );
            }
        }
    }
}
