//! Words to programs.
//!
//! Nothing marks the end of the CF program. It is taken to run up to the first clause, or to
//! the first word after its last reachable instruction that is not padding.

use super::MAX_PROGRAM_SIZE;
use super::inst::{self, ALU_COUNT, InstError, LAST};
use crate::chip::R600Generation;
use crate::r600::{
    Address, AluClause, AluGroup, CfInst, CfOperands, Code, EncodeError, FetchInst, Select,
    StrayBits,
};

/// Why some words are not a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// No operation of the generation has this opcode.
    #[error("at address {0}: {1}")]
    UnknownOpcode(Address, InstError),
    /// A field holds a value without a meaning.
    #[error("at address {0}: {1}")]
    Reserved(Address, InstError),
    /// A clause does not lie between the CF program and the end of the code.
    #[error("the clause of the CF instruction at address {0} lies outside the code")]
    ClauseOutside(Address),
    /// A clause ends before the last instruction or the literals of a group.
    #[error("the clause ends in the middle of the group at address {0}")]
    CutGroup(Address),
    /// The program is longer than addresses reach, counting shared clauses each time.
    #[error("the program is longer than {MAX_PROGRAM_SIZE} 64-bit words")]
    TooLong,
    /// Clauses read the same words in different ways.
    #[error(transparent)]
    Inconsistent(#[from] EncodeError),
}

impl DecodeError {
    fn of_inst(at: usize, error: InstError) -> Self {
        match error {
            InstError::UnknownOpcode { .. } => Self::UnknownOpcode(Address(at as u32), error),
            _ => Self::Reserved(Address(at as u32), error),
        }
    }
}

impl Code {
    /// The program in these 32-bit words; encoding it gives them back.
    ///
    /// Whether a chip could run it is not judged. An ALU clause too long for its COUNT field is
    /// recognised by the words that it leaves over, and is given its whole length.
    pub fn decode(words: &[u32], generation: R600Generation) -> Result<Self, DecodeError> {
        if words.len() / 2 > MAX_PROGRAM_SIZE {
            return Err(DecodeError::TooLong);
        }
        let input = Input { slots: words.as_chunks().0, generation };
        let mut code = Self::new(input.cf_program()?);
        let mut starts: Vec<usize> =
            code.cf.iter().filter_map(|inst| Some(inst.clause_address()?.index())).collect();
        starts.push(input.slots.len());
        starts.sort_unstable();
        let mut total = 0;
        for (at, inst) in code.cf.iter_mut().enumerate() {
            total += input.fill_clause(inst, at, &starts)?;
            if total > MAX_PROGRAM_SIZE {
                return Err(DecodeError::TooLong);
            }
        }
        code.stray = stray_bits(words, &code.encode(generation)?);
        Ok(code)
    }
}

/// What `encoded` lacks of `words`. An entry without bits keeps trailing zeros.
fn stray_bits(words: &[u32], encoded: &[u32]) -> Vec<StrayBits> {
    let stray = |(index, &word): (usize, &u32)| {
        let known = encoded.get(index);
        let bits = word & !known.copied().unwrap_or(0);
        let ends_code = known.is_none() && index + 1 == words.len();
        (bits != 0 || ends_code).then_some(StrayBits { word: index as u32, bits })
    };
    words.iter().enumerate().filter_map(stray).collect()
}

struct Input<'a> {
    slots: &'a [[u32; 2]],
    generation: R600Generation,
}

