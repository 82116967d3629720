//! Runs passes: the common ones, then the target family's, with the verifier after each.
//!
//! Stopping, printing and checking after any pass all come from walking [`passes`].

use wavesim_isa::Family;

use crate::mir::{self, Function, Progress};
use crate::{CompileError, Context, Pass, gcn, generic, r600};

/// Every pass for a family, in order. No two have the same name.
pub fn passes(family: Family) -> impl Iterator<Item = &'static Pass> + Clone {
    generic::PASSES.iter().chain(match family {
        Family::R600 => r600::PASSES,
        Family::Gcn => gcn::PASSES,
    })
}

impl Context<'_> {
    /// The passes that `function` has yet to be offered to.
    pub fn remaining(&self, function: &Function) -> impl Iterator<Item = &'static Pass> + use<> {
        let passes = passes(self.target.family());
        let progress = function.progress.as_ref().filter(|p| p.chip == self.target.name);
        let last = progress.and_then(|p| passes.clone().position(|pass| pass.name == p.pass));
        passes.skip(last.map_or(0, |index| index + 1))
    }

    /// Runs `pass` out of sequence, if `function` needs it; says whether it did.
    pub fn run_pass(&self, pass: &Pass, function: &mut Function) -> Result<bool, CompileError> {
        if !(pass.needed)(function, self) {
            return Ok(false);
        }
        (pass.run)(function, self)?;
        mir::verify(function).map_err(|error| {
            CompileError::internal(error.line, format!("after {}: {}", pass.name, error.message))
        })?;
        Ok(true)
    }

    /// Like [`Self::run_pass`], for the next of the [`Self::remaining`] passes.
    pub fn advance(&self, pass: &Pass, function: &mut Function) -> Result<bool, CompileError> {
        let ran = self.run_pass(pass, function)?;
        function.progress =
            Some(Progress { pass: pass.name.into(), chip: self.target.name.clone() });
        Ok(ran)
    }

    /// Runs all the remaining passes, which leaves `function` ready to be emitted.
    pub fn compile(&self, function: &mut Function) -> Result<(), CompileError> {
        self.remaining(function).try_for_each(|pass| self.advance(pass, function).map(drop))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_name_picks_one_pass() {
        for family in [Family::R600, Family::Gcn] {
            let mut names = BTreeSet::new();
            passes(family).for_each(|pass| assert!(names.insert(pass.name), "{}", pass.name));
        }
    }
}
