//! Dominator and post-dominator trees, by the Semi-NCA algorithm (Georgiadis, "Linear-Time
//! Algorithms for Dominators and Related Problems", 2005).

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Cfg;
use crate::Block;

/// A block's place in the tree. Its descendants are those at `first..end` of the pre-order.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    first: usize,
    end: usize,
}

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
    pre_order: Vec<Block>,
}

impl Dominators {
    /// Builds the tree.
    pub fn new(cfg: &Cfg) -> Self {
        let (blocks, parents) = (cfg.pre_order(), immediate_dominators(cfg));
        let mut sizes = vec![1; blocks.len()];
        for node in (1..blocks.len()).rev() {
            sizes[parents[node]] += sizes[node];
        }
        let mut tree = Self { nodes: cfg.block_map(), pre_order: blocks.to_vec() };
        tree.nodes[cfg.entry()] = Node { parent: None, first: 0, end: blocks.len() };
        // Children take their places in reverse post-order, so the walk is topological too.
        let mut next_free = vec![1; blocks.len()];
        for visit in cfg.reverse_post_order()[1..].iter().filter_map(|&block| cfg.visit(block)) {
            let (node, parent) = (visit.first, parents[visit.first]);
            let (first, end) = (next_free[parent], next_free[parent] + sizes[node]);
            (next_free[parent], next_free[node]) = (end, first + 1);
            tree.nodes[blocks[node]] = Node { parent: Some(blocks[parent]), first, end };
            tree.pre_order[first] = blocks[node];
        }
        tree
    }

    /// The immediate dominator; none for the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    /// `block` and its dominators, from the nearest to the entry.
    pub fn ancestors(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.parent(block))
    }

    /// Whether every path to `block` passes `dominator`. A reachable block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (self.nodes[dominator], self.nodes[block]);
        inner.end != 0 && (outer.first..outer.end).contains(&inner.first)
    }

    /// The nearest block that dominates both of two reachable blocks.
    pub fn common(&self, a: Block, b: Block) -> Block {
        // The one that is earlier in the walk tends to have the shorter climb.
        let (a, b) = if self.nodes[a].first <= self.nodes[b].first { (a, b) } else { (b, a) };
        self.ancestors(a).find(|&above| self.dominates(above, b)).unwrap_or(self.pre_order[0])
    }

    /// The reachable blocks, each followed directly by all that it dominates.
    pub fn pre_order(&self) -> &[Block] {
        &self.pre_order
    }
}

/// The immediate dominator of each block, both by their numbers in the search's pre-order.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let blocks = cfg.pre_order();
    let visits = blocks.iter().filter_map(|&block| cfg.visit(block));
    let mut dominators: Vec<usize> = visits.map(|visit| visit.parent).collect();
    let mut semi: Vec<usize> = (0..blocks.len()).collect();
    let mut forest = Forest { above: dominators.clone(), least: semi.clone(), path: Vec::new() };
    for node in (1..blocks.len()).rev() {
        for from in cfg.predecessors(blocks[node]).iter().filter_map(|&block| cfg.visit(block)) {
            semi[node] = semi[node].min(forest.least_on_path(from.first, node));
        }
        forest.least[node] = semi[node];
    }
    for node in 1..blocks.len() {
        while dominators[node] > semi[node] {
            dominators[node] = dominators[dominators[node]];
        }
    }
    dominators
}

/// The search tree with compressed paths, each knowing the least semi-dominator along it.
struct Forest {
    above: Vec<usize>,
    least: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The least semi-dominator of `start` and those of its ancestors that come after `limit`.
    fn least_on_path(&mut self, start: usize, limit: usize) -> usize {
        let mut node = start;
        while self.above[node] > limit {
            self.path.push(node);
            node = self.above[node];
        }
        while let Some(below) = self.path.pop() {
            self.least[below] = self.least[below].min(self.least[node]);
            self.above[below] = self.above[node];
            node = below;
        }
        self.least[start]
    }
}

/// Which blocks lie on every path from which others to the end of the function.
///
/// An endless loop is taken to end at its last block in reverse post-order.
#[derive(Clone, Debug)]
pub struct PostDominators {
    tree: Dominators,
    end: Block,
}

impl PostDominators {
    /// Builds the tree.
    pub fn new(cfg: &Cfg) -> Self {
        let (end, last_blocks) = (cfg.unused_block(), last_blocks(cfg));
        let reversed = Cfg::from_successors(end, |block| {
            if block == end { &last_blocks } else { cfg.predecessors(block) }.iter().copied()
        });
        Self { tree: Dominators::new(&reversed), end }
    }

    /// Whether every path from `block` to the end passes `later`, which may be `block` itself.
    pub fn post_dominates(&self, later: Block, block: Block) -> bool {
        later != self.end && self.tree.dominates(later, block)
    }
}

/// The blocks that return, and one block of each endless loop.
fn last_blocks(cfg: &Cfg) -> Vec<Block> {
    let post_order = cfg.reverse_post_order().iter().rev();
    let returning = post_order.clone().filter(|&&block| cfg.successors(block).is_empty());
    let (mut ends, mut work) = (EntitySet::new(), Vec::new());
    let mut last = Vec::new();
    for &candidate in returning.chain(post_order) {
        if ends.insert(candidate) {
            last.push(candidate);
            work.push(candidate);
        }
        while let Some(block) = work.pop() {
            work.extend(cfg.predecessors(block).iter().filter(|&&from| ends.insert(from)));
        }
    }
    last
}
