//! Kernels: a function of one lane, applied to the selected lanes of whole rows.
//!
//! A kernel computes a piece at a time into a temporary, in a loop that the compiler vectorises
//! for each SIMD level, and then writes the lanes that are selected. Choosing a NaN would cost more
//! than most operations do, so a kernel leaves the rare lanes that give one to be computed singly.

use wavesim_isa::gcn::Type;
use wavesim_isa::gcn::object::FloatMode;

use super::{Function, Halves, Kept, Meaning, bits_of, denormal_flags, input_dwords};
use crate::simd::{
    PIECE_LANES, Piece, PieceIndex, Position, Run, Selection, Simd, Strip, Vectors, Walk, ones,
    specialise,
};

/// Where the results of an operation go.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination {
    /// The first pieces of the rows of the low and the high dword. They may be among the inputs.
    Rows([PieceIndex; 2]),
    /// Of a test: a piece that gets a lane mask for each piece that is selected.
    Masks(PieceIndex),
}

/// The operands of an operation in a register file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operands {
    /// The low and the high dword of each. Those that the operation lacks are ignored.
    pub(crate) inputs: [[Strip; 2]; 3],
    pub(crate) destination: Destination,
}

impl Operands {
    /// With inputs that are yet to be filled in.
    #[inline(always)]
    pub(crate) fn to(destination: Destination) -> Operands {
        Operands { inputs: [[Strip::repeating(0); 2]; 3], destination }
    }

    /// The inputs of `meaning` in one piece.
    #[inline(always)]
    pub(crate) fn read_piece(
        &self,
        meaning: &Meaning,
        file: &[Piece],
        piece: usize,
    ) -> [Halves; 3] {
        let mut inputs = [[Piece::ZERO; 2]; 3];
        for ((halves, strips), dwords) in
            inputs.iter_mut().zip(&self.inputs).zip(meaning.input_dwords)
        {
            for half in 0..dwords.into() {
                halves[half] = file[strips[half].at(piece)];
            }
        }
        inputs
    }

    /// The inputs of `meaning` in one lane.
    #[inline(always)]
    fn read(&self, meaning: &Meaning, file: &[Piece], piece: usize, lane: usize) -> [u64; 3] {
        let input = |index: usize| {
            let dword = |half: usize| u64::from(file[self.inputs[index][half].at(piece)][lane]);
            match meaning.input_dwords[index] {
                0 => 0,
                1 => dword(0),
                _ => dword(1) << 32 | dword(0),
            }
        };
        [input(0), input(1), input(2)]
    }

    /// Sets the result of `meaning` in one lane.
    #[inline(always)]
    fn write(&self, meaning: &Meaning, file: &mut [Piece], piece: usize, lane: usize, value: u64) {
        match self.destination {
            Destination::Rows([low, high]) => {
                file[low as usize + piece][lane] = value as u32;
                if meaning.output_dwords == 2 {
                    file[high as usize + piece][lane] = (value >> 32) as u32;
                }
            }
            Destination::Masks(masks) => {
                let mask = &mut file[masks as usize][piece];
                *mask = *mask & !(1 << lane) | u32::from(value != 0) << lane;
            }
        }
    }
}

/// What a kernel is to do.
pub(super) struct Job<'a> {
    file: &'a mut [Piece],
    operands: &'a Operands,
    lanes: &'a Selection,
    /// The pieces that are left.
    pieces: u32,
    lane: Lane,
}

