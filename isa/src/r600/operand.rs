//! Registers, channels and the operands of ALU instructions.

/// One of the four components of a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Chan {
    /// The first.
    #[default]
    X,
    /// The second.
    Y,
    /// The third.
    Z,
    /// The fourth.
    W,
}

impl Chan {
    /// Every channel, in order.
    pub const ALL: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::W];

    /// Its position, from 0 to 3.
    pub const fn index(self) -> usize {
        self as usize
    }

    /// Its lower-case letter.
    pub const fn letter(self) -> char {
        ['x', 'y', 'z', 'w'][self.index()]
    }
}

/// A general-purpose register of four channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gpr {
    /// Its number. Only those below [`Gpr::COUNT`] can be encoded; the rest are free to stand
    /// for virtual registers.
    pub index: u32,
    /// Whether an index is added to the number: the one that [`IndexMode`](super::IndexMode)
    /// names in an ALU instruction, the loop index elsewhere.
    pub relative: bool,
}

impl Gpr {
    /// The number of registers that an instruction can name.
    pub const COUNT: u32 = 128;

    /// The register with this number, addressed directly.
    pub const fn new(index: u32) -> Self {
        Self { index, relative: false }
    }
}

/// Where one component of a fetch or an export comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Component {
    /// A channel of the data.
    Chan(Chan),
    /// Zero.
    Zero,
    /// 1.0.
    One,
    /// Nowhere: the component is not written.
    Masked,
}

impl Component {
    /// The component with this value of a select field.
    pub fn from_select(select: u32) -> Option<Self> {
        match select {
            0..=3 => Some(Self::Chan(Chan::ALL[select as usize])),
            4 => Some(Self::Zero),
            5 => Some(Self::One),
            7 => Some(Self::Masked),
            _ => None,
        }
    }

    /// Its value in a select field.
    pub fn select(self) -> u32 {
        match self {
            Self::Chan(chan) => chan as u32,
            Self::Zero => 4,
            Self::One => 5,
            Self::Masked => 7,
        }
    }
}

/// For each channel of the result, where it comes from.
pub type Swizzle = [Component; 4];

/// The swizzle that leaves every channel in its place.
pub const XYZW: Swizzle = [
    Component::Chan(Chan::X),
    Component::Chan(Chan::Y),
    Component::Chan(Chan::Z),
    Component::Chan(Chan::W),
];

/// A constant that needs no literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inline {
    /// 0 and 0.0.
    Zero,
    /// 1.0.
    One,
    /// The integer 1.
    OneInt,
    /// The integer -1.
    MinusOneInt,
    /// 0.5.
    Half,
}

impl Inline {
    /// Every inline constant, in the order of their selects.
    pub const ALL: [Self; 5] = [Self::Zero, Self::One, Self::OneInt, Self::MinusOneInt, Self::Half];

    /// Its value.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Zero => 0,
            Self::One => 1.0_f32.to_bits(),
            Self::OneInt => 1,
            Self::MinusOneInt => u32::MAX,
            Self::Half => 0.5_f32.to_bits(),
        }
    }

    /// The inline constant with this value.
    pub fn from_bits(bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|inline| inline.bits() == bits)
    }
}

/// One of the two queues through which local memory returns values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// The queue of every operation with one result.
    A,
    /// The queue of second results.
    B,
}

/// What a source operand reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Select {
    /// The register with this number, as in [`Gpr::index`].
    Gpr(u32),
    /// One of the constants that the clause has locked.
    Kcache {
        /// The kcache set: 0 or 1, or after an `ALU_EXTENDED` up to 3.
        set: u8,
        /// The four-channel constant, from 0 to 31, counted from the set's first line.
        index: u8,
    },
    /// A constant that has not been given a kcache set yet. It cannot be encoded.
    Constant {
        /// The constant buffer.
        buffer: u8,
        /// The four-channel constant within it.
        index: u16,
    },
    /// An entry of the constant file of R600 and R700.
    ConstantFile(u8),
    /// An interpolation parameter of Evergreen and later.
    Parameter(u8),
    /// An inline constant.
    Inline(Inline),
    /// The literal of the group that the operand's channel picks.
    Literal,
    /// PV: the previous group's result in the vector slot that the operand's channel picks.
    PreviousVector,
    /// PS: the previous group's result in the trans slot.
    PreviousScalar,
    /// The head of an output queue of local memory, which stays there.
    QueueHead(Queue),
    /// The head of an output queue of local memory, which is removed.
    QueuePop(Queue),
    /// Any other value of the SEL field: clocks, masks, ids and so on.
    Special(u16),
}

impl Select {
    /// The index of the innermost counted loop.
    pub const LOOP_INDEX: Self = Self::Special(238);

    /// Whether it is a constant read through a constant port.
    pub(super) fn is_buffer_constant(self) -> bool {
        matches!(self, Self::Kcache { .. } | Self::Constant { .. } | Self::ConstantFile(_))
    }

    /// Whether an operand that reads it can be relative.
    pub(super) fn is_indexable(self) -> bool {
        matches!(self, Self::Gpr(_)) || self.is_buffer_constant()
    }

    /// Whether the channel of an operand that reads it matters.
    pub(super) fn has_channels(self) -> bool {
        !matches!(
            self,
            Self::Inline(_) | Self::PreviousScalar | Self::QueueHead(_) | Self::QueuePop(_)
        )
    }
}

/// A source operand of an ALU instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// What it reads.
    pub select: Select,
    /// Which channel of that.
    pub chan: Chan,
    /// Whether the instruction's index is added to the register or constant number.
    pub relative: bool,
    /// Whether the sign bit is cleared.
    pub abs: bool,
    /// Whether the sign bit is flipped, after `abs`.
    pub neg: bool,
}

impl Source {
    /// An operand without modifiers.
    pub const fn new(select: Select, chan: Chan) -> Self {
        Self { select, chan, relative: false, abs: false, neg: false }
    }

    /// A channel of a register.
    pub const fn gpr(index: u32, chan: Chan) -> Self {
        Self::new(Select::Gpr(index), chan)
    }

    /// An inline constant.
    pub(super) const fn inline(constant: Inline) -> Self {
        Self::new(Select::Inline(constant), Chan::X)
    }
}

impl Default for Source {
    /// What the field of an unused operand holds: zeros.
    fn default() -> Self {
        Self::gpr(0, Chan::X)
    }
}
