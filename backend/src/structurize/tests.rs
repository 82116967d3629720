//! Random graphs are walked beside their trees; known shapes must give the expected tree.

use cranelift_entity::{EntityRef, SecondaryMap};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::tree::Step;
use super::*;

/// How many blocks of a walk are compared; graphs may loop for ever.
const WALK: usize = 200;

fn structurize(graph: &Graph) -> Result<Tree, TooDeep> {
    super::structurize(graph, &Options::default())
}

fn graph(successors: impl IntoIterator<Item: AsRef<[usize]>>) -> Graph {
    let mut nodes = SecondaryMap::new();
    for (index, successors) in successors.into_iter().enumerate() {
        let exit = match *successors.as_ref() {
            [] => Exit::Return,
            [target] => Exit::Jump(Block::new(target)),
            [a, b, ..] => Exit::Branch { taken: Block::new(a), not_taken: Block::new(b) },
        };
        nodes[Block::new(index)] = Node { exit, light: false };
    }
    Graph { entry: Block::new(0), nodes }
}

fn random_graph(random: &mut Xoshiro256PlusPlus) -> Graph {
    let size = random.random_range(1..24);
    let backwards = random.random_range(0.0..0.5);
    let successors = (0..size).map(|block| {
        let count = [0, 1, 1, 2, 2, 2, 2, 2][random.random_range(0..8)];
        let target = |_| match random.random_bool(backwards) {
            true => random.random_range(0..size),
            false => random.random_range(block + 1..(block + 5).min(size + 1)),
        };
        (0..count).map(target).collect::<Vec<_>>()
    });
    let mut graph = graph(successors.collect::<Vec<_>>());
    for node in graph.nodes.values_mut() {
        node.light = random.random();
    }
    graph
}

/// The blocks that a lane runs when its `n`th block's condition is `choices[n]`.
fn walk_graph(graph: &Graph, choices: &[bool]) -> Vec<Block> {
    let mut next = Some(graph.entry);
    let visit = |&choice| {
        let block = next?;
        next = match graph.nodes[block].exit {
            Exit::Return => None,
            Exit::Jump(target) => Some(target),
            Exit::Branch { taken, not_taken } => Some(if choice { taken } else { not_taken }),
        };
        Some(block)
    };
    choices.iter().map_while(visit).collect()
}

/// The position of the first step after `at` that `ends` the construct which `at` is in.
fn skip(steps: &[Step], mut at: usize, ends: impl Fn(Step) -> bool) -> usize {
    let (mut depth, mut lowest) = (0, 0);
    loop {
        at += 1;
        if depth == lowest && ends(steps[at]) {
            return at;
        }
        match steps[at] {
            Step::If { .. } | Step::Loop => depth += 1,
            Step::EndIf | Step::EndLoop => depth -= 1,
            _ => {}
        }
        lowest = lowest.min(depth);
    }
}

fn walk_tree(steps: &[Step], choices: &[bool]) -> Vec<Block> {
    let (mut at, mut flag, mut loops, mut blocks) = (0, None, Vec::new(), Vec::new());
    while at < steps.len() && blocks.len() < choices.len() {
        match steps[at] {
            Step::Block(block) => blocks.push(block),
            Step::SetFlag(value) => flag = Some(value),
            Step::If { condition, .. } => {
                let enters = match condition {
                    Condition::Branch { block, taken } => {
                        assert_eq!(blocks.last(), Some(&block));
                        choices[blocks.len() - 1] == taken
                    }
                    Condition::Flag { test, value, .. } => match (test, flag.expect("flag is set"))
                    {
                        (Test::Equal, flag) => flag == value,
                        (Test::AtMost, flag) => flag <= value,
                        (Test::Above, flag) => flag > value,
                    },
                };
                if !enters {
                    at = skip(steps, at, |step| matches!(step, Step::Else | Step::EndIf));
                }
            }
            Step::Else => at = skip(steps, at, |step| step == Step::EndIf),
            Step::EndIf => {}
            Step::Loop => loops.push(at),
            Step::EndLoop | Step::Continue => at = *loops.last().unwrap(),
            Step::Break => at = skip(steps, loops.pop().unwrap(), |step| step == Step::EndLoop),
        }
        at += 1;
    }
    blocks
}

fn assert_same_walks(graph: &Graph, tree: &Tree, random: &mut Xoshiro256PlusPlus) {
    for _ in 0..8 {
        let choices: Vec<bool> = (0..WALK).map(|_| random.random()).collect();
        assert_eq!(walk_tree(&tree.steps, &choices), walk_graph(graph, &choices), "{graph:?}");
    }
}

#[test]
fn random_graphs_run_like_their_trees() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..3000 {
        let graph = random_graph(&mut random);
        let tree = structurize(&graph).unwrap();
        assert_same_walks(&graph, &tree, &mut random);
        let is_block = |step: &&Step| matches!(step, Step::Block(_));
        let blocks = loops::Forest::find(&graph).unwrap().blocks.len();
        assert_eq!(tree.steps.iter().filter(is_block).count(), blocks);
        assert!(tree.steps.len() <= 12 * blocks, "{graph:?}");
    }
}