/// It stops at the first piece that has lanes whose result is a NaN, and returns those unwritten.
pub(super) type Kernel = fn(Simd, &mut Job<'_>) -> u32;

impl Meaning {
    /// Computes the selected lanes of a register file.
    #[inline(always)]
    pub(crate) fn apply(
        &self,
        simd: Simd,
        file: &mut [Piece],
        operands: &Operands,
        lanes: &Selection,
        mode: FloatMode,
    ) {
        let is_directed = mode.0 & FloatMode::ROUNDING != 0 && self.exact.is_some();
        match self.kernel {
            Some(kernel) if !is_directed && !simd.is_plain() => {
                let lane = Lane { kept: self.kept(mode), mode, truth: self.truth.unwrap_or(1) };
                let job = &mut Job { file, operands, lanes, pieces: lanes.pieces, lane };
                let nans = kernel(simd, job);
                if nans != 0 {
                    self.finish_with_nans(kernel, simd, job, nans);
                }
            }
            _ => self.apply_by_lane(file, operands, lanes, mode),
        }
    }

    #[cold]
    #[inline(never)]
    fn finish_with_nans(&self, kernel: Kernel, simd: Simd, job: &mut Job<'_>, mut nans: u32) {
        while nans != 0 {
            let piece = job.pieces.trailing_zeros() as usize;
            self.apply_in_piece(job.file, job.operands, piece, nans, job.lane.mode);
            job.pieces &= job.pieces - 1;
            nans = kernel(simd, job);
        }
    }

    #[inline(never)]
    fn apply_by_lane(
        &self,
        file: &mut [Piece],
        operands: &Operands,
        lanes: &Selection,
        mode: FloatMode,
    ) {
        for piece in ones(lanes.pieces) {
            self.apply_in_piece(file, operands, piece, lanes.masks[piece], mode);
        }
    }

    #[inline]
    fn apply_in_piece(
        &self,
        file: &mut [Piece],
        operands: &Operands,
        piece: usize,
        lanes: u32,
        mode: FloatMode,
    ) {
        for lane in ones(lanes) {
            let result = self.evaluate(operands.read(self, file, piece, lane), mode);
            operands.write(self, file, piece, lane, result);
        }
    }
}

pub(super) fn kernel<F: Function>(simd: Simd, job: &mut Job<'_>) -> u32 {
    specialise!(simd, vectors => {
        run::<F, _>(vectors, job)
    })
}

/// Each copy of a loop costs compile time, so only short arithmetic on wide hosts gets its own for
/// keeping denormals.
#[inline(always)]
fn run<F: Function, V: Vectors>(vectors: V, job: &mut Job<'_>) -> u32 {
    let lane = job.lane;
    let flushes = !lane.kept.0 & const { denormal_flags::<F>() } != 0;
    if const { V::IS_WIDE && !F::IS_TEST && !has_halves::<F>() } {
        if const { denormal_flags::<F>() != 0 } && flushes {
            return apply::<F, V, false>(vectors, lane, job);
        }
        apply::<F, V, true>(vectors, Lane { kept: Kept::ALL, ..lane }, job)
    } else {
        apply::<F, V, false>(vectors, lane, job)
    }
}

const fn has_halves<F: Function>() -> bool {
    matches!(F::OUTPUT, Type::F16) || matches!(F::INPUTS[0], Type::F16)
}

/// The low and the high dwords of three inputs, and of a result.
type Rows<'a> = Walk<'a, 6, 2>;

#[inline(always)]
fn rows<'a, F: Function>(
    file: &'a mut [Piece],
    inputs: &[[Strip; 2]; 3],
    [low, high]: [PieceIndex; 2],
) -> Rows<'a> {
    #[inline(always)]
    fn dword<F: Function, const N: usize, const HALF: u8>(inputs: &[[Strip; 2]; 3]) -> Strip {
        if const { input_dwords::<F>(N) > HALF } {
            inputs[N][HALF as usize]
        } else {
            Strip::repeating(0)
        }
    }
    let inputs = [
        dword::<F, 0, 0>(inputs),
        dword::<F, 0, 1>(inputs),
        dword::<F, 1, 0>(inputs),
        dword::<F, 1, 1>(inputs),
        dword::<F, 2, 0>(inputs),
        dword::<F, 2, 1>(inputs),
    ];
    Walk::new(file, inputs, [low, if const { bits_of(F::OUTPUT) == 64 } { high } else { 0 }])
}

#[inline(always)]
fn apply<F: Function, V: Vectors, const IN_RUNS: bool>(
    vectors: V,
    lane: Lane,
    job: &mut Job<'_>,
) -> u32 {
    let mut left = job.pieces;
    let mut rows = match job.operands.destination {
        Destination::Rows(outputs) => rows::<F>(job.file, &job.operands.inputs, outputs),
        Destination::Masks(masks) => {
            if const { F::IS_TEST } {
                let mut rows = rows::<F>(job.file, &job.operands.inputs, [masks; 2]);
                for piece in ones(left) {
                    let [truths, _] =
                        Lane { truth: u32::MAX, ..lane }.results::<F>(&rows, piece.into());
                    rows.output(0, 0)[piece] = vectors.above(&truths, u32::MAX >> 1);
                }
            }
            return 0;
        }
    };
    if const { IN_RUNS } && job.lanes.is_whole {
        'runs: while left != 0 {
            for piece in Run::take(&mut left) {
                let [low, high] = lane.results::<F>(&rows, piece);
                if nans(vectors, F::OUTPUT, &low, &high) != 0 {
                    left = job.pieces & u32::MAX << piece.piece();
                    break 'runs;
                }
                *rows.output(0, piece) = low;
                if const { bits_of(F::OUTPUT) == 64 } {
                    *rows.output(1, piece) = high;
                }
            }
        }
    }
    for piece in ones(left) {
        let [low, high] = lane.results::<F>(&rows, piece.into());
        let mask = job.lanes.masks[piece];
        let nans = nans(vectors, F::OUTPUT, &low, &high) & mask;
        write(vectors, rows.output(0, piece), &low, mask & !nans);
        if const { bits_of(F::OUTPUT) == 64 } {
            write(vectors, rows.output(1, piece), &high, mask & !nans);
        }
        if nans != 0 {
            job.pieces = left & u32::MAX << piece;
            return nans;
        }
    }
    0
}

