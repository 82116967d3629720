//! What code is compiled for and run on: a chip in one of its wavefront sizes.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Chip, ChipError};

/// The number of lanes in a wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub enum WaveSize {
    /// 16 lanes.
    W16 = 16,
    /// 32 lanes.
    W32 = 32,
    /// 64 lanes.
    W64 = 64,
}

impl WaveSize {
    /// The number of lanes.
    pub const fn lanes(self) -> u32 {
        self as u32
    }

    /// A lane mask with every lane set.
    pub const fn full_mask(self) -> u64 {
        u64::MAX >> (u64::BITS - self.lanes())
    }
}

impl TryFrom<u32> for WaveSize {
    type Error = &'static str;

    fn try_from(lanes: u32) -> Result<Self, Self::Error> {
        let found = [Self::W16, Self::W32, Self::W64].into_iter().find(|w| w.lanes() == lanes);
        found.ok_or("a wavefront has 16, 32 or 64 lanes")
    }
}

impl From<WaveSize> for u32 {
    fn from(wave: WaveSize) -> Self {
        wave.lanes()
    }
}

impl fmt::Display for WaveSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lanes().fmt(f)
    }
}

/// A chip with a wavefront size that it has. Cheap to clone; dereferences to the [`Chip`].
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    chip: Arc<Chip>,
    wave: WaveSize,
}

impl Target {
    /// The chip at its default wavefront size.
    pub fn new(chip: Arc<Chip>) -> Self {
        Self { wave: chip.default_wave, chip }
    }

    /// The built-in chip of this name at its default wavefront size.
    pub fn named(name: &str) -> Result<Self, ChipError> {
        Chip::named(name).map(Self::new)
    }

    /// The same chip at another wavefront size.
    pub fn with_wave(self, wave: WaveSize) -> Result<Self, ChipError> {
        if self.chip.has_wave(wave) {
            Ok(Self { wave, ..self })
        } else {
            Err(ChipError::WaveSize { chip: self.chip.name.clone(), wave })
        }
    }

    /// The chip.
    pub fn chip(&self) -> &Arc<Chip> {
        &self.chip
    }

    /// The wavefront size in use.
    pub fn wave(&self) -> WaveSize {
        self.wave
    }
}

impl Deref for Target {
    type Target = Chip;

    fn deref(&self) -> &Chip {
        &self.chip
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.chip.name)?;
        if self.wave != self.chip.default_wave {
            write!(f, " (wave{})", self.wave)?;
        }
        Ok(())
    }
}
