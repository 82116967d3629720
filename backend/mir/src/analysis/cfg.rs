//! The control-flow graph, with one depth-first search that the other analyses share.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::tables::filled;
use crate::{Block, Function};

type Edges = SecondaryMap<Block, SmallVec<[Block; 2]>>;

/// Where the depth-first search met a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    /// Its number in pre-order.
    pub first: usize,
    /// One past the pre-order number of its last descendant.
    pub end: usize,
    /// The pre-order number of the block that the search came from.
    pub parent: usize,
}

/// The edges between the blocks that the entry reaches.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Edges,
    predecessors: Edges,
    visits: SecondaryMap<Block, Option<Visit>>,
    pre_order: Vec<Block>,
    reverse_post_order: Vec<Block>,
}

impl Cfg {
    /// The graph that the blocks' successor lists describe.
    pub fn new(function: &Function) -> Self {
        let successors = |block: Block| function[block].successors.iter().copied();
        Self::search(function.entry(), function.blocks.len(), successors)
    }

    /// Any graph over blocks. Repeated edges count once.
    pub fn from_successors<I>(entry: Block, successors: impl FnMut(Block) -> I) -> Self
    where
        I: IntoIterator<Item = Block>,
    {
        Self::search(entry, 0, successors)
    }

    /// `room` is the number of blocks, if it is known.
    fn search<I>(entry: Block, room: usize, mut successors: impl FnMut(Block) -> I) -> Self
    where
        I: IntoIterator<Item = Block>,
    {
        let mut cfg = Self {
            successors: filled(room),
            predecessors: filled(room),
            visits: filled(room),
            pre_order: Vec::with_capacity(room),
            reverse_post_order: Vec::with_capacity(room),
        };
        let mut path = Vec::with_capacity(room);
        path.push(cfg.enter(entry, 0, successors(entry)));
        while let Some((block, visit, unvisited)) = path.last_mut() {
            let Some(remaining) = unvisited.checked_sub(1) else {
                cfg.visits[*block] = Some(Visit { end: cfg.pre_order.len(), ..*visit });
                cfg.reverse_post_order.push(*block);
                path.pop();
                continue;
            };
            // Searching the last successor first puts the first one first in reverse post-order.
            *unvisited = remaining;
            let (next, parent) = (cfg.successors[*block][remaining], visit.first);
            if !cfg.is_reachable(next) {
                path.push(cfg.enter(next, parent, successors(next)));
            }
        }
        cfg.reverse_post_order.reverse();
        cfg
    }

    fn enter(
        &mut self,
        block: Block,
        parent: usize,
        successors: impl IntoIterator<Item = Block>,
    ) -> (Block, Visit, usize) {
        let visit = Visit { first: self.pre_order.len(), end: 0, parent };
        self.visits[block] = Some(visit);
        self.pre_order.push(block);
        for successor in successors {
            if self.predecessors[successor].last() != Some(&block) {
                self.predecessors[successor].push(block);
                self.successors[block].push(successor);
            }
        }
        (block, visit, self.successors[block].len())
    }

    /// The entry block.
    pub fn entry(&self) -> Block {
        self.pre_order[0]
    }

    /// Whether a path leads to `block` from the entry.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.visits[block].is_some()
    }

    /// The blocks that `block` leads to.
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block]
    }

    /// The reachable blocks that lead to `block`.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each before its successors except along an edge that closes a cycle.
    pub fn reverse_post_order(&self) -> &[Block] {
        &self.reverse_post_order
    }

    pub fn pre_order(&self) -> &[Block] {
        &self.pre_order
    }

    pub(super) fn visit(&self, block: Block) -> Option<Visit> {
        self.visits[block]
    }

    /// A map with room for each block that was known when the graph was made.
    pub fn block_map<V: Clone + Default>(&self) -> SecondaryMap<Block, V> {
        filled(self.visits.keys().len())
    }

    /// A block that comes after all those of the graph.
    pub fn unused_block(&self) -> Block {
        Block::new(self.pre_order.iter().max().map_or(0, |last| last.index() + 1))
    }
}
