//! Reads single instructions.

use super::literals::{Literals, Word};
use super::{
    COMPONENT_LETTERS, END, NAMED_SELECTS, PAD, bare_cf, end_marker, needs_target, options,
};
use crate::chip::R600Generation;
use crate::listing::{Cursor, ListingCause, Parsed, is_word_char};
use crate::r600::codec::inst::{encode_alu, encode_cf, encode_fetch};
use crate::r600::codec::layout::BANK_SWIZZLE;
use crate::r600::{
    AluInst, AluOp, CfInst, CfOp, CfOperands, Chan, Component, Dest, Export, ExportKind, FetchInst,
    FetchOp, FetchOperands, Gpr, Kcache, KcacheMode, RatOp, Select, Source, Swizzle, Write,
};

fn operation<Op: Copy>(
    cursor: &mut Cursor<'_>,
    what: &'static str,
    all: &[Op],
    name: fn(Op) -> &'static str,
) -> Parsed<Op> {
    let at = *cursor;
    let word = cursor.word("an instruction")?;
    let found = all.iter().copied().find(|&op| name(op).eq_ignore_ascii_case(word));
    found.ok_or_else(|| at.unknown(what, all.iter().copied().map(name)))
}

fn gpr(cursor: &mut Cursor<'_>) -> Parsed<Gpr> {
    if !cursor.eat_numbered("R") {
        return Err(cursor.expected("a register"));
    }
    Ok(Gpr { index: cursor.number()?, relative: cursor.eat("[rel]") })
}

/// A dot and one to four components. Those left out are unwritten.
fn swizzle(cursor: &mut Cursor<'_>) -> Parsed<Swizzle> {
    cursor.expect(".")?;
    let malformed = cursor.expected("one to four of x, y, z, w, 0, 1 and _");
    let letters = cursor.take_while(is_word_char).to_ascii_lowercase();
    let mut swizzle = [Component::Masked; 4];
    if !(1..=swizzle.len()).contains(&letters.len()) {
        return Err(malformed);
    }
    for (component, letter) in swizzle.iter_mut().zip(letters.chars()) {
        let found = COMPONENT_LETTERS.iter().find(|(known, _)| *known == letter);
        *component = found.ok_or_else(|| malformed.clone())?.1;
    }
    Ok(swizzle)
}

fn chan(cursor: &mut Cursor<'_>) -> Parsed<Chan> {
    let at = *cursor;
    match swizzle(cursor) {
        Ok([Component::Chan(chan), rest @ ..]) if rest == [Component::Masked; 3] => Ok(chan),
        _ => Err(at.expected("a channel: .x, .y, .z or .w")),
    }
}

fn dest(cursor: &mut Cursor<'_>) -> Parsed<Dest> {
    if cursor.eat("_") {
        return Ok(Dest::masked(chan(cursor)?));
    }
    let masked = cursor.eat("(");
    let dest = Dest { gpr: gpr(cursor)?, chan: chan(cursor)?, write: !masked };
    if masked {
        cursor.expect(")")?;
    }
    Ok(dest)
}

fn subscript<T: TryFrom<u64>>(cursor: &mut Cursor<'_>) -> Parsed<T> {
    cursor.expect("[")?;
    let index = cursor.number()?;
    cursor.expect("]").map(|()| index)
}

/// What the ALU instructions being read draw on.
pub(super) struct AluContext<'a> {
    pub generation: R600Generation,
    pub literals: &'a mut Literals,
    pub kcache: &'a mut [Kcache; 2],
}