/// Prints a tree on one line.
#[derive(Default)]
struct Sketch(Vec<String>);

impl Hooks for Sketch {
    type Flag = ();

    fn new_flag(&mut self) {}
    fn set_flag(&mut self, (): (), value: u32) {
        self.0.push(format!("f={value}"));
    }
    fn block(&mut self, block: Block) {
        self.0.push(block.index().to_string());
    }
    fn begin_if(&mut self, condition: Condition<()>, _: bool) {
        self.0.push(match condition {
            Condition::Branch { taken, .. } => if taken { "if {" } else { "unless {" }.to_owned(),
            Condition::Flag { test, value, .. } => format!("if {test:?}({value}) {{"),
        });
    }
    fn begin_else(&mut self) {
        self.0.push("} else {".to_owned());
    }
    fn end_if(&mut self) {
        self.0.push("}".to_owned());
    }
    fn begin_loop(&mut self) {
        self.0.push("loop {".to_owned());
    }
    fn end_loop(&mut self) {
        self.0.push("}".to_owned());
    }
    fn break_loop(&mut self) {
        self.0.push("break".to_owned());
    }
    fn continue_loop(&mut self) {
        self.0.push("continue".to_owned());
    }
}

fn sketch(graph: &Graph) -> String {
    let mut sketch = Sketch::default();
    structurize(graph).unwrap().emit(&mut sketch);
    sketch.0.join(" ")
}

#[test]
fn structured_graphs_need_no_flag() {
    let cases: [(&[&[usize]], &str); 6] = [
        (&[&[2, 1], &[2], &[]], "0 unless { 1 } 2"),
        (&[&[1, 2], &[3], &[3], &[]], "0 if { 1 } else { 2 } 3"),
        (&[&[0, 1], &[]], "loop { 0 unless { break } } 1"),
        (&[&[3, 1], &[3, 2], &[0], &[]], "loop { 0 if { break } 1 if { break } 2 } 3"),
        (
            &[&[1, 2], &[0, 2], &[0, 3], &[]],
            "loop { 0 if { 1 if { continue } } 2 unless { break } } 3",
        ),
        (&[&[1], &[1]], "0 loop { 1 }"),
    ];
    for (successors, expected) in cases {
        assert_eq!(sketch(&graph(successors)), expected);
    }
}

#[test]
fn a_short_circuit_sets_its_flag_once_on_each_path() {
    let and_else: [&[usize]; 5] = [&[1, 3], &[2, 3], &[4], &[4], &[]];
    assert_eq!(sketch(&graph(and_else)), "0 f=0 if { 1 if { 2 f=1 } } if Equal(0) { 3 } 4");
}

#[test]
fn light_exits_run_before_the_break() {
    let two_exits: [&[usize]; 5] = [&[2, 1], &[3, 0], &[4], &[4], &[]];
    let mut graph = graph(two_exits);
    graph.nodes.values_mut().for_each(|node| node.light = true);
    assert_eq!(sketch(&graph), "loop { 0 if { 2 break } 1 if { 3 break } } 4");
}

#[test]
fn a_long_chain_of_early_exits_stays_shallow() {
    let length = 50_000;
    let chain = (0..length).map(|block| vec![length, block + 1]).chain([vec![]]);
    let graph = graph(chain);
    let tree = structurize(&graph).unwrap();
    let depths = tree.steps.iter().scan(0, |depth, step| {
        *depth += i32::from(matches!(step, Step::If { .. })) - i32::from(*step == Step::EndIf);
        Some(*depth)
    });
    assert!(depths.max() < Some(70));
    for exit_at in [10, 63, 64, 65, 150] {
        let choices: Vec<bool> = (0..WALK).map(|block| block == exit_at).collect();
        assert_eq!(walk_tree(&tree.steps, &choices), walk_graph(&graph, &choices));
    }
}

#[test]
fn random_graphs_past_the_nesting_limit_run_like_their_trees() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    for _ in 0..300 {
        // A nest of early returns leads into the random graph.
        let mut graph = random_graph(&mut random);
        let (finished, depth) = (Block::new(99), random.random_range(58..66));
        for level in 0..depth {
            let block = Block::new(100 + level);
            graph.nodes[block].exit = Exit::Branch { taken: graph.entry, not_taken: finished };
            graph.entry = block;
        }
        let tree = structurize(&graph).unwrap();
        let choices: Vec<bool> = (0..WALK).map(|at| at < depth || random.random()).collect();
        assert_eq!(walk_tree(&tree.steps, &choices), walk_graph(&graph, &choices));
    }
}

#[test]
fn loops_nested_too_deep_are_refused() {
    // Block `i` heads the loop that block `2 * depth - 1 - i` closes.
    let nest = |depth: usize| {
        let latches = (depth..2 * depth).map(move |block| vec![2 * depth - 1 - block, block + 1]);
        graph((0..depth).map(|block| vec![block + 1]).chain(latches))
    };
    assert!(structurize(&nest(MAX_LOOP_DEPTH)).is_ok());
    assert_eq!(structurize(&nest(MAX_LOOP_DEPTH + 1)).err(), Some(TooDeep));
}
