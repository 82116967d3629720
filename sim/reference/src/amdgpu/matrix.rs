//! The matrix intrinsics: `mfma`, `smfmac`, `wmma` and `swmmac`.
//!
//! Each lane works out which elements of the result it holds, and reads a row of A and a column of B
//! from the lanes that hold them. Those lie in *groups*: lanes `line`, `line + size` and so on.

use wavesim_mir::FloatFormat;

use super::Rows;
use super::bytes::Small;
use super::sum::{Sum, Term};
use crate::format::scale;
use crate::step::Parts;
use crate::value::{Scalar, Why, slice};

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Integer(u32),
    Float(FloatFormat),
    /// A single, of whose fraction ten bits count.
    Reduced,
    Small(Small),
}

impl Element {
    fn named(name: &str, bytes_have_one_zero: bool) -> Option<Self> {
        Some(match name {
            "iu4" => Self::Integer(4),
            "i8" | "iu8" => Self::Integer(8),
            "i32" => Self::Integer(32),
            "f16" => Self::Float(FloatFormat::Half),
            "bf16" => Self::Float(FloatFormat::BFloat),
            "f32" => Self::Float(FloatFormat::Single),
            "f64" => Self::Float(FloatFormat::Double),
            "xf32" => Self::Reduced,
            // The operands choose, and replace this.
            "f8f6f4" => Self::Small(Small::named("fp8", false)?),
            _ => Self::Small(Small::named(name, bytes_have_one_zero)?),
        })
    }

    fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float(format) => format.bits(),
            Self::Reduced => 32,
            Self::Small(format) => format.bits,
        }
    }

    fn term(self, source: Scalar, is_signed: bool) -> Term {
        match self {
            Self::Integer(_) if is_signed => Term::plain(source.signed() as f64, source),
            Self::Integer(_) => Term::plain(source.bits as f64, source),
            Self::Float(format) => Term::float(source, format),
            Self::Small(format) => Term::small(source, format),
            Self::Reduced => {
                let whole = Term::float(source, FloatFormat::Single);
                let number = Scalar::exact(32, source.bits >> 13 << 13).float();
                let rounded = if source.bits.is_multiple_of(1 << 13) {
                    0.0
                } else {
                    scale(number.abs(), -10)
                };
                Term { number, slack: whole.slack + rounded, ..whole }
            }
        }
    }
}

/// What the name of an intrinsic says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Product {
    is_cdna: bool,
    is_sparse: bool,
    is_scaled: bool,
    /// Whether both scales are the constant 0, which stands for none.
    pub lacks_scales: bool,
    /// Whether the half of each register that gfx11 does not write is kept.
    is_tied: bool,
    size: u32,
    depth: u32,
    factors: [Element; 2],
    result: Element,
}

impl Product {
    /// `name` is like `mfma.f32.16x16x4f32` or `swmmac.f32.16x16x32.fp8.bf8`, with any types after it.
    pub fn named(name: &str, bytes_have_one_zero: bool) -> Option<Self> {
        let (family, rest) = name.split_once('.')?;
        let is_cdna = matches!(family, "mfma" | "smfmac");
        if !is_cdna && !matches!(family, "wmma" | "swmmac") {
            return None;
        }
        let unscaled = rest.strip_prefix("scale.");
        let (result, rest) = unscaled.unwrap_or(rest).split_once('.')?;
        let [size, _, rest] = rest.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
        let (depth, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let element = |name| Element::named(name, bytes_have_one_zero);
        let mut words = rest.trim_start_matches('.').split('.');
        let first = element(words.next()?)?;
        let second = words.next().filter(|word| matches!(*word, "fp8" | "bf8")).and_then(element);
        let (size, depth) = (size.parse().ok()?, depth.parse().ok()?);
        (matches!(size, 4 | 16 | 32) && matches!(depth, 1..=128)).then_some(Self {
            is_cdna,
            is_sparse: family.starts_with('s'),
            is_scaled: unscaled.is_some(),
            lacks_scales: false,
            is_tied: rest.contains(".tied"),
            size,
            depth,
            factors: [first, second.unwrap_or(first)],
            result: element(result)?,
        })
    }

    /// What `lane` gets, in `bits` bits.
    pub fn evaluate(self, rows: &Rows<'_>, lane: u32, bits: u32) -> Option<Parts> {
        let operands = Operands::new(self, rows, lane, bits)?;
        let width = self.result.bits();
        let stride = if operands.is_replicated { 32 } else { width };
        let addends = operands.own.get(operands.addend)?;
        let factors = rows.factors.get_or_init(|| operands.gather()).as_ref()?;
        let mut parts = Parts::new();
        for item in 0..bits / stride {
            let is_high = stride > width && operands.control(0)? == 1;
            let first = item * stride + if is_high { width } else { 0 };
            let sum = operands.element(factors, item, slice(addends, first, width))?;
            let other = match self.is_tied {
                true => slice(addends, first ^ width, stride - width),
                false => Scalar::undefined(stride - width),
            };
            let halves = if is_high { [other, sum] } else { [sum, other] };
            parts.extend(halves.into_iter().filter(|half| half.width > 0));
        }
        Some(parts)
    }
}

/// The elements of A and B, in the order of their blocks, their lines and their depth.
pub(crate) struct Factors {
    /// Each stored element of a row, with the depth that it stands for.
    rows: Vec<(Term, u32)>,
    columns: Vec<Term>,
}

/// One lane's view of one execution.
struct Operands<'a> {
    product: Product,
    rows: &'a Rows<'a>,
    lane: u32,
    lanes: u32,
    own: &'a [Parts],
    /// The numbers of the sources.
    factors: [usize; 2],
    addend: usize,
    /// The separate products, which CDNA computes side by side.
    blocks: u32,
    /// Whether every 16 lanes hold the whole of A and B, as on gfx11. The first 16 are read.
    is_replicated: bool,
}

