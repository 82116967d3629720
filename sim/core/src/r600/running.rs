//! Runs a wavefront flat out, along the [`Tape`].

use super::launch::Launch;
use super::tape::{OtherWork, Tape, Work};
use super::wave::Wave;
use crate::context::Context;
use crate::family::Pause;
use crate::fault::Stop;
use crate::simd::{self, Operands, Selection, Vectors};

impl Wave {
    #[inline(always)]
    pub(super) fn run_tape(
        &mut self,
        vectors: impl Vectors,
        launch: &Launch,
        tape: &Tape,
        cx: &mut Context<'_>,
    ) -> Result<Pause, Stop> {
        loop {
            let block = &tape.blocks[self.pc as usize];
            self.count(block.size, cx);
            for (guard, work) in &tape.works[block.works.start as usize..block.works.end as usize] {
                let selection = Selection::within(self.present, self.mask(*guard));
                match *work {
                    Work::Arithmetic(ref run) => {
                        let rows = &mut self.rows[..];
                        for (function, operands) in
                            &tape.arithmetic[run.start as usize..run.end as usize]
                        {
                            function.apply(vectors, rows, &Operands::from(operands), selection);
                        }
                    }
                    Work::Predicate { row, if_zero, update, fate } => {
                        let zero = simd::equal(vectors, &self.rows[row as usize], 0);
                        self.set_predicate(
                            update,
                            fate,
                            selection.mask,
                            if if_zero { zero } else { !zero },
                        );
                    }
                    Work::Other(ref work) => self.other_work(launch, work, selection, cx)?,
                }
            }
            self.pc = block.last;
            if let Some(pause) = self.finish(&launch.code.steps[block.last as usize], cx)? {
                return Ok(pause);
            }
        }
    }

    #[inline(always)]
    fn other_work(
        &mut self,
        launch: &Launch,
        work: &OtherWork,
        selection: Selection,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let micro = match *work {
            OtherWork::Clause(index) => {
                let step = &launch.code.steps[index as usize];
                (self.pc, cx.op) = (index, step.op);
                return self.steer_clause(&step.control, cx);
            }
            OtherWork::Access(base, ref access, index) => {
                if cx.access_rows(&mut self.rows, base, access, selection) {
                    return Ok(());
                }
                &launch.micros[index as usize]
            }
            OtherWork::Micro(index) => &launch.micros[index as usize],
        };
        self.execute(micro, cx)
    }
}
