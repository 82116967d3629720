//! The usual access to memory: aligned, defined, and within one buffer.
//!
//! The buffer is found once for all the wavefronts that agree on the scalar part of the address.
//! Each piece of lanes is then checked and moved at once. Nothing here reports: a piece that is
//! unusual in any way is left untouched, for `transfer.rs` to go through lane by lane.

use wavesim_isa::gcn::AtomicOp;

use super::context::Context;
use super::gang::Gang;
use super::layout::WaveMask;
use super::micro::{Addressing, Buffer, Direction, Transfer};
use super::mover::{Mover, Reach, Route, Storage, are_usable};
use super::registers::RegisterFile;
use super::resource::Position;
use super::slots::{M0, RowIndex, ZERO_ROW};
use crate::event::{AccessKind, Space};
use crate::memory::{Addresses, LaneAccess, Location, byte_mask};
use crate::script::Sweep;
use crate::simd::{Piece, Strip, Vectors, Walk, ones, specialise};
use crate::source::Register;

impl Gang {
    /// Does what it can of a vector access. Returns the pieces that are left.
    #[inline(never)]
    pub(super) fn transfer_directly(&mut self, transfer: &Transfer, cx: &Context<'_>) -> u32 {
        specialise!(cx.simd, vectors => self.transfer_runs(vectors, transfer, cx))
    }

    /// The same, and adds it to the wavefronts' scripts.
    #[inline(never)]
    pub(super) fn transfer_on_record(&mut self, transfer: &Transfer, cx: &mut Context<'_>) -> u32 {
        let Some(recording) = &mut cx.recording else { return self.selected.pieces };
        // The access may overwrite its addresses, so they are worked out first.
        let mut planned = std::mem::take(&mut recording.recorder.planned);
        planned.resize(self.shape.waves as usize, Sweep::NONE);
        specialise!(cx.simd, _ => {
            let waves = self.shape.waves_of(self.selected.pieces);
            for wave in ones(waves) {
                self.plan(transfer, wave, &mut planned[wave], cx);
            }
            let left = self.transfer_directly(transfer, cx);
            let Some(recording) = &mut cx.recording else { return left };
            for wave in ones(waves) {
                planned[wave].lanes &= !self.shape.lanes_of_pieces(left, wave);
                if planned[wave].lanes != 0 {
                    recording.access(wave, &planned[wave]);
                }
            }
            recording.recorder.planned = planned;
            left
        })
    }

    /// Works out one wavefront's part of an access, and saves what that would overwrite.
    #[inline(always)]
    fn plan(&self, transfer: &Transfer, wave: usize, sweep: &mut Sweep, cx: &mut Context<'_>) {
        let Some(Route { space, base, high, low, offset, .. }) = self.route(transfer, wave, cx)
        else {
            return sweep.lanes = 0;
        };
        let kind = match transfer.direction {
            Direction::Load(_) => AccessKind::Load,
            Direction::Atomic { op: AtomicOp::MaskOr, output: None, .. }
                if space == Space::Global =>
            {
                AccessKind::Store
            }
            Direction::Atomic { .. } => AccessKind::Atomic,
            Direction::Store(_) => AccessKind::Store,
        };
        let low = &self.registers.row(low, wave);
        let high = Some(&self.registers.row(high.unwrap_or(ZERO_ROW), wave));
        let addresses = Addresses { base, high, offset, ..Addresses::new(low) };
        let access =
            LaneAccess { space, addresses, lanes: self.selected_in(wave), bytes: transfer.bytes };
        if kind != AccessKind::Load {
            cx.save(&access);
        }
        *sweep = Sweep::of(kind, &access);
    }

    #[inline(always)]
    fn transfer_runs(
        &mut self,
        vectors: impl Vectors,
        transfer: &Transfer,
        cx: &Context<'_>,
    ) -> u32 {
        let (mut waves, mut left) =
            (self.shape.waves_of(self.selected.pieces), self.selected.pieces);
        while waves != 0 {
            let mut run = self.alike(vectors, transfer.addressing, waves);
            let leader = run.trailing_zeros() as usize;
            let mut route = self.route(transfer, leader, cx);
            if let Some(Route { high: Some(high), .. }) = route
                && !self.is_uniform(vectors, high, run)
            {
                run = 1 << leader;
                if !self.is_uniform(vectors, high, run) {
                    route = None;
                }
            }
            waves &= !run;
            let pieces = self.shape.pieces_of(run) & left;
            if let Some(route) = &route
                && self.is_defined(vectors, transfer, route, run)
            {
                left &= !self.follow(vectors, transfer, route, pieces, cx);
            }
            if left & pieces != 0 && matches!(transfer.direction, Direction::Atomic { .. }) {
                break;
            }
        }
        left
    }

