//! The pipeline stage that a program runs in, which decides its inputs and outputs.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A hardware shader stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// A kernel or compute shader.
    #[default]
    Compute,
    /// A vertex shader.
    Vertex,
    /// A geometry shader.
    Geometry,
    /// A pixel shader.
    Pixel,
}

impl Stage {
    /// Every stage.
    pub const ALL: [Self; 4] = [Self::Compute, Self::Vertex, Self::Geometry, Self::Pixel];

    /// The two-letter name, as in `--stage ps`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "cs",
            Self::Vertex => "vs",
            Self::Geometry => "gs",
            Self::Pixel => "ps",
        }
    }

    /// The stage with this two-letter name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