impl Input<'_> {
    fn bits(&self, at: usize) -> u128 {
        let [low, high] = self.slots[at];
        u128::from(high) << 32 | u128::from(low)
    }

    fn cf_program(&self) -> Result<Vec<CfInst>, DecodeError> {
        let mut cf = Vec::new();
        let mut end = self.slots.len();
        let mut furthest_target = 0;
        let mut ended = false;
        while cf.len() < end {
            let at = cf.len();
            let decoded = inst::decode_cf(self.bits(at), self.generation);
            if ended && at > furthest_target {
                // LLVM puts an end marker even after an instruction that ends the program.
                let is_tail = |inst: &CfInst| *inst == CfInst::padding() || inst.ends_program();
                match decoded {
                    Ok(inst) if is_tail(&inst) && inst.clause_address().is_none() => cf.push(inst),
                    _ => break,
                }
                continue;
            }
            let inst = decoded.map_err(|error| DecodeError::of_inst(at, error))?;
            if let Some(clause) = inst.clause_address() {
                if clause.index() <= at {
                    return Err(DecodeError::ClauseOutside(Address(at as u32)));
                }
                end = end.min(clause.index());
            }
            if let CfOperands::Flow(flow) = inst.operands {
                furthest_target = furthest_target.max(flow.target.index());
            }
            ended = inst.ends_subroutine();
            cf.push(inst);
        }
        Ok(cf)
    }

    /// Decodes the clause of the CF instruction at `at`, if it has one, and returns its length.
    /// `starts` holds the address of every clause and of the end of the code, sorted.
    fn fill_clause(
        &self,
        inst: &mut CfInst,
        at: usize,
        starts: &[usize],
    ) -> Result<usize, DecodeError> {
        let Some(start) = inst.clause_address().map(Address::index) else { return Ok(0) };
        let end_of = |length: usize| {
            let end = Some(start + length).filter(|&end| end <= self.slots.len());
            end.ok_or(DecodeError::ClauseOutside(Address(at as u32)))
        };
        match &mut inst.operands {
            CfOperands::Fetch(clause) => {
                let count = inst::fetch_count(self.generation).extract(self.bits(at)) as usize + 1;
                let positions = (start..end_of(2 * count)?).step_by(2);
                clause.insts = positions.map(|at| self.fetch(at)).collect::<Result<_, _>>()?;
                Ok(2 * count)
            }
            CfOperands::Alu(clause) => {
                let end = end_of(ALU_COUNT.extract(self.bits(at)) as usize + 1)?;
                let next = starts[starts.partition_point(|&other| other <= start)];
                let wrapped = next > end && (next - end).is_multiple_of(AluClause::MAX_SIZE);
                clause.groups = match wrapped.then(|| self.groups(start, next)) {
                    Some(Ok(groups)) => groups,
                    _ => self.groups(start, end)?,
                };
                Ok(if wrapped { next } else { end } - start)
            }
            _ => Ok(0),
        }
    }

    fn fetch(&self, at: usize) -> Result<FetchInst, DecodeError> {
        inst::decode_fetch(self.bits(at + 1) << 64 | self.bits(at), self.generation)
            .map_err(|error| DecodeError::of_inst(at, error))
    }

    fn groups(&self, mut at: usize, end: usize) -> Result<Vec<AluGroup>, DecodeError> {
        let mut groups = Vec::new();
        while at < end {
            let group = self.group(at, end)?;
            at += group.size();
            groups.push(group);
        }
        Ok(groups)
    }

    fn group(&self, start: usize, end: usize) -> Result<AluGroup, DecodeError> {
        let cut = || DecodeError::CutGroup(Address(start as u32));
        let last = (start..end).find(|&at| LAST.extract(self.bits(at)) == 1).ok_or_else(cut)?;
        let mut group = AluGroup::default();
        for at in start..=last {
            let inst = inst::decode_alu(self.bits(at), self.generation);
            group.insts.push(inst.map_err(|error| DecodeError::of_inst(at, error))?);
        }
        let following = self.slots[last + 1..end].as_flattened();
        group.literals.resize(group.literals_read(), 0);
        // A literal that nothing reads is left to the stray bits.
        for source in group.insts.iter().flat_map(|inst| inst.sources()) {
            if source.select == Select::Literal {
                let index = source.chan.index();
                group.literals[index] = *following.get(index).ok_or_else(cut)?;
            }
        }
        Ok(group)
    }
}
