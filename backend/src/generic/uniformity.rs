//! Which values are the same in all the lanes that compute them.
//!
//! Divergence starts at what each lane has of its own, and spreads in three ways: to the users
//! of a divergent value; to the PHIs at which the paths from a divergent branch meet; and, when
//! lanes leave a loop in different iterations, to whatever reads its values afterwards (temporal
//! divergence). Lanes are taken to meet as early as [`Cycles::order`] allows. Everything that
//! steers an irreducible cycle is taken to be divergent.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BinaryHeap};

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Class, Opcode};
use wavesim_mir::analysis::{Cfg, Cycle, Cycles, Dominators};
use wavesim_mir::tables::{Groups, filled};
use wavesim_mir::{self as mir, AddressSpace, Block, Function, Inst, VReg};

/// The result of the analysis, for generic code in SSA form.
pub(crate) struct Uniformity {
    cycles: Cycles,
    homes: SecondaryMap<VReg, Option<Block>>,
    values: EntitySet<VReg>,
    branches: EntitySet<Block>,
    /// The cycles that lanes may leave in different iterations.
    exits: EntitySet<Cycle>,
}

impl Uniformity {
    /// Analyses a function.
    pub fn compute(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let mut spread = Spread::new(function, &cfg);
        spread.seed();
        spread.run();
        spread.found
    }

    /// Whether the lanes that compute a value together all get the same.
    pub fn is_uniform(&self, value: VReg) -> bool {
        !self.values.contains(value)
    }

    /// Whether lanes may take different ways out of a block.
    pub fn is_divergent_branch(&self, block: Block) -> bool {
        self.branches.contains(block)
    }

    /// Whether lanes may leave some loop in different iterations.
    pub fn has_divergent_exits(&self) -> bool {
        !self.exits.is_empty()
    }

    /// Whether the lanes in block `to` may have a value from different iterations of a loop.
    pub fn leaves_divergently(&self, value: VReg, to: Block) -> bool {
        self.homes[value]
            .is_some_and(|home| self.cycles.left(home, to).any(|cycle| self.exits.contains(cycle)))
    }
}

fn is_divergent_itself(inst: &Inst) -> bool {
    use Opcode::*;
    match inst.generic() {
        Some(LocalId | Input | MbcntLo | MbcntHi | Assembly) => true,
        Some(Image | Texture | Parameter | WholeQuads) => true,
        Some(opcode) => {
            opcode.is_atomic()
                || inst.memory.iter().any(|memory| memory.space == AddressSpace::PRIVATE)
        }
        None => inst.is(mir::Opcode::COPY),
    }
}

/// A place where lanes may meet: a block, or the end of an iteration of a cycle. Both are ordered
/// by position, and the ends of cycles follow their last block from the inside out.
type Meeting = (usize, Option<(Reverse<usize>, Cycle)>);

/// The lanes that took one way. Two that reach one meeting make it a join.
#[derive(Clone, Copy, PartialEq)]
enum Path {
    Edge(Block, Block),
    Joined(Meeting),
}

