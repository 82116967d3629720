//! Removes the `continue`s, arms and flag settings that the finished tree does not need.

use super::tree::{Condition, Step};

pub(super) fn tidy(mut steps: Vec<Step>) -> Vec<Step> {
    drop_final_continues(&mut steps);
    let mut steps = drop_trivial_arms(steps);
    drop_repeated_settings(&mut steps);
    steps
}

/// A `continue` with nothing between it and the end of the loop is a fall-through.
fn drop_final_continues(steps: &mut Vec<Step>) {
    let mut at_end = false;
    let mut after_ifs = Vec::new();
    steps.reverse();
    steps.retain(|step| {
        at_end = match step {
            Step::Continue if at_end => return false,
            Step::EndLoop => true,
            Step::EndIf => {
                after_ifs.push(at_end);
                at_end
            }
            Step::Else => after_ifs.last() == Some(&true),
            Step::If { .. } => {
                after_ifs.pop();
                false
            }
            _ => false,
        };
        true
    });
    steps.reverse();
}

/// Drops the arms that are empty or only set the flag.
fn drop_trivial_arms(steps: Vec<Step>) -> Vec<Step> {
    let mut kept = Vec::with_capacity(steps.len());
    // Where each open `if` and its `else` are in `kept`.
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    for step in steps {
        match (step, open.last_mut()) {
            (Step::If { .. }, _) => open.push((kept.len(), None)),
            (Step::Else, Some((_, else_at))) => *else_at = Some(kept.len()),
            (Step::EndIf, Some(&mut (if_at, else_at))) => {
                open.pop();
                end_if(&mut kept, if_at, else_at);
                continue;
            }
            _ => {}
        }
        kept.push(step);
    }
    kept
}

/// Closes the `if` at `if_at`, whose arms run to the end of `steps`.
///
/// A setting of the flag can move in front of a branch: lanes in the other arm have just run the
/// block, so their flag is dead, and they will set it again if they need it.
fn end_if(steps: &mut Vec<Step>, if_at: usize, else_at: Option<usize>) {
    let trivial = |arm: &[Step]| matches!(arm, [] | [Step::SetFlag(_)]);
    let (Step::If { condition: Condition::Branch { block, taken }, .. }, Some(else_at)) =
        (steps[if_at], else_at)
    else {
        return steps.push(Step::EndIf);
    };
    let (first, second) = (&steps[if_at + 1..else_at], &steps[else_at + 1..]);
    let (dropped, arm, taken) = if second.is_empty() || (trivial(second) && !first.is_empty()) {
        (second.to_vec(), first.to_vec(), taken)
    } else if trivial(first) {
        (first.to_vec(), second.to_vec(), !taken)
    } else {
        return steps.push(Step::EndIf);
    };
    steps.truncate(if_at);
    steps.extend(&dropped);
    if dropped.is_empty() && trivial(&arm) {
        steps.extend(arm);
    } else {
        steps.push(Step::If { condition: Condition::Branch { block, taken }, has_else: false });
        steps.extend(arm);
        steps.push(Step::EndIf);
    }
}

/// Drops a setting of the flag to the value that it is known to have.
fn drop_repeated_settings(steps: &mut Vec<Step>) {
    let mut known = None;
    let mut before_ifs = Vec::new();
    steps.retain(|step| {
        match *step {
            Step::SetFlag(value) => return known.replace(value) != Some(value),
            Step::If { .. } => before_ifs.push(known),
            Step::Else => known = before_ifs.last().copied().flatten(),
            Step::EndIf => {
                before_ifs.pop();
                known = None;
            }
            Step::Loop | Step::EndLoop => known = None,
            Step::Block(_) | Step::Break | Step::Continue => {}
        }
        true
    });
}
