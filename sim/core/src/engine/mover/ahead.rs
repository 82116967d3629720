//! Reads ahead for lanes that each walk along an array of their own, such as a row of a matrix.
//!
//! Each such load touches a thousand of the host's cache lines, which are gone again by the next.
//! So every lane's next sixteen dwords are fetched at once and turned into rows, and the loads that
//! follow only copy those, for as long as nothing writes the buffer.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{Mover, Storage};
use crate::memory::{Edition, byte_mask};
use crate::simd::{Piece, PieceIndex, ROW_PIECES, Simd, Vectors, ones, specialise};

const DWORDS: usize = 16;
const BYTES: u32 = 4 * DWORDS as u32;

/// Lanes are taken to walk once they have gone on twice by at most this many bytes.
const MAX_STEP: u32 = 16;
const STEPS_TO_START: u32 = 2;

/// Reading ahead has not paid if it served fewer loads. The next try then waits ever longer.
const LEAST_USES: u32 = 4;
const KEPT_TRAILS: usize = 3;

/// The loads from one part of a buffer.
#[derive(Clone, Debug)]
struct Trail {
    /// The host's address of that part.
    key: usize,
    /// The offsets of the last load's first piece, and how many short steps have led there.
    last: Piece,
    steps: u32,
    /// The loads to let pass before the next try, and how many it was the last time.
    rest: u32,
    last_rest: u32,
    /// What has been read ahead, if anything: from this edition, for these lanes.
    edition: Option<u32>,
    masks: Piece,
    uses: u32,
    /// By piece: the lanes' offsets, and the dwords from there on.
    fetched: Vec<(Piece, [Piece; DWORDS])>,
}

/// A gang's latest trails.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct Trails {
    kept: Vec<Trail>,
    oldest: usize,
}

impl Trails {
    #[inline]
    fn through(&mut self, words: &[AtomicU32]) -> &mut Trail {
        let key = words.as_ptr().addr();
        let index = self.kept.iter().position(|trail| trail.key == key).unwrap_or_else(|| {
            let new = Trail {
                key,
                last: Piece::ZERO,
                steps: 0,
                rest: 0,
                last_rest: 0,
                edition: None,
                masks: Piece::ZERO,
                uses: 0,
                fetched: Vec::new(),
            };
            if self.kept.len() < KEPT_TRAILS {
                self.kept.push(new);
                return self.kept.len() - 1;
            }
            self.oldest = (self.oldest + 1) % KEPT_TRAILS;
            self.kept[self.oldest] = new;
            self.oldest
        });
        &mut self.kept[index]
    }
}

/// Whether the lanes of `mask` have all gone so far `from` their offsets.
#[inline(always)]
fn have_gone(vectors: impl Vectors, from: &Piece, to: &Piece, mask: u32, distance: u32) -> bool {
    mask & !vectors.equal(&Piece::from_fn(|lane| to[lane].wrapping_sub(from[lane])), distance) == 0
}

/// The offsets of one load, by piece, and its lanes.
struct Load<'a> {
    offsets: &'a [Piece],
    masks: &'a Piece,
    pieces: u32,
    bytes: u32,
}

impl Load<'_> {
    /// Its first piece, and the first lane of that.
    #[inline(always)]
    fn leader(&self) -> (usize, usize) {
        let piece = self.pieces.trailing_zeros() as usize;
        (piece, self.masks[piece].trailing_zeros() as usize)
    }
}

impl Trail {
    /// Notes a load, and says whether the lanes seem to be walking.
    #[inline(always)]
    fn follow(&mut self, vectors: impl Vectors, load: &Load<'_>) -> bool {
        let (piece, lane) = load.leader();
        let (offsets, mask) = (&load.offsets[piece], load.masks[piece]);
        let step = offsets[lane].wrapping_sub(self.last[lane]);
        let is_short =
            (1..=MAX_STEP).contains(&step) && have_gone(vectors, &self.last, offsets, mask, step);
        self.steps = if is_short { self.steps.saturating_add(1) } else { 0 };
        self.last = *offsets;
        self.steps >= STEPS_TO_START
    }

