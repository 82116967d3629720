//! The targets' own intrinsics that compute, within a lane or across the wavefront.
//!
//! Each means what AMD's manuals say of the instruction that llc selects for it.

mod bytes;
mod floats;
mod lanes;
mod matrix;
mod scaled;
mod sum;
mod words;

pub(crate) use lanes::{AcrossLanes, Rows};
pub(crate) use matrix::Product;
pub(crate) use scaled::Conversion;

use crate::rearrange::Call;
use crate::step::Parts;
use crate::value::Scalar;

/// An operation within one lane that is not the same for each element.
#[derive(Clone, Copy)]
pub(crate) enum Special {
    /// A function of the bits of up to six sources of at most 64 bits, with which of each one's
    /// bits it reads.
    Words(fn([u64; 6]) -> u64, [u64; 2]),
    General(fn(&Call<'_>) -> Option<Parts>),
    Convert(Conversion),
}

impl Special {
    /// The operation of an opcode, or of an intrinsic without its `llvm.`.
    pub fn named(name: &str) -> Option<Self> {
        words::named(name).or_else(|| floats::named(name).or(bytes::named(name)).map(Self::General))
    }

    /// The bits of all results. `None` if the operands do not suit the operation.
    pub fn evaluate(self, call: &Call<'_>) -> Option<Parts> {
        let (function, reads) = match self {
            Self::General(function) => return function(call),
            Self::Convert(conversion) => return conversion.evaluate(call),
            Self::Words(function, reads) => (function, reads),
        };
        let mut sources = [Scalar::exact(0, 0); 6];
        for (index, source) in sources.iter_mut().enumerate().take(call.sources.len()) {
            *source = call.scalar(index)?;
            if !source.is_poison()
                && reads.get(index).is_some_and(|read| source.undefined_bits() & read == 0)
            {
                *source = Scalar::exact(source.width, source.bits);
            }
        }
        let result = Scalar::exact(
            call.results.first()?.bits().min(u64::BITS),
            function(sources.map(|source| source.bits)),
        );
        Some(Parts::from_elem(result.depending_on(&sources), 1))
    }
}