impl<'a> Operands<'a> {
    fn new(product: Product, rows: &'a Rows<'a>, lane: u32, bits: u32) -> Option<Self> {
        let (generation, lanes) = (rows.target.gcn()?.generation, rows.target.wave().lanes());
        let is_possible = match product.is_cdna {
            true => !generation.traits().has_wave32,
            false => rows.target.gcn()?.instruction_set().is_some() && product.size == 16,
        };
        let has_signs = !product.is_cdna && product.result == Element::Integer(32);
        let blocks = bits * lanes / (product.result.bits() * product.size * product.size);
        let mut operands = Self {
            product,
            rows,
            lane,
            lanes,
            own: &rows.sources[lane as usize],
            factors: if has_signs { [1, 3] } else { [0, 1] },
            addend: if has_signs { 4 } else { 2 },
            blocks: if product.is_cdna { blocks } else { 1 },
            is_replicated: generation.traits().replicates_matrix_factors,
        };
        for side in (0..2).filter(|_| product.is_scaled) {
            let name = *["fp8", "bf8", "fp6", "bf6", "fp4"].get(operands.control(side)? as usize)?;
            operands.product.factors[side] = Element::Small(Small::named(name, false)?);
        }
        let groups = lanes / (product.size * operands.blocks).max(1);
        let fits = operands.blocks > 0 && groups > 0 && product.depth.is_multiple_of(groups);
        (is_possible && fits && (!product.is_sparse || product.depth >= 16)).then_some(operands)
    }

    /// One of the operands after the addend.
    fn control(&self, index: usize) -> Option<u32> {
        Some(self.own.get(self.addend + 1 + index)?.first()?.bits as u32)
    }

    /// Some bits of a source in any lane.
    fn read(&self, source: usize, lane: u32, first: u32, bits: u32) -> Scalar {
        match self.rows.sources.get(lane as usize).and_then(|sources| sources.get(source)) {
            Some(parts) => slice(parts, first, bits),
            None => Scalar::exact(bits, 0).unreliable(Why::Lanes),
        }
    }

    /// The block and the row of the lane's `item` of the result. Its column is the lane's number.
    fn position(&self, item: u32) -> (u32, u32) {
        let Product { size, is_cdna, result, .. } = self.product;
        let (group, groups) = (self.lane / size, self.lanes / size);
        let line = match result {
            _ if self.is_replicated => item * groups + group,
            _ if !is_cdna => 8 * (group % 2) + 4 * (group / 2) + item,
            Element::Float(FloatFormat::Double) if size == 4 => 4 * (group % 4) + group / 4,
            Element::Float(FloatFormat::Double) => 4 * item + group,
            _ => 4 * (item / 4 * groups + group) + item % 4,
        };
        (line / size, line % size)
    }

    /// The group and the item that hold element `k` of the `count` in a line of a factor.
    fn holder(&self, side: usize, k: u32, count: u32) -> (u32, u32) {
        let Product { size, is_cdna, factors, .. } = self.product;
        let bits = factors[side].bits();
        if self.is_replicated {
            return (0, k);
        } else if !is_cdna {
            // 64 lanes take the upper half of the registers of 32, if they have more than one.
            let (group, item, each) = (k / (count / 2), k % (count / 2), count / 2);
            let kept = if self.lanes == 64 && each * bits > 32 { each / 2 } else { each };
            return (group + 2 * (item / kept), item % kept);
        }
        // Eight registers are two runs of four, which each hold half of the depth.
        let groups = self.lanes / (size * self.blocks);
        let runs = if count / groups * bits == 256 { 2 } else { 1 };
        let (run, within, each) = (k / (count / runs), k % (count / runs), count / runs / groups);
        (within / each, run * each + within % each)
    }