    /// Whether a row is the same in all the selected lanes of some wavefronts.
    #[inline(always)]
    fn is_uniform(&mut self, vectors: impl Vectors, row: RowIndex, waves: WaveMask) -> bool {
        let (selected, file) = (&self.selected, &mut self.registers);
        let pieces = self.shape.pieces_of(waves) & selected.pieces;
        let first = pieces.trailing_zeros() as usize;
        let value = file.piece(row, first)[selected.masks[first].trailing_zeros() as usize];
        let row = Strip::row(file.first_piece(row));
        let rows = Walk::new(&mut file.pieces, [row], []);
        let mut differences = Piece::ZERO;
        for piece in ones(pieces) {
            let values = rows.input(0, piece);
            let more = Piece::from_fn(|lane| differences[lane] | (values[lane] ^ value));
            selected.write(vectors, piece, &mut differences, &more);
        }
        vectors.equal(&differences, 0) == u32::MAX
    }

    /// The first of `waves`, and those right after it whose addresses have the same scalar parts.
    #[inline(always)]
    pub(super) fn alike(
        &self,
        vectors: impl Vectors,
        addressing: Addressing,
        waves: WaveMask,
    ) -> WaveMask {
        let leader = waves.trailing_zeros() as usize;
        let mut alike = waves;
        for slots in &addressing.slots() {
            for slot in slots.clone() {
                alike &= self.registers.waves_like(vectors, slot, leader);
            }
        }
        let others = waves & !alike;
        alike & (others & others.wrapping_neg()).wrapping_sub(1)
    }

    /// The addresses of a wavefront, if they are of a simple kind.
    #[inline(always)]
    pub(super) fn route(
        &self,
        transfer: &Transfer,
        wave: usize,
        cx: &Context<'_>,
    ) -> Option<Route> {
        let narrow = |space, base, low| Route {
            space,
            base,
            high: None,
            low,
            offset: transfer.offset as u32,
            limit: u32::MAX,
        };
        let from = |base: u64, low| Route {
            offset: 0,
            ..narrow(Space::Global, base.wrapping_add_signed(transfer.offset.into()), low)
        };
        Some(match transfer.addressing {
            Addressing::Local { address, limited } => {
                let limit =
                    if limited { self.registers.slot(M0, wave).checked_sub(1)? } else { u32::MAX };
                Route { limit, ..narrow(Space::Local, 0, address) }
            }
            Addressing::Private(offset) => narrow(Space::Private, 0, offset),
            Addressing::Narrow { base, address } => {
                narrow(Space::Global, self.registers.slots(base, 2, wave), address)
            }
            // No buffer lies in an aperture, so a flat access to one reaches none.
            Addressing::Global(low) | Addressing::Flat(low) => {
                Route { high: Some(low + 1), ..from(0, low) }
            }
            Addressing::Based { base, offset } => from(self.registers.slots(base, 2, wave), offset),
            Addressing::Buffer(buffer) => self.buffer_route(transfer, buffer, wave, cx)?,
            Addressing::Uniform { .. } | Addressing::UniformBuffer { .. } => return None,
        })
    }

    #[inline(always)]
    fn buffer_route(
        &self,
        transfer: &Transfer,
        buffer: Buffer,
        wave: usize,
        cx: &Context<'_>,
    ) -> Option<Route> {
        let (resources, resource) = (cx.setup.resources?, self.resource(buffer.resource, wave));
        let base = resource.base() + u64::from(self.registers.slot(buffer.scalar_offset, wave));
        let offset = transfer.offset as u32;
        let route = Route {
            space: Space::Global,
            base,
            high: None,
            low: buffer.offset.unwrap_or(ZERO_ROW),
            offset,
            limit: u32::MAX,
        };
        if buffer.addr64 {
            let high = buffer.offset.map(|low| low + 1);
            return Some(Route {
                base: resource.addr64_base(base + u64::from(offset)),
                high,
                offset: 0,
                ..route
            });
        }
        if resource.base() >> 32 == u64::from(resources.scratch) {
            let frame = base as u32 / cx.setup.routine.wave_lanes;
            return Some(Route {
                space: Space::Private,
                base: 0,
                offset: offset.wrapping_add(frame),
                ..route
            });
        }
        // In such a buffer, whatever lies below something that is in range is in range too.
        let is_plain =
            buffer.index.is_none() && !buffer.formatted && resource.is_linear(resources.generation);
        let limit = resource.records().checked_sub(transfer.bytes)?;
        let last = Position { lane: 0, index: None, offset: limit };
        (is_plain && resource.holds(last, transfer.bytes, resources.generation))
            .then_some(Route { limit, ..route })
    }