impl AluContext<'_> {
    /// An instruction, and whether its bank swizzle was given.
    pub fn inst(&mut self, cursor: &mut Cursor<'_>) -> Parsed<(AluInst, bool)> {
        let at = *cursor;
        let op = operation(cursor, "ALU operation", AluOp::ALL, AluOp::name)?;
        let mut inst = AluInst::new(op, Dest::masked(Chan::X), &[]);
        let has_dest = match op.source_count() {
            _ if op.is_lds() => cursor.starts_with(|c| c == '_'),
            0 => dest(&mut cursor.clone()).is_ok(),
            _ => true,
        };
        if has_dest {
            inst.dest = dest(cursor)?;
        }
        for index in 0..op.source_count() {
            if has_dest || index > 0 {
                cursor.expect(",")?;
            }
            inst.src[index] = self.source(cursor)?;
        }
        let mut has_swizzle = false;
        while !cursor.at_end() {
            has_swizzle |= options::parse(cursor, &mut inst, self.generation)? == BANK_SWIZZLE;
        }
        encode_alu(inst, self.generation).map_err(|error| at.error(error))?;
        Ok((inst, has_swizzle))
    }

    fn source(&mut self, cursor: &mut Cursor<'_>) -> Parsed<Source> {
        // A minus before a digit belongs to the number.
        let neg = !cursor.clone().eat_numbered("-") && cursor.eat("-");
        let closing = [("|", "|"), ("(", ")")].into_iter().find(|(opening, _)| cursor.eat(opening));
        let source = self.unmodified(cursor)?;
        if let Some((_, closing)) = closing {
            cursor.expect(closing)?;
        }
        Ok(Source { neg, abs: closing == Some(("|", "|")), ..source })
    }

    fn unmodified(&mut self, cursor: &mut Cursor<'_>) -> Parsed<Source> {
        let at = *cursor;
        if cursor.starts_with(|c| c == '-' || c == '@' || c.is_ascii_digit()) {
            let word = Word::parse(cursor)?;
            return word
                .inline()
                .map_or_else(|| self.literal(at, None, &word), |i| Ok(Source::inline(i)));
        }
        if cursor.eat_word("LIT") {
            let wanted = cursor.starts_with(|c| c == '.').then(|| chan(cursor)).transpose()?;
            cursor.expect("(")?;
            let word = Word::parse(cursor)?;
            cursor.expect(")")?;
            return self.literal(at, wanted, &word);
        }
        if let Some(&(_, select)) = NAMED_SELECTS.iter().find(|(name, _)| cursor.eat_word(name)) {
            return Ok(Source::new(select, Chan::X));
        }
        let select = self.select(cursor)?;
        let relative = select.is_indexable() && cursor.eat("[rel]");
        Ok(Source { relative, ..Source::new(select, chan(cursor)?) })
    }

    fn select(&mut self, cursor: &mut Cursor<'_>) -> Parsed<Select> {
        let at = *cursor;
        Ok(if cursor.eat_numbered("R") {
            Select::Gpr(cursor.number()?)
        } else if cursor.eat_word("PV") {
            Select::PreviousVector
        } else if cursor.eat_numbered("KC") {
            Select::Kcache { set: cursor.number()?, index: subscript(cursor)? }
        } else if cursor.eat_numbered("CB") {
            let (bank, index) = (cursor.number()?, subscript(cursor)?);
            self.lock(bank, index).ok_or_else(|| at.error(ListingCause::NoKcache))?
        } else if cursor.eat_numbered("C") {
            Select::ConstantFile(cursor.number()?)
        } else if cursor.eat_numbered("PARAM") {
            Select::Parameter(cursor.number()?)
        } else if cursor.eat_numbered("SEL") {
            Select::Special(cursor.number()?)
        } else {
            return Err(at.expected("an operand"));
        })
    }

    fn literal(&mut self, at: Cursor<'_>, wanted: Option<Chan>, word: &Word) -> Parsed<Source> {
        let chan = wanted.or_else(|| self.literals.default_chan(word));
        let chan = chan.and_then(|chan| self.literals.claim(chan, word));
        Ok(Source::new(Select::Literal, chan.ok_or_else(|| at.error(ListingCause::NoLiteral))?))
    }

    /// The select of a constant, in a kcache set that covers it or that is locked for it now.
    fn lock(&mut self, bank: u8, index: u32) -> Option<Select> {
        let within = |set: &Kcache| {
            let offset = index.checked_sub(u32::from(set.line) * Kcache::LINE_CONSTANTS)?;
            let covers = set.bank == bank && set.mode != KcacheMode::LoopIndexed;
            (covers && offset < set.constants()).then_some(offset as u8)
        };
        if !self.kcache.iter().any(|set| within(set).is_some()) {
            let line = u8::try_from(index / Kcache::LINE_CONSTANTS).ok()? & !1;
            let free = self.kcache.iter_mut().find(|set| set.mode == KcacheMode::Off)?;
            *free = Kcache { mode: KcacheMode::TwoLines, bank, line };
        }
        let mut sets = self.kcache.iter().zip(0..);
        sets.find_map(|(locked, set)| Some(Select::Kcache { set, index: within(locked)? }))
    }
}

pub(super) fn fetch(cursor: &mut Cursor<'_>, generation: R600Generation) -> Parsed<FetchInst> {
    let at = *cursor;
    let op = operation(cursor, "fetch operation", FetchOp::ALL, FetchOp::name)?;
    let mut inst = FetchInst::new(op, Gpr::default(), Gpr::default());
    if inst.operands != FetchOperands::Memory {
        (inst.dest, inst.dest_swizzle) = (gpr(cursor)?, swizzle(cursor)?);
        cursor.expect(",")?;
        inst.src = gpr(cursor)?;
    }
    match &mut inst.operands {
        FetchOperands::Vertex(vertex) => vertex.src_chan = chan(cursor)?,
        FetchOperands::Texture(texture) => texture.src_swizzle = swizzle(cursor)?,
        FetchOperands::Memory => {}
    }
    while !cursor.at_end() {
        options::parse(cursor, &mut inst, generation)?;
    }
    encode_fetch(inst, generation).map_err(|error| at.error(error))?;
    Ok(inst)
}