    /// The lane that stands in for `lane` when `cbsz` shares A, or `blgp` rearranges B.
    fn rearranged(&self, side: usize, lane: u32) -> Option<u32> {
        let Product { is_cdna, is_sparse, is_scaled, size, result, .. } = self.product;
        if !is_cdna || is_sparse || is_scaled || result.bits() == 64 {
            return Some(lane);
        } else if side == 0 {
            let (sharing, block) = (1 << (self.control(0)? % 8), lane / size % self.blocks);
            let chosen = (block - block % sharing + self.control(1)? % sharing) % self.blocks;
            return Some(lane + size * chosen - size * block);
        }
        Some(match self.control(2)? % 8 {
            0 => lane,
            half @ (1 | 2) => lane & 31 | (half - 1) << 5,
            3 => (lane + 16) & 63,
            quarter => lane & 15 | (quarter - 4) << 4,
        })
    }

    /// Element `k` of a line of a factor, times its scale.
    fn factor(&self, side: usize, block: u32, line: u32, k: u32) -> Option<Term> {
        let Product { size, depth, factors, is_cdna, is_sparse, is_scaled, .. } = self.product;
        let (group, item) =
            self.holder(side, k, if is_sparse && side == 0 { depth / 2 } else { depth });
        let lane = self.rearranged(side, line + size * (block + self.blocks * group))?;
        let (source, bits) = (self.factors[side], factors[side].bits());
        let is_signed = is_cdna || self.addend == 2 || self.own[source - 1].first()?.bits == 1;
        let mut term = factors[side].term(self.read(source, lane, item * bits, bits), is_signed);
        if is_scaled && !self.product.lacks_scales {
            let byte = self.control(2 + 2 * side)? % 4;
            let power = self.read(self.addend + 4 + 2 * side, line + size * (k / 32), 8 * byte, 8);
            term.doubt = term.doubt.max(power.why());
            term.number = if power.bits == 255 {
                f64::NAN
            } else {
                scale(term.number, power.bits as i32 - 127)
            };
        }
        Some(term)
    }

    /// Which of four elements of a sparse A its stored element `k` stands for.
    fn sparse_index(&self, row: u32, k: u32) -> Option<Scalar> {
        let Product { size, depth, is_cdna, .. } = self.product;
        let (group, item) = self.holder(0, k, depth / 2);
        let mut first = 0;
        if is_cdna && self.control(1)? == 0 {
            first = self.control(2)? % 16 * (depth * size / self.lanes) % 32;
        }
        Some(self.read(self.addend + 1, row + size * group, first + 2 * item, 2))
    }

    /// For doubles, the bits of gfx942's `blgp` negate A, B and C.
    fn negated_by(&self, bit: u32, term: Term) -> Term {
        let negates =
            self.product.result.bits() == 64 && self.control(2).is_some_and(|blgp| blgp & bit != 0);
        Term { number: if negates { -term.number } else { term.number }, ..term }
    }

    fn stored_depth(&self) -> u32 {
        if self.product.is_sparse { self.product.depth / 2 } else { self.product.depth }
    }

    fn gather(&self) -> Option<Factors> {
        let Product { size, depth, is_sparse, .. } = self.product;
        let mut factors = Factors { rows: Vec::new(), columns: Vec::new() };
        for (block, line) in (0..self.blocks * size).map(|index| (index / size, index % size)) {
            for k in 0..self.stored_depth() {
                let mut a = self.negated_by(1, self.factor(0, block, line, k)?);
                let mut along = k;
                if is_sparse {
                    let index = self.sparse_index(line, k)?;
                    along = k / 2 * 4 + index.bits as u32 % 4;
                    a.doubt = a.doubt.max(index.why());
                }
                factors.rows.push((a, along));
            }
            for k in 0..depth {
                factors.columns.push(self.negated_by(2, self.factor(1, block, line, k)?));
            }
        }
        Some(factors)
    }

    fn element(&self, factors: &Factors, item: u32, addend: Scalar) -> Option<Scalar> {
        let Product { size, depth, is_cdna, result, .. } = self.product;
        let (block, row) = self.position(item);
        let row =
            factors.rows.chunks(self.stored_depth() as usize).nth((block * size + row) as usize)?;
        let column = factors
            .columns
            .chunks(depth as usize)
            .nth((block * size + self.lane % size) as usize)?;
        let pairs: Vec<_> = row
            .iter()
            .map(|&(a, along)| Some((a, *column.get(along as usize)?)))
            .collect::<Option<_>>()?;
        let start = self.negated_by(4, result.term(addend, true));
        let Element::Float(format) = result else {
            let sum =
                pairs.iter().fold(start.number, |sum, (a, b)| sum + a.number * b.number) as i64;
            let clamps = !is_cdna && self.own.last()?.first()?.bits == 1;
            let sum = if clamps { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum };
            let doubt =
                pairs.iter().map(|(a, b)| a.doubt.max(b.doubt)).fold(start.doubt, Option::max);
            let value = Scalar::exact(32, sum.cast_unsigned());
            return Some(doubt.map_or(value, |why| value.unreliable(why)));
        };
        let mut sum = Sum::new(format, start);
        pairs.into_iter().for_each(|(a, b)| sum.add(a, b));
        Some(sum.result(self.rows.floats.view))
    }
}