struct Spread<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    users: Groups<VReg, (Block, &'a Inst)>,
    positions: SecondaryMap<Block, usize>,
    found: Uniformity,
    /// Instructions that have been found divergent, and not followed yet.
    pending: Vec<(Block, &'a Inst)>,
    /// The positions of the divergent branches that have not been followed yet.
    forks: BinaryHeap<usize>,
    dominators: OnceCell<Dominators>,
    /// For a branch that has been followed: the block at which its lanes are together again, if no
    /// others can get in among them on the way. Later walks go there in one step.
    shortcuts: SecondaryMap<Block, Option<Block>>,
}

impl<'a> Spread<'a> {
    fn new(function: &'a Function, cfg: &'a Cfg) -> Self {
        let cycles = Cycles::new(cfg);
        let mut users = Vec::with_capacity(2 * function.vregs.len());
        let (mut homes, mut positions) = (filled(function.vregs.len()), cfg.block_map());
        for (position, &block) in cycles.order().iter().enumerate() {
            positions[block] = position;
            for inst in &function[block].insts {
                inst.values().for_each(|value| homes[value] = Some(block));
                inst.sources().for_each(|source| users.push((source, (block, inst))));
            }
        }
        let found = Uniformity {
            cycles,
            homes,
            values: EntitySet::with_capacity(function.vregs.len()),
            branches: EntitySet::with_capacity(function.blocks.len()),
            exits: EntitySet::new(),
        };
        Self {
            function,
            cfg,
            users: Groups::new(&users),
            positions,
            found,
            pending: Vec::new(),
            forks: BinaryHeap::new(),
            dominators: OnceCell::new(),
            shortcuts: cfg.block_map(),
        }
    }

    fn seed(&mut self) {
        let cycles = &self.found.cycles;
        for &block in cycles.order() {
            let is_tangled = cycles.enclosing(block).any(|cycle| !cycles.is_reducible(cycle));
            let steers = |inst: &Inst| inst.is(mir::Opcode::PHI) || inst.is(Opcode::BrCond);
            let seeds = self.function[block]
                .insts
                .iter()
                .filter(|inst| is_divergent_itself(inst) || (is_tangled && steers(inst)));
            self.pending.extend(seeds.map(|inst| (block, inst)));
        }
        for cycle in cycles.iter().filter(|&cycle| !cycles.is_reducible(cycle)).collect::<Vec<_>>()
        {
            if let Some(paths) = self.leave_divergently(cycle) {
                self.follow(self.found.cycles.header(cycle), paths);
            }
        }
    }

    /// Branches are followed last first, so that each finds the shortcuts of those within it.
    fn run(&mut self) {
        self.spread_to_users();
        while let Some(position) = self.forks.pop() {
            let block = self.found.cycles.order()[position];
            let edges = self.cfg.successors(block).iter().map(|&to| (block, to)).collect();
            self.shortcuts[block] = self.follow(block, edges);
            self.spread_to_users();
        }
    }

    fn spread_to_users(&mut self) {
        while let Some((block, inst)) = self.pending.pop() {
            if inst.is(Opcode::BrCond) && self.found.branches.insert(block) {
                self.forks.push(self.positions[block]);
            }
            if inst.generic().is_none_or(|opcode| opcode.class() != Class::CrossLane) {
                for value in inst.values().filter(|&value| self.found.values.insert(value)) {
                    self.pending.extend_from_slice(&self.users[value]);
                }
            }
        }
    }

    /// Records that lanes leave a cycle at different times, and gives its exits if that is news.
    fn leave_divergently(&mut self, cycle: Cycle) -> Option<Vec<(Block, Block)>> {
        let cycles = &self.found.cycles;
        self.found.exits.insert(cycle).then_some(())?;
        let mut rest = cycles.blocks(cycle);
        while let [block, after @ ..] = rest {
            // The users beyond an inner cycle have been found already, if lanes leave it apart.
            if let Some(inner) = cycles.headed_by(*block)
                && inner != cycle
                && self.found.exits.contains(inner)
            {
                rest = &rest[cycles.blocks(inner).len()..];
                continue;
            }
            let values = self.function[*block].insts.iter().flat_map(Inst::values);
            let users = values.flat_map(|value| &self.users[value]);
            self.pending.extend(users.filter(|(block, _)| !cycles.contains(cycle, *block)));
            rest = after;
        }
        Some(cycles.exits(cycle, self.cfg).collect())
    }

    /// Follows lanes that take different edges, from `origin` or a cycle around it, until they
    /// are all together again. Gives the shortcut that this shows.
    fn follow(&mut self, origin: Block, edges: Vec<(Block, Block)>) -> Option<Block> {
        let mut apart = BTreeMap::new();
        edges.into_iter().for_each(|(from, to)| {
            self.arrive(&mut apart, origin, (from, to), Path::Edge(from, to))
        });
        let mut is_closed = true;
        loop {
            let ((position, end), path) = apart.pop_first()?;
            let block = self.found.cycles.order()[position];
            if apart.is_empty() {
                return (is_closed && end.is_none()).then_some(block);
            }
            let Some((_, cycle)) = end else {
                let dominators = self.dominators.get_or_init(|| Dominators::new(self.cfg));
                is_closed &= dominators.dominates(origin, block);
                let shortcut = self.shortcuts[block];
                let onward = if shortcut.is_some() {
                    shortcut.as_slice()
                } else {
                    self.cfg.successors(block)
                };
                onward.iter().for_each(|&to| self.arrive(&mut apart, origin, (block, to), path));
                continue;
            };
            is_closed = false;
            // Some lanes go round again while others have left.
            let exits = self.leave_divergently(cycle)?;
            // Those that have left are on these same edges. Counting them twice would make joins
            // that depend on which branch of the cycle was followed first.
            apart.clear();
            exits.into_iter().for_each(|(from, to)| {
                self.arrive(&mut apart, origin, (from, to), Path::Edge(from, to))
            });
        }
    }

    fn arrive(
        &mut self,
        apart: &mut BTreeMap<Meeting, Path>,
        origin: Block,
        (from, to): (Block, Block),
        path: Path,
    ) {
        let cycles = &self.found.cycles;
        let meeting = match cycles.headed_by(to).filter(|&cycle| cycles.contains(cycle, from)) {
            None => (self.positions[to], None),
            // Lanes that enter a later loop together do not part in it on this account.
            Some(cycle) if !cycles.contains(cycle, origin) => return,
            Some(cycle) => (
                self.positions[to] + cycles.blocks(cycle).len() - 1,
                Some((Reverse(self.positions[to]), cycle)),
            ),
        };
        match apart.entry(meeting) {
            Entry::Vacant(place) => drop(place.insert(path)),
            Entry::Occupied(mut place) if ![path, Path::Joined(meeting)].contains(place.get()) => {
                place.insert(Path::Joined(meeting));
                self.pending.extend(self.function[to].phis().iter().map(|phi| (to, phi)));
            }
            Entry::Occupied(_) => {}
        }
    }
}