    /// How far into what has been fetched a load starts, if all of it lies there.
    #[inline(always)]
    fn position(&self, vectors: impl Vectors, load: &Load<'_>) -> Option<u32> {
        let (piece, lane) = load.leader();
        let distance = load.offsets[piece][lane].wrapping_sub(self.fetched[piece].0[lane]);
        let mut is_there = distance <= BYTES - load.bytes;
        for piece in ones(load.pieces) {
            let (from, mask) = (&self.fetched[piece].0, load.masks[piece]);
            is_there = is_there
                && mask & !self.masks[piece] == 0
                && have_gone(vectors, from, &load.offsets[piece], mask, distance);
        }
        is_there.then_some(distance)
    }

    fn give_up(&mut self) {
        self.edition = None;
        self.last_rest =
            if self.uses < LEAST_USES { self.last_rest.saturating_mul(2).max(16) } else { 0 };
        self.rest = self.last_rest;
    }

    #[inline(never)]
    fn fetch(&mut self, words: &[AtomicU32], edition: &Edition, load: &Load<'_>) {
        self.edition = Some(edition.watch());
        (self.masks, self.uses) = (Piece::ZERO, 0);
        self.fetched.resize(ROW_PIECES, (Piece::ZERO, [Piece::ZERO; DWORDS]));
        for piece in ones(load.pieces) {
            let (starts, rows) = &mut self.fetched[piece];
            *starts = load.offsets[piece] & Piece::splat(!3);
            self.masks[piece] = load.masks[piece];
            for lane in ones(load.masks[piece]) {
                let words = &words[starts[lane] as usize / 4..];
                let copy = |(row, word): (&mut Piece, &AtomicU32)| row[lane] = word.load(Relaxed);
                match words.first_chunk::<DWORDS>() {
                    Some(whole) => rows.iter_mut().zip(whole).for_each(copy),
                    None => rows.iter_mut().zip(words).for_each(copy),
                }
            }
        }
    }
}

impl Mover<'_> {
    /// Loads some pieces from what has been read ahead, if it can. Their offsets are usable, and in
    /// the row `places`.
    #[inline(never)]
    pub(super) fn load_ahead(
        &mut self,
        simd: Simd,
        places: PieceIndex,
        output: PieceIndex,
        pieces: u32,
    ) -> bool {
        let (Storage::One(words), Some(edition)) = (self.reach.storage, self.reach.edition) else {
            return false;
        };
        specialise!(simd, vectors => {
            let (trail, masks, bytes) = (self.trails.through(words), &self.selected.masks, self.bytes);
            let load = &Load { offsets: &self.file.pieces[places as usize..], masks, pieces, bytes };
            let is_walking = trail.follow(vectors, load);
            let mut position = None;
            if let Some(fetched) = trail.edition {
                position = if edition.is(fetched) { trail.position(vectors, load) } else { None };
                if position.is_none() {
                    trail.give_up();
                }
            }
            if position.is_none() && is_walking {
                if trail.rest == 0 {
                    trail.fetch(words, edition, load);
                    position = trail.position(vectors, load);
                } else {
                    trail.rest -= 1;
                }
            }
            let Some(position) = position else { return false };
            trail.uses = trail.uses.saturating_add(1);
            let (shift, part) = (8 * (position % 4), byte_mask(bytes.min(4)));
            for dword in 0..bytes.div_ceil(4) {
                let row = (output + dword * self.file.shape.stride) as usize;
                for piece in ones(pieces) {
                    let held = &trail.fetched[piece].1[(position / 4 + dword) as usize];
                    let loaded = Piece::from_fn(|lane| held[lane] >> shift & part);
                    self.selected.write(vectors, piece, &mut self.file.pieces[row + piece], &loaded);
                }
            }
            true
        })
    }
}
