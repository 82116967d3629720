//! How numbers and sets of lanes are written.

use wavesim_core::{LaneMask, Program, Register, Word, lanes};
use wavesim_driver::Element;

/// A way to read bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Signed,
    Unsigned,
    Hexadecimal,
    Float,
}

impl Format {
    /// The format that gdb's letter stands for.
    pub(crate) fn of_letter(letter: char) -> Option<Self> {
        Some(match letter {
            'd' => Self::Signed,
            'u' => Self::Unsigned,
            'x' => Self::Hexadecimal,
            'f' => Self::Float,
            _ => return None,
        })
    }

    /// The format in which `element` is usually read.
    pub(crate) fn of(element: Element) -> Self {
        let fits = |format: &Self| format.reading(element) == element;
        [Self::Unsigned, Self::Float].into_iter().find(fits).unwrap_or(Self::Signed)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Signed => "signed",
            Self::Unsigned => "unsigned",
            Self::Hexadecimal => "hexadecimal",
            Self::Float => "float",
        }
    }

    pub(crate) fn next(self) -> Self {
        match self {
            Self::Signed => Self::Unsigned,
            Self::Unsigned => Self::Hexadecimal,
            Self::Hexadecimal => Self::Float,
            Self::Float => Self::Signed,
        }
    }

    /// The type of `element`'s size that this format reads. A byte is a float only if it is known as one.
    pub(crate) fn reading(self, element: Element) -> Element {
        use Element::*;
        if self == Self::Float && element.is_float() {
            return element;
        }
        let by_size = match self {
            Self::Signed => [I8, I16, I32, I64],
            Self::Unsigned | Self::Hexadecimal => [U8, U16, U32, U64],
            Self::Float => [U8, F16, F32, F64],
        };
        by_size[element.bytes().ilog2() as usize]
    }

    pub(crate) fn show(self, bits: u64, element: Element) -> String {
        match self {
            Self::Hexadecimal => format!("{bits:00$x}", 2 * element.bytes()),
            _ => self.reading(element).show(bits),
        }
    }

    /// One lane of a register; `?` if it was never written.
    pub(crate) fn word(self, word: Word) -> String {
        if word.defined { self.show(word.bits.into(), Element::U32) } else { "?".into() }
    }

    /// Like [`Self::word`], for a sentence, where nothing else tells that it is hexadecimal.
    pub(crate) fn in_text(self, word: Word) -> String {
        match self {
            Self::Hexadecimal if word.defined => format!("{:#x}", word.bits),
            _ => self.word(word),
        }
    }
}

/// `1 lane`, `2 lanes`
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `lane 3`, `lanes 0-7, 12`, or a count where a list would be long.
pub(crate) fn lane_list(mask: LaneMask) -> String {
    const MAX_RUNS: u32 = 4;
    let (firsts, lasts) = (mask & !(mask << 1), mask & !(mask >> 1));
    if mask == 0 || firsts.count_ones() > MAX_RUNS {
        return counted(mask.count_ones().into(), "lane");
    }
    let run = |(first, last)| match first == last {
        true => format!("{first}"),
        false => format!("{first}-{last}"),
    };
    let runs: Vec<_> = lanes(firsts).zip(lanes(lasts)).map(run).collect();
    format!("{} {}", if mask.is_power_of_two() { "lane" } else { "lanes" }, runs.join(", "))
}

/// The name of a register as the code spells it: `R0.x` or `v3` in a listing, else as MIR does.
pub(crate) fn register_name(program: &Program, register: Register) -> String {
    let name = program.register_name(register);
    if program.sources().values().next().is_none_or(|source| source.address.is_none()) {
        return name;
    }
    match (name.split_once("gpr"), name.strip_prefix('t').and_then(|rest| rest.split_once('_'))) {
        (Some((file, number)), _) => format!("{file}{number}"),
        (_, Some((number, channel))) => format!("R{number}.{channel}"),
        _ => name,
    }
}

/// The name of the lane mask that begins at `low`: `s[4:5]` as a listing has it, `vcc` or `%7`.
pub(crate) fn mask_name(program: &Program, low: Register) -> String {
    let name = program.register_name(low);
    match name.strip_prefix("sgpr").and_then(|number| number.parse::<u32>().ok()) {
        Some(number) if program.target().wave().lanes() == 64 => {
            format!("s[{number}:{}]", number + 1)
        }
        Some(number) => format!("s{number}"),
        None => name.trim_end_matches(".sub0").trim_end_matches("_lo").into(),
    }
}

/// Whether `lane` is in `mask`.
pub(crate) fn has_lane(mask: LaneMask, lane: usize) -> bool {
    mask.unbounded_shr(lane as u32) & 1 == 1
}