    /// Whether the sanitizers have nothing to say about an access by `waves`.
    #[inline(always)]
    fn is_defined(
        &self,
        vectors: impl Vectors,
        transfer: &Transfer,
        route: &Route,
        waves: WaveMask,
    ) -> bool {
        let Some(shadow) = &self.shadow else { return true };
        if route.space == Space::Local {
            return false;
        }
        let mut doubts = 0;
        for slots in &transfer.addressing.slots() {
            doubts |= shadow.doubting_waves(vectors, slots.start, slots.len() as u32) & waves;
        }
        let dwords = transfer.bytes.div_ceil(4);
        let data = match transfer.direction {
            Direction::Store(data) if route.space != Space::Private => [(data, dwords), (data, 0)],
            Direction::Atomic { operands: [data, other], .. } => [(data, dwords), (other, dwords)],
            _ => [(0, 0); 2],
        };
        let low = (route.low, u32::from(route.low != ZERO_ROW));
        let high = route.high.map_or((0, 0), |row| (row, 1));
        for &(first, dwords) in &[low, high, data[0], data[1]] {
            for row in first..first + dwords {
                if self.is_known_defined(vectors, row) {
                    continue;
                }
                for piece in ones(self.shape.pieces_of(waves) & self.selected.pieces) {
                    doubts |=
                        shadow.doubting_lanes(vectors, row, 1, piece) & self.selected.masks[piece];
                }
            }
        }
        doubts == 0
    }

    /// Makes an access in some `pieces`. Returns those in which it could.
    #[inline(always)]
    fn follow(
        &mut self,
        vectors: impl Vectors,
        transfer: &Transfer,
        route: &Route,
        pieces: u32,
        cx: &Context<'_>,
    ) -> u32 {
        let bytes = transfer.bytes;
        if route.space == Space::Private {
            return self.access_private(vectors, transfer, route, pieces, cx.setup.scratch_bytes);
        }
        let Some(reach) = self.reach(route, bytes, pieces.trailing_zeros() as usize, cx) else {
            return 0;
        };
        let mut mover = Mover {
            file: &mut self.registers,
            patterns: &mut self.patterns,
            trails: &mut self.trails,
            selected: &self.selected,
            route,
            reach,
            bytes,
        };
        let (done, output) = match transfer.direction {
            Direction::Load(Register::Vector(output)) => {
                (mover.load(cx.simd, output, pieces), Some(output))
            }
            Direction::Store(data) => (mover.store(cx.simd, data, pieces), None),
            Direction::Atomic { op, operands, output } if bytes == 4 => {
                (mover.update(cx.simd, op, operands, output, pieces), output)
            }
            _ => (0, None),
        };
        if let Some(edition) = reach.edition
            && !matches!(transfer.direction, Direction::Load(_))
        {
            edition.note_write();
        }
        if let (Some(shadow), Some(output)) = (&mut self.shadow, output) {
            for piece in ones(done) {
                shadow.fill(
                    vectors,
                    output,
                    bytes.div_ceil(4),
                    piece,
                    self.selected.masks[piece],
                    0,
                );
            }
        }
        done
    }

