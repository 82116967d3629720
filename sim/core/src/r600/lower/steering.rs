//! Lowers the choice of lanes: guards, predicates, and what a step does to the stack.

use wavesim_isa::r600::CfOp;

use super::Lowering;
use crate::engine::Traits;
use crate::engine::micro::{self, Control, Lanes, Micro, Test};
use crate::engine::slots::Slot;
use crate::meaning::{Meaning, basic, common};
use crate::r600::code::{Fate, Fixed, Guard, Order, Steering};
use crate::r600::rows::{GUARD, GUARD_AND_PREDICATE, HOLDS, PASSED, PREDICATE};
use crate::source::{OpId, Register};

/// The lanes in which a micro-operation runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Scope {
    pub(super) guard: Guard,
    /// The predicate that they must have.
    pub(super) predicate: Option<bool>,
}

/// What a step does after its computations, in this order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ending {
    pub(super) steering: Option<Steering>,
    /// The instruction that steers, if it is not the step's own.
    pub(super) head: Option<OpId>,
    /// Where the steering may lead. With none, it is an unconditional jump.
    pub(super) label: Option<u32>,
    pub(super) ends_program: bool,
    pub(super) is_barrier: bool,
}

fn mask(first: Slot) -> [Register; 2] {
    [first, first + 1].map(Register::Scalar)
}

impl Lowering {
    fn new_order(
        &mut self,
        order: Order,
        reads: &[Register],
        writes: &[Register],
    ) -> Box<micro::Order> {
        self.code.orders.push(order);
        let number = self.code.orders.len() as u32 - 1;
        Box::new(micro::Order {
            number,
            reads: reads.into(),
            writes: writes.into(),
            ..Default::default()
        })
    }

    /// Has the family do something in the lanes of the present scope.
    pub(super) fn order(&mut self, order: Order, reads: &[Register], writes: &[Register]) {
        let order = self.new_order(order, reads, writes);
        self.emit(Micro::Order(order));
    }

    fn save_lanes(&mut self, guard: Guard) {
        let order = self.new_order(Order::Guard(guard), &[], &mask(GUARD));
        self.push(Micro::Order(order));
    }

    fn on_masks(&mut self, meaning: Meaning, output: Slot, [a, b]: [Slot; 2]) {
        self.push(Micro::Scalar { meaning: meaning.bitwise(), output, inputs: [a, b, b] });
    }

    pub(super) fn mark(&mut self, traits: Traits) {
        if let Some(step) = self.routine.steps.last_mut() {
            step.traits |= traits;
        }
    }

    /// Selects the lanes of the present scope, unless they are already.
    pub(super) fn enter_scope(&mut self) {
        if std::mem::replace(&mut self.selected, self.scope) == self.scope {
            return;
        }
        let Scope { guard, predicate } = self.scope;
        if guard != Guard::Active {
            self.save_lanes(guard);
        }
        let lanes = match (guard, predicate) {
            (Guard::Active, None) => Lanes::Active,
            (Guard::Active, Some(true)) => Lanes::ActiveIn(PREDICATE),
            (Guard::Active, Some(false)) => Lanes::ActiveOutside(PREDICATE),
            (_, None) => Lanes::In(GUARD),
            (_, Some(is_set)) => {
                let meaning = match is_set {
                    true => Meaning::vectorised::<common::And<u64>>(),
                    false => Meaning::vectorised::<common::AndNot<u64>>(),
                };
                self.on_masks(meaning, GUARD_AND_PREDICATE, [GUARD, PREDICATE]);
                Lanes::In(GUARD_AND_PREDICATE)
            }
        };
        self.push(Micro::Within(lanes));
    }

    /// Takes the outcome of a predicate operation. With a `fate`, it updates the execution mask.
    pub(super) fn take_predicate(&mut self, updates_predicate: bool, fate: Option<Fate>) {
        if fate.is_some() {
            self.mark(Traits::CONDITIONAL_BRANCH);
            self.control(Control::Decide(HOLDS));
            let mut passing = HOLDS;
            if self.clause.failing.is_some() {
                passing = GUARD;
                self.on_masks(Meaning::vectorised::<common::And<u64>>(), passing, [HOLDS, PASSED]);
            } else if self.scope != Scope::default() {
                let all = self.fixed(Fixed::Bits(u64::MAX));
                self.on_masks(basic::copy_64(), PASSED, [all; 2]);
            }
            self.emit(Micro::Merge { output: PASSED, input: passing });
            self.clause.failing = fate;
        }
        if updates_predicate {
            self.emit(Micro::Merge { output: PREDICATE, input: HOLDS });
            self.clause.has_predicate = true;
        }
    }

    /// Has the present step end the clause whose CF instruction is `head`.
    pub(super) fn close_clause(&mut self, op: CfOp, head: OpId) {
        self.scope = Scope::default();
        if self.clause.has_predicate {
            mask(PREDICATE).into_iter().for_each(|half| self.control(Control::Undefine(half)));
        }
        let fate = self.clause.failing;
        let steers = fate.is_some()
            || matches!(op, CfOp::AluPopAfter | CfOp::AluPop2After | CfOp::AluElseAfter);
        self.ending.steering = steers.then_some(Steering::CloseClause { op, fate });
        self.ending.head = Some(head);
    }

    /// Adds the ending of the step that was begun last.
    pub(super) fn end_step(&mut self) {
        let Ending { steering, head, label, ends_program, is_barrier } =
            std::mem::take(&mut self.ending);
        self.scope = Scope::default();
        self.enter_scope();
        let Some(own) = self.routine.steps.last().map(|step| step.op) else { return };
        // The lanes that reach a barrier are those from before the steering.
        let saves_lanes = is_barrier && !ends_program && steering.is_some();
        if saves_lanes {
            self.save_lanes(Guard::Active);
        }
        self.op = head.unwrap_or(own);
        match (steering, label) {
            (Some(steering), _) => self.steer(steering, label, ends_program),
            (None, Some(target)) => self.push(Micro::Branch { test: Test::Always, target }),
            (None, None) => {}
        }
        self.op = own;
        if saves_lanes {
            self.push(Micro::Within(Lanes::In(GUARD)));
        }
        if ends_program || is_barrier {
            self.push(Micro::Control(Box::new(if ends_program {
                Control::End
            } else {
                Control::Barrier
            })));
        }
    }

    fn steer(&mut self, mut steering: Steering, label: Option<u32>, ends_program: bool) {
        let mut returns = false;
        let reads: &[_] = match &mut steering {
            Steering::GotoIf | Steering::If => {
                self.mark(Traits::CONDITIONAL_BRANCH);
                self.control(Control::Decide(PREDICATE));
                &mask(PREDICATE)
            }
            Steering::CloseClause { fate: Some(_), .. } => &mask(PASSED),
            Steering::Flow(flow) => {
                (flow.next, returns) = (self.next_step(), flow.op == CfOp::Return);
                &[]
            }
            _ => &[],
        };
        let mut order = self.new_order(Order::Steer(steering), reads, &[]);
        if !ends_program {
            (order.target, order.returns) = (label, returns);
        }
        self.push(Micro::Order(order));
    }
}