#[inline(always)]
fn write<V: Vectors>(vectors: V, to: &mut Piece, value: &Piece, mask: u32) {
    if !V::BLENDS_FREELY && mask == u32::MAX {
        *to = *value
    } else {
        vectors.blend(to, value, mask)
    }
}

const fn is_wide<F: Function>() -> bool {
    bits_of(F::OUTPUT) == 64
        || input_dwords::<F>(0) == 2
        || input_dwords::<F>(1) == 2
        || input_dwords::<F>(2) == 2
}

/// The lanes in which a result is a NaN.
#[inline(always)]
fn nans(vectors: impl Vectors, ty: Type, low: &Piece, high: &Piece) -> u32 {
    let (dwords, infinity) = match ty {
        Type::F16 => (*low, 0x7c00u32),
        Type::F32 => (*low, 0x7f80_0000),
        Type::F64 => (Piece::from_fn(|lane| high[lane] | low[lane].min(1)), 0x7ff0_0000),
        _ => return 0,
    };
    vectors.above(&(dwords & Piece::splat(u32::MAX >> infinity.leading_zeros())), infinity)
}

/// What a lane's result depends on besides its inputs.
#[derive(Clone, Copy)]
struct Lane {
    kept: Kept,
    mode: FloatMode,
    truth: u32,
}

impl Lane {
    #[inline(always)]
    fn input<F: Function, const N: usize>(self, bits: u64) -> u64 {
        if const { N < F::INPUTS.len() } { self.kept.input(bits, F::INPUTS[N]) } else { 0 }
    }

    #[inline(always)]
    fn result<F: Function>(self, a: u64, b: u64, c: u64) -> u64 {
        let inputs = [self.input::<F, 0>(a), self.input::<F, 1>(b), self.input::<F, 2>(c)];
        let result = self.kept.output(F::compute::<false>(inputs, self.mode), F::OUTPUT);
        if F::IS_TEST && result != 0 { self.truth.into() } else { result }
    }

    /// The low and the high dwords of a piece's results.
    #[inline(always)]
    fn results<F: Function>(self, rows: &Rows<'_>, piece: Position) -> Halves {
        let inputs = [
            [rows.input(0, piece), rows.input(1, piece)],
            [rows.input(2, piece), rows.input(3, piece)],
            [rows.input(4, piece), rows.input(5, piece)],
        ];
        if const { is_wide::<F>() && !F::IN_HALVES } {
            self.in_pairs::<F>(inputs)
        } else {
            self.singly::<F>(inputs)
        }
    }

    #[inline(always)]
    fn singly<F: Function>(self, [a, b, c]: [[&Piece; 2]; 3]) -> Halves {
        #[inline(always)]
        fn value<F: Function, const N: usize>([low, high]: [&Piece; 2], lane: usize) -> u64 {
            let high = if const { input_dwords::<F>(N) == 2 } { high.0[lane] } else { 0 };
            u64::from(high) << 32 | u64::from(low.0[lane])
        }
        let (mut low, mut high, mut lane) = (Piece::ZERO, Piece::ZERO, 0);
        while lane < PIECE_LANES {
            let result = self.result::<F>(
                value::<F, 0>(a, lane),
                value::<F, 1>(b, lane),
                value::<F, 2>(c, lane),
            );
            low.0[lane] = result as u32;
            if const { bits_of(F::OUTPUT) == 64 } {
                high.0[lane] = (result >> 32) as u32;
            }
            lane += 1;
        }
        [low, high]
    }

    /// For operands of 64 bits, which lie in two pieces. Taking the lanes of those two at a time,
    /// shifts and masks put the halves together, where otherwise it would take shuffles.
    #[inline(always)]
    fn in_pairs<F: Function>(self, [a, b, c]: [[&Piece; 2]; 3]) -> [Piece; 2] {
        type Pairs = [u64; PIECE_LANES / 2];
        #[inline(always)]
        fn pairs([low, high]: [&Piece; 2]) -> [Pairs; 2] {
            [zerocopy::transmute!(low.0), zerocopy::transmute!(high.0)]
        }
        /// Turns two lanes' low dwords and their high ones into their values, and back.
        #[inline(always)]
        fn transpose(a: u64, b: u64) -> [u64; 2] {
            const LOW: u64 = u32::MAX as u64;
            [a & LOW | b << 32, a >> 32 | b & !LOW]
        }
        let ([a, b, c], mut results, mut pair) =
            ([pairs(a), pairs(b), pairs(c)], [[0u64; PIECE_LANES / 2]; 2], 0);
        while pair < PIECE_LANES / 2 {
            let a = transpose(a[0][pair], a[1][pair]);
            let b = transpose(b[0][pair], b[1][pair]);
            let c = transpose(c[0][pair], c[1][pair]);
            [results[0][pair], results[1][pair]] =
                transpose(self.result::<F>(a[0], b[0], c[0]), self.result::<F>(a[1], b[1], c[1]));
            pair += 1;
        }
        [Piece(zerocopy::transmute!(results[0])), Piece(zerocopy::transmute!(results[1]))]
    }
}
