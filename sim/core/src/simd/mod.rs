//! Work on many lanes with the host's vector instructions, chosen at run time.

mod piece;
mod vectors;
mod walk;
#[cfg(target_arch = "x86_64")]
mod windows;

use fearless_simd::Level;
pub(crate) use piece::{PIECE_LANES, Piece, PieceIndex, ROW_PIECES, Selection, Strip, ones};
pub(crate) use vectors::{Spots, VECTOR_LANES, Vectors};
pub(crate) use walk::{Position, Run, Walk};

/// The host instructions with which rows are computed. Every choice gives the same results.
#[derive(Clone, Copy, Debug)]
pub struct Simd(pub(crate) Width);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Width {
    Plain,
    /// What every host of this architecture has, such as SSE2 or Neon.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::x86::Avx512),
}

/// Evaluates `$body` compiled for the level of a [`Simd`], with that level as `impl Vectors`.
/// Whatever it calls must be `#[inline(always)]` to be compiled for the level too.
macro_rules! specialise {
    ($simd:expr, $vectors:pat => $body:expr) => {{
        let simd: $crate::Simd = $simd;
        match simd.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Width::Avx2(token) => $crate::simd::specialise!(@wide token, $vectors => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Width::Avx512(token) => $crate::simd::specialise!(@wide token, $vectors => $body),
            _ => $crate::simd::out_of_line(move || {
                let $vectors = simd;
                $body
            }),
        }
    }};
    (@wide $token:ident, $vectors:pat => $body:expr) => {
        fearless_simd::Simd::vectorize($token, #[inline(always)] move || {
            let $vectors = $token;
            $body
        })
    };
}
pub(crate) use specialise;

impl Simd {
    /// One lane at a time, with no shortcut for memory accesses either.
    pub const PLAIN: Simd = Simd(Width::Plain);

    /// The best that this host has.
    pub fn best() -> Simd {
        Simd::available().pop().map_or(Simd::PLAIN, |(_, best)| best)
    }

    /// Everything that this host has, by name, from `plain` to the best.
    pub fn available() -> Vec<(&'static str, Simd)> {
        let widths = [
            Some(("plain", Width::Plain)),
            Some(("baseline", Width::Baseline)),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(|token| ("avx2", Width::Avx2(token))),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(|token| ("avx512", Width::Avx512(token))),
        ];
        widths.into_iter().flatten().map(|(name, width)| (name, Simd(width))).collect()
    }

    #[inline(always)]
    pub(crate) fn is_plain(self) -> bool {
        matches!(self.0, Width::Plain)
    }
}

/// Runs the narrow levels' code, whose stack frame the wide levels should not pay for.
#[inline(never)]
pub(crate) fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Has the host fetch `value` into its cache, if it can do that without waiting.
#[inline(always)]
pub(crate) fn prefetch<T>(_value: &T) {
    #[cfg(target_arch = "x86_64")]
    windows::prefetch(_value);
}
