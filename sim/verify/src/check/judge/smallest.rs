//! Finds the smallest launch that shows a difference, to make its witness of.

use super::{Judge, Trials};
use crate::check::form::Form;
use crate::check::trial::Trial;
use crate::check::{Witness, witness};
use crate::compare::{Comparison, Difference, Terms};
use crate::inputs;

impl Judge<'_> {
    pub(super) fn witness(
        &self,
        trial: &Trial,
        form: &Form,
        terms: &Terms,
        difference: Box<Difference>,
    ) -> Witness {
        let smaller = self.with_fewer_lanes(trial, form, terms, &difference);
        let (trial, difference) = match &smaller {
            Some((trial, difference)) => (trial, difference.clone()),
            None => self.in_small_launch(trial, form, terms).unwrap_or((trial, difference)),
        };
        witness::of(trial, form, &difference, &self.loads(trial, difference.item))
    }

    /// A difference in a chosen launch of one work-item, if `trial` has more.
    fn in_small_launch(
        &self,
        trial: &Trial,
        form: &Form,
        terms: &Terms,
    ) -> Option<(&Trial, Box<Difference>)> {
        let is_small = |trial: &&Trial| trial.dispatch.grid == [1; 3];
        let Trials::Chosen(trials) = &self.trials else { return None };
        if is_small(&trial) {
            return None;
        }
        trials.iter().filter(is_small).find_map(|trial| {
            match self.contrast(trial, form, terms, |_| ()) {
                Ok(Comparison::Differ(difference)) => Some((trial, difference)),
                _ => None,
            }
        })
    }

    /// The same difference in a wavefront of one or two lanes, which is far easier to follow.
    fn with_fewer_lanes(
        &self,
        trial: &Trial,
        form: &Form,
        terms: &Terms,
        difference: &Difference,
    ) -> Option<(Trial, Box<Difference>)> {
        const COMPANIONS: usize = 16;
        if !matches!(self.trials, Trials::Chosen(_)) {
            return None;
        }
        let lane = difference.item.unwrap_or(0) as usize;
        let pairs = (0..COMPANIONS).filter(|&other| other != lane).map(|other| vec![lane, other]);
        let sort = |difference: &Difference| std::mem::discriminant(&difference.subject);
        std::iter::once(vec![lane]).chain(pairs).find_map(|lanes| {
            let launch = inputs::only_lanes(&trial.launch, &lanes)?;
            let steps = Some(trial.options.max_steps);
            let smaller = self.standard.trial(&self.file.source, launch, steps).ok()?;
            let smaller = Trial { is_tame: trial.is_tame, ..smaller };
            match self.contrast(&smaller, form, terms, |_| ()).ok()? {
                Comparison::Differ(other) if sort(&other) == sort(difference) => {
                    Some((smaller, other))
                }
                _ => None,
            }
        })
    }
}
