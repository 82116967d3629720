//! The forest of cycles, irreducible ones included (Havlak, "Nesting of Reducible and Irreducible
//! Loops", 1997).
//!
//! A cycle is a maximal strongly connected set of blocks. Its header is the block that the search
//! met first, and the cycles inside it are those that remain once the header is removed.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::{SmallVec, smallvec};

use super::Cfg;
use crate::Block;

/// One of a function's [`Cycles`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cycle(u32);
entity_impl!(Cycle, "cycle");

#[derive(Clone, Debug)]
struct CycleData {
    /// The header comes first.
    entries: SmallVec<[Block; 1]>,
    parent: Option<Cycle>,
    depth: usize,
    /// How many blocks it has, and later where they lie in [`Cycles::order`].
    span: Range<usize>,
}

/// Every cycle of a graph, and how they nest.
#[derive(Clone, Debug, Default)]
pub struct Cycles {
    cycles: PrimaryMap<Cycle, CycleData>,
    innermost: SecondaryMap<Block, Option<Cycle>>,
    order: Vec<Block>,
    positions: SecondaryMap<Block, Option<usize>>,
}

impl Cycles {
    /// Finds the cycles.
    pub fn new(cfg: &Cfg) -> Self {
        let mut cycles = Self { positions: cfg.block_map(), ..Self::default() };
        let mut shortcuts = SecondaryMap::new();
        for &header in cfg.pre_order().iter().rev() {
            cycles.discover(cfg, header, &mut shortcuts);
        }
        cycles.arrange(cfg);
        cycles
    }

    /// Makes the cycle of `header`, if it heads one, by walking backwards from its latches.
    fn discover(
        &mut self,
        cfg: &Cfg,
        header: Block,
        shortcuts: &mut SecondaryMap<Cycle, Option<Cycle>>,
    ) {
        let below = cfg.visit(header).map_or(0..0, |visit| visit.first..visit.end);
        let is_below = |block: &Block| cfg.visit(*block).is_some_and(|v| below.contains(&v.first));
        if !cfg.predecessors(header).iter().any(is_below) {
            return;
        }
        let mut work: Vec<_> = cfg.predecessors(header).iter().copied().filter(is_below).collect();
        let data = CycleData { entries: smallvec![header], parent: None, depth: 0, span: 0..1 };
        let cycle = self.cycles.push(data);
        self.innermost[header] = Some(cycle);
        while let Some(block) = work.pop() {
            let (entries, size) = match self.innermost[block].map(|c| outermost(shortcuts, c)) {
                Some(known) if known == cycle => continue,
                Some(inner) => {
                    (self.cycles[inner].parent, shortcuts[inner]) = (Some(cycle), Some(cycle));
                    (self.cycles[inner].entries.clone(), self.cycles[inner].span.len())
                }
                None => {
                    self.innermost[block] = Some(cycle);
                    (smallvec![block], 1)
                }
            };
            self.cycles[cycle].span.end += size;
            for entry in entries {
                work.extend(cfg.predecessors(entry).iter().copied().filter(is_below));
                if !cfg.predecessors(entry).iter().all(is_below) {
                    self.cycles[cycle].entries.push(entry);
                }
            }
        }
    }

    /// Fills in the order, and each cycle's depth and place in it.
    fn arrange(&mut self, cfg: &Cfg) {
        self.order = cfg.reverse_post_order().to_vec();
        let mut next_inside: SecondaryMap<Cycle, usize> = SecondaryMap::new();
        let mut next_outside = 0;
        for &block in cfg.reverse_post_order() {
            let headed = self.headed_by(block);
            let owner = headed.map_or(self.innermost[block], |cycle| self.parent(cycle));
            let next = owner.map_or(&mut next_outside, |owner| &mut next_inside[owner]);
            let position = *next;
            *next += headed.map_or(1, |cycle| self.cycles[cycle].span.len());
            if let Some(cycle) = headed {
                self.cycles[cycle].span = position..*next;
                self.cycles[cycle].depth = owner.map_or(0, |owner| self.cycles[owner].depth) + 1;
                next_inside[cycle] = position + 1;
            }
            (self.order[position], self.positions[block]) = (block, Some(position));
        }
    }

    /// Every cycle, inner ones before those around them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Cycle> + use<> {
        self.cycles.keys()
    }

    /// The reachable blocks in a topological order that keeps each cycle together, header first.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The smallest cycle that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Cycle> {
        self.innermost[block]
    }

    /// The cycles that hold `block`, from the inside out.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = Cycle> {
        std::iter::successors(self.innermost(block), |&cycle| self.parent(cycle))
    }

    /// The cycles that hold `from` but not `to`, from the inside out.
    pub fn left(&self, from: Block, to: Block) -> impl Iterator<Item = Cycle> {
        self.enclosing(from).take_while(move |&cycle| !self.contains(cycle, to))
    }

    /// How many cycles hold `block`.
    pub fn depth(&self, block: Block) -> usize {
        self.innermost(block).map_or(0, |cycle| self.cycles[cycle].depth)
    }

    /// The cycle whose header is `block`.
    pub fn headed_by(&self, block: Block) -> Option<Cycle> {
        self.innermost(block).filter(|&cycle| self.header(cycle) == block)
    }

    /// The cycle directly around `cycle`.
    pub fn parent(&self, cycle: Cycle) -> Option<Cycle> {
        self.cycles[cycle].parent
    }

    /// The first of its entries.
    pub fn header(&self, cycle: Cycle) -> Block {
        self.cycles[cycle].entries[0]
    }

    /// The blocks at which control can come in, the header first.
    pub fn entries(&self, cycle: Cycle) -> &[Block] {
        &self.cycles[cycle].entries
    }

    /// Whether its header is its only entry.
    pub fn is_reducible(&self, cycle: Cycle) -> bool {
        self.entries(cycle).len() == 1
    }

    /// Whether `block` is in `cycle`, or in a cycle inside it.
    pub fn contains(&self, cycle: Cycle, block: Block) -> bool {
        self.positions[block].is_some_and(|position| self.cycles[cycle].span.contains(&position))
    }

    /// Its blocks, with those of the cycles inside it, as they stand in [`Self::order`].
    pub fn blocks(&self, cycle: Cycle) -> &[Block] {
        &self.order[self.cycles[cycle].span.clone()]
    }

    /// The edges that leave it.
    pub fn exits(&self, cycle: Cycle, cfg: &Cfg) -> impl Iterator<Item = (Block, Block)> {
        let edges = |&from: &Block| cfg.successors(from).iter().map(move |&to| (from, to));
        self.blocks(cycle).iter().flat_map(edges).filter(move |&(_, to)| !self.contains(cycle, to))
    }
}

/// The largest cycle found so far around `cycle`.
fn outermost(shortcuts: &mut SecondaryMap<Cycle, Option<Cycle>>, mut cycle: Cycle) -> Cycle {
    while let Some(above) = shortcuts[cycle] {
        let next = shortcuts[above].unwrap_or(above);
        shortcuts[cycle] = Some(next);
        cycle = next;
    }
    cycle
}