/// A CF instruction up to the brace of its clause, and the place of its target if that is a label.
pub(super) fn cf<'a>(
    cursor: &mut Cursor<'a>,
    generation: R600Generation,
) -> Parsed<(CfInst, Option<Cursor<'a>>)> {
    let at = *cursor;
    if cursor.eat_word(PAD) {
        return Ok((CfInst::padding(), None));
    } else if cursor.eat_word(END) {
        let has_end = CfOp::CfEnd.opcode(generation).is_some();
        return Ok((if has_end { CfInst::new(CfOp::CfEnd) } else { end_marker() }, None));
    }
    let mut inst = bare_cf(operation(cursor, "CF operation", CfOp::ALL, CfOp::name)?);
    let mut label = None;
    let starts_with_option =
        options::parse(&mut cursor.clone(), &mut inst.clone(), generation).is_ok();
    match &mut inst.operands {
        CfOperands::Flow(flow) if cursor.starts_with(|c| c.is_ascii_digit()) => {
            flow.target.0 = cursor.number()?;
        }
        CfOperands::Flow(_)
            if needs_target(inst.op) || !(cursor.at_end() || starts_with_option) =>
        {
            label = Some(*cursor);
            cursor.word("a label")?;
        }
        CfOperands::Flow(_) | CfOperands::Fetch(_) => {}
        CfOperands::Alu(clause) => kcache_sets(cursor, &mut clause.kcache, 0)?,
        CfOperands::AluExtended(extension) => kcache_sets(cursor, &mut extension.kcache, 2)?,
        CfOperands::Export(export) => export_operands(cursor, export)?,
        CfOperands::Memory(memory) => write_operands(cursor, &mut memory.write)?,
        CfOperands::Rat(rat) => {
            rat.op = operation(cursor, "RAT operation", RatOp::ALL, RatOp::name)?;
            write_operands(cursor, &mut rat.write)?;
        }
    }
    while !cursor.at_end() && !cursor.starts_with(|c| c == '{') {
        options::parse(cursor, &mut inst, generation)?;
    }
    encode_cf(&inst, generation).map_err(|error| at.error(error))?;
    Ok((inst, label))
}

/// Reads any number of `KCn=CBm[low:high]`, for the two sets from `first` on.
fn kcache_sets(cursor: &mut Cursor<'_>, sets: &mut [Kcache; 2], first: usize) -> Parsed<()> {
    while cursor.eat_numbered("KC") {
        let at = *cursor;
        let set = cursor.number::<usize>()?.checked_sub(first).and_then(|set| sets.get_mut(set));
        let set = set.ok_or_else(|| at.error(ListingCause::OutOfRange))?;
        cursor.expect("=")?;
        cursor.expect("CB")?;
        set.bank = cursor.number()?;
        let range = *cursor;
        cursor.expect("[")?;
        let low: u32 = cursor.number()?;
        cursor.expect(":")?;
        let high: u32 = cursor.number()?;
        cursor.expect("]")?;
        set.line = (low / Kcache::LINE_CONSTANTS).try_into().unwrap_or(u8::MAX);
        set.mode = match cursor.eat("[rel]") {
            true => KcacheMode::LoopIndexed,
            false if high.saturating_sub(low) < Kcache::LINE_CONSTANTS => KcacheMode::OneLine,
            false => KcacheMode::TwoLines,
        };
        let start = u32::from(set.line) * Kcache::LINE_CONSTANTS;
        if (low, high) != (start, start + set.constants() - 1) {
            return Err(range.expected("one or two whole lines of 16 constants, such as [16:47]"));
        }
    }
    Ok(())
}

fn export_operands(cursor: &mut Cursor<'_>, export: &mut Export) -> Parsed<()> {
    let kind = ExportKind::ALL.iter().find(|kind| cursor.eat_numbered(kind.name()));
    export.kind =
        *kind.ok_or_else(|| cursor.expected("a target such as pixel0, position60 or param0"))?;
    export.base = cursor.number()?;
    cursor.expect(",")?;
    (export.payload.gpr, export.swizzle) = (gpr(cursor)?, swizzle(cursor)?);
    Ok(())
}

fn write_operands(cursor: &mut Cursor<'_>, write: &mut Write) -> Parsed<()> {
    write.payload.gpr = gpr(cursor)?;
    let at = *cursor;
    write.mask = 0;
    for (component, chan) in swizzle(cursor)?.into_iter().zip(Chan::ALL) {
        match component {
            Component::Masked => {}
            _ if component == Component::Chan(chan) => write.mask |= 1 << chan.index(),
            _ => return Err(at.expected("each channel in its own place, or `_` there")),
        }
    }
    cursor.expect(",")?;
    cursor.expect("R")?;
    write.payload.index_gpr = cursor.number()?;
    Ok(())
}