    /// The buffer that the first lane of a piece accesses, and where in it other lanes would.
    #[inline(always)]
    fn reach<'a>(
        &self,
        route: &Route,
        bytes: u32,
        piece: usize,
        cx: &'a Context<'_>,
    ) -> Option<Reach<'a>> {
        if route.space == Space::Local {
            let local = &cx.locals[cx.seats[self.shape.wave_of(piece)].local as usize];
            let Location::Buffer(buffer, _) = local.location(0, bytes) else { return None };
            return Some(Reach {
                storage: Storage::ByGroup(cx.locals, cx.seats),
                bias: route.offset,
                last: route.limit.min(buffer.len - bytes),
                is_shared: false,
                edition: None,
            });
        }
        let lane = self.selected.masks[piece].trailing_zeros() as usize;
        let dword =
            |row: Option<RowIndex>| row.map_or(0, |row| self.registers.piece(row, piece)[lane]);
        let (high, low) = (dword(route.high), dword(Some(route.low)));
        let sum = low.wrapping_add(route.offset);
        let address = route.base.wrapping_add(u64::from(high) << 32 | u64::from(sum));
        let Location::Buffer(buffer, offset) =
            cx.locate(route.space, self.shape.wave_of(piece), address, bytes)
        else {
            return None;
        };
        // The other lanes differ from this one as their sums do, unless those wrap.
        let first = offset.saturating_sub(sum).div_ceil(4);
        let highest =
            (buffer.len - bytes).min(offset.saturating_add(route.limit.checked_sub(sum)?));
        let (words, bias) =
            (&buffer.words[first as usize..], offset.wrapping_sub(low).wrapping_sub(4 * first));
        let last = highest.checked_sub(4 * first)?;
        let (is_shared, edition) = (cx.shares_memory, buffer.edition());
        Some(Reach { storage: Storage::One(words), bias, last, is_shared, edition })
    }

    #[inline(always)]
    fn access_private(
        &mut self,
        vectors: impl Vectors,
        transfer: &Transfer,
        route: &Route,
        pieces: u32,
        size: u32,
    ) -> u32 {
        let (first, is_store) = match transfer.direction {
            Direction::Load(Register::Vector(first)) => (first, false),
            Direction::Store(first) => (first, true),
            _ => return 0,
        };
        let (bytes, mut done) = (transfer.bytes, 0);
        let Some(last) = size.checked_sub(bytes) else { return 0 };
        for piece in ones(pieces) {
            let (offsets, mask) =
                (route.offsets(&self.registers, piece, route.offset), self.selected.masks[piece]);
            if !are_usable(vectors, &offsets, mask, last, bytes) {
                continue;
            }
            let access = PrivateAccess { first, is_store, bytes, piece, mask, offsets };
            access.make(vectors, &mut self.registers);
            if let Some(shadow) = &mut self.shadow {
                access.make(vectors, shadow);
            }
            done |= 1 << piece;
        }
        done
    }
}

/// An aligned load or store of private memory by some lanes of a piece.
struct PrivateAccess {
    first: RowIndex,
    is_store: bool,
    bytes: u32,
    piece: usize,
    mask: u32,
    offsets: Piece,
}

impl PrivateAccess {
    #[inline(always)]
    fn make(&self, vectors: impl Vectors, file: &mut RegisterFile) {
        let PrivateAccess { first, is_store, bytes, piece, mask, ref offsets } = *self;
        let offset = offsets[mask.trailing_zeros() as usize];
        if bytes < 4 || mask & !vectors.equal(offsets, offset) != 0 {
            while mask & vectors.above(offsets, file.scratch_bytes().saturating_sub(bytes)) != 0
                || file.scratch_bytes() < bytes
            {
                file.reserve_scratch(file.scratch_bytes() / 4 + 1);
            }
            return self.make_by_lane(file);
        }
        // All lanes use the same dwords, as in a spill, and those lie side by side.
        file.reserve_scratch((offset + bytes) / 4);
        for dword in 0..bytes / 4 {
            let register = file.first_piece(first + dword) as usize + piece;
            let memory = file.scratch_piece(offset + 4 * dword, piece);
            let (register, memory) = (&mut file.pieces[register], &mut file.scratch[memory]);
            if is_store {
                vectors.blend(memory, register, mask)
            } else {
                vectors.blend(register, memory, mask)
            }
        }
    }

    #[inline(never)]
    fn make_by_lane(&self, file: &mut RegisterFile) {
        let PrivateAccess { first, is_store, bytes, piece, mask, ref offsets } = *self;
        let (stride, part) = (file.shape.stride as usize, byte_mask(bytes.min(4)));
        for dword in 0..bytes.div_ceil(4) {
            let register = file.first_piece(first + dword) as usize + piece;
            let register = &mut file.pieces[register];
            let memory = &mut file.scratch[dword as usize * stride + piece..];
            for lane in ones(mask) {
                let (held, shift) = (
                    &mut memory[offsets[lane] as usize / 4 * stride][lane],
                    8 * (offsets[lane] % 4),
                );
                if is_store {
                    *held = *held & !(part << shift) | (register[lane] & part) << shift;
                } else {
                    register[lane] = *held >> shift & part;
                }
            }
        }
    }
}
