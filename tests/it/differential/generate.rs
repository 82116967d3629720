//! Random function bodies in the subset that OpenCL C and C have in common.
//!
//! Every body ends, and has one meaning on every machine: arithmetic is unsigned or too narrow to
//! overflow, shifts and indices are masked, divisors are not zero, and floats are multiples of a
//! quarter that need fewer than 24 bits, so that neither rounding nor contraction shows.
//!
//! A body starts from `id` and `key`, which differ by lane, and `n` and `m`, which do not; `m` is
//! 3 or 7 and bounds the loops. It jumps to `done` or runs into it.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The words of `out` that belong to each work-item. The last two take its final state.
pub const OUTPUT_WORDS: u32 = 5;
/// The length of `in`.
pub const INPUT_WORDS: u32 = 64;

const MAX_DEPTH: usize = 6;
const MAX_LOOP_DEPTH: usize = 3;

/// What a body may use. Each case has a random subset, so that none drowns the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Narrow,
    Wide,
    Floats,
    Division,
    Switch,
    Builtins,
    Loads,
    Stores,
    Table,
    PrivateArray,
    Kill,
}

pub struct Generator {
    pub rng: Xoshiro256PlusPlus,
    features: Vec<Feature>,
    text: String,
    depth: usize,
    /// The counters of the enclosing loops.
    counters: Vec<String>,
    /// The number of statements still to be written.
    budget: u32,
}

impl Generator {
    pub fn new(seed: u64, allowed: &[Feature]) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let features = allowed.iter().copied().filter(|_| rng.random_bool(0.5)).collect();
        let budget = rng.random_range(8..28);
        Self { rng, features, text: String::new(), depth: 0, counters: Vec::new(), budget }
    }

    /// A nest of ifs, switches and loops, with breaks, continues and early exits.
    pub fn structured(&mut self) -> String {
        self.declarations();
        while self.budget > 0 {
            self.statement();
        }
        self.epilogue()
    }

    /// Blocks that jump to one another at random, so that loops overlap and have several entries.
    pub fn tangle(&mut self) -> String {
        self.declarations();
        let blocks = self.rng.random_range(4..11);
        self.line("int fuel = 4 + (key & m) + m;");
        for block in 0..blocks {
            self.text += &format!("block{block}:\n");
            self.mark();
            for _ in 0..self.rng.random_range(0..3) {
                self.simple_statement();
            }
            for _ in 0..self.rng.random_range(1..3) {
                let (target, condition) = (self.rng.random_range(0..=blocks), self.condition(1));
                let fuel = if target <= block { " && fuel-- > 0" } else { "" };
                let label = if target == blocks { "done".into() } else { format!("block{target}") };
                self.line(&format!("if ({condition}{fuel}) goto {label};"));
            }
        }
        self.epilogue()
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices.choose(&mut self.rng).unwrap()
    }

    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth + 1));
    }

    fn declarations(&mut self) {
        self.line("uint path = 1, a = id, b = key, c = key >> 7 ^ n, u = n;");
        let optional = [
            (Feature::Narrow, "uchar byte = key; short half_word = id * 2731u;"),
            (Feature::Wide, "ulong wide = (ulong)key << 29 | id;"),
            (Feature::Floats, "float f = (float)(key & 255u) * 0.25f, g;"),
            (Feature::PrivateArray, "uint array[4] = {id, key, n, 5};"),
        ];
        for (feature, declaration) in optional {
            if self.has(feature) {
                self.line(declaration);
            }
        }
    }

    /// Folds every variable into `path` and `a`.
    fn epilogue(&mut self) -> String {
        self.text += "done:\n";
        self.line("a += b * 3u + (c ^ u);");
        let optional = [
            (Feature::Narrow, "a += byte + (uint)half_word * 5u;"),
            (Feature::Wide, "a ^= (uint)wide + (uint)(wide >> 32);"),
            (Feature::Floats, "a += (uint)(int)(f * 4.0f);"),
            (Feature::PrivateArray, "a += array[path & 3u];"),
        ];
        for (feature, fold) in optional {
            if self.has(feature) {
                self.line(fold);
            }
        }
        std::mem::take(&mut self.text)
    }

    /// Records that control came this way.
    fn mark(&mut self) {
        let mark = self.rng.random_range(1..1000);
        self.line(&format!("path = path * 5u + {mark}u;"));
    }

    fn block(&mut self, opening: &str, last: Option<&str>) {
        self.line(opening);
        self.depth += 1;
        self.mark();
        for _ in 0..self.rng.random_range(0..=3).min(self.budget) {
            self.statement();
        }
        last.into_iter().for_each(|last| self.line(last));
        self.depth -= 1;
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let nests = self.depth < MAX_DEPTH && self.budget > 0;
        match self.rng.random_range(0..20) {
            0..5 if nests => self.branch(),
            5..9 if nests && self.counters.len() < MAX_LOOP_DEPTH => self.repeat(),
            9 if nests && self.has(Feature::Switch) => self.switch(),
            10..14 if !self.counters.is_empty() => self.exit(&["break;", "continue;"]),
            14 if self.has(Feature::Stores) => self.exit(&["goto done;", "return;"]),
            14 => self.exit(&["goto done;"]),
            _ => self.simple_statement(),
        }
    }

    fn exit(&mut self, ways: &[&str]) {
        let (way, condition) = (self.pick(ways), self.condition(0));
        // A second test keeps most lanes going.
        let rare = self.condition(0);
        self.block(&format!("if ({condition} && {rare}) {{"), Some(way));
        self.line("}");
    }

    fn branch(&mut self) {
        let condition = self.condition(1);
        self.block(&format!("if ({condition}) {{"), None);
        if self.rng.random_bool(0.5) {
            self.block("} else {", None);
        }
        self.line("}");
    }

    fn switch(&mut self) {
        let value = self.value(1);
        self.line(&format!("switch ({value} & 3u) {{"));
        for label in ["case 0:", "case 2:", "default:"] {
            let last = self.rng.random_bool(0.7).then_some("break;");
            self.block(label, last);
        }
        self.line("}");
    }

    fn repeat(&mut self) {
        let i = format!("i{}", self.depth);
        let trips = if self.rng.random_bool(0.3) { self.uniform() } else { self.value(1) };
        let condition = self.condition(0);
        let start = format!("uint {i} = 0, end{i} = {trips} & m;");
        let (opening, closing) = match self.rng.random_range(0..4) {
            0 => (format!("{{ {start} do {{"), format!("}} while ({i}++ < end{i}); }}")),
            1 => (format!("{{ {start} while ({i}++ <= end{i} && {condition}) {{"), "} }".into()),
            _ => (format!("for ({start} {i} < end{i}; {i}++) {{"), "}".into()),
        };
        self.counters.push(i);
        self.block(&opening, None);
        self.counters.pop();
        self.line(&closing);
    }

    fn simple_statement(&mut self) {
        let (x, y) = (self.value(2), self.value(1));
        let statement =
            match self.features.choose(&mut self.rng).filter(|_| self.rng.random_bool(0.6)) {
                Some(Feature::Narrow) => {
                    format!(
                        "{} {} {x};",
                        self.pick(&["byte", "half_word"]),
                        self.pick(&["=", "+=", "^="])
                    )
                }
                Some(Feature::Wide) => match self.pick(&["+", "-", "*", "<<", ">>"]) {
                    shift @ ("<<" | ">>") => format!("wide = (wide {shift} ({y} & 63u)) ^ {x};"),
                    op => format!("wide = wide {op} ((ulong){y} << 20 | {x});"),
                },
                Some(Feature::Floats) => format!(
                    "g = f * (float)({y} & 7u) {} (float)({x} & 1023u) * 0.25f; \
                 f = g < 4096.0f && g > -4096.0f ? g : 1.5f;",
                    self.pick(&["+", "-"])
                ),
                Some(Feature::PrivateArray) => format!("array[{y} & 3u] = {x};"),
                Some(Feature::Stores) => match self.rng.random_range(0..OUTPUT_WORDS - 2) {
                    0 => format!(
                        "((global uchar *)out)[id * {}u + ({y} & 3u)] = {x};",
                        4 * OUTPUT_WORDS
                    ),
                    word => format!("out[id * {OUTPUT_WORDS}u + {word}u] = {x};"),
                },
                Some(Feature::Kill) => format!("kill_if_negative((float)({x} & 15u) - 0.5f);"),
                _ if self.rng.random_bool(0.2) => format!("u = u * 3u + {};", self.uniform()),
                _ => format!(
                    "{} {} {x};",
                    self.pick(&["a", "b", "c"]),
                    self.pick(&["=", "+=", "^=", "-="])
                ),
            };
        self.line(&statement);
    }

    /// A value that differs by lane only if it was computed under a divergent branch.
    fn uniform(&mut self) -> String {
        let name = match self.counters.choose(&mut self.rng) {
            Some(counter) if self.rng.random_bool(0.5) => counter.clone(),
            _ => self.pick(&["n", "u"]).to_owned(),
        };
        format!("({name} + (n >> {}))", self.rng.random_range(1..16))
    }

    fn condition(&mut self, depth: u32) -> String {
        let (x, y) = (self.value(1), self.value(0));
        match self.rng.random_range(0..10) {
            0..3 => format!("({} & {}u) != 0u", self.uniform(), 1 << self.rng.random_range(0..3)),
            3 if depth > 0 => {
                let (left, right) = (self.condition(depth - 1), self.condition(depth - 1));
                format!("({left} {} {right})", self.pick(&["&&", "||"]))
            }
            4 => format!("{x} {} {y}", self.pick(&["<", ">="])),
            5 => format!("(int){x} {} (int){y}", self.pick(&[">", "<="])),
            6 if self.has(Feature::Floats) => {
                format!("f {} (float)({x} & 63u)", self.pick(&["<", ">=", "!="]))
            }
            7 if self.has(Feature::Wide) => format!("(long)wide > (long)((ulong){x} << 30)"),
            _ => {
                let (test, constant) = (self.pick(&["==", "!=", ">"]), self.rng.random_range(0..3));
                format!("(({x} ^ key >> {}) & 3u) {test} {constant}u", self.rng.random_range(0..20))
            }
        }
    }

    /// An expression of type `uint` that binds as tightly as a cast.
    fn value(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.random_bool(0.25) {
            return self.leaf();
        }
        let (x, y) = (self.value(depth - 1), self.value(depth - 1));
        match self.features.choose(&mut self.rng).filter(|_| self.rng.random_bool(0.4)) {
            Some(Feature::Narrow) => {
                format!("(uint)({}){x}", self.pick(&["char", "short", "ushort"]))
            }
            Some(Feature::Wide) => {
                format!("(uint)((wide + {x}) >> {})", self.rng.random_range(0..40))
            }
            Some(Feature::Division) => {
                match (self.rng.random_range(0..3), self.pick(&["/", "%"])) {
                    (0, op) => format!("({x} {op} {}u)", self.rng.random_range(3..100)),
                    (1, op) => format!("({x} {op} ({y} | 1u))"),
                    (_, op) => format!("(uint)((int){x} {op} (int)(({y} & 255u) + 1u))"),
                }
            }
            Some(Feature::Builtins) => {
                match self.pick(&["min", "max", "rotate", "mul_hi", "clz", "popcount"]) {
                    unary @ ("clz" | "popcount") => format!("{unary}({x})"),
                    binary => format!("{binary}({x}, {y})"),
                }
            }
            Some(Feature::Loads) => match self.pick(&["uint", "uint", "uchar", "short"]) {
                "uint" => format!("in[{x} % {INPUT_WORDS}u]"),
                narrow => format!("(uint)((global const {narrow} *)in)[{x} % {INPUT_WORDS}u]"),
            },
            Some(Feature::Table) => format!("table[{x} & 7u]"),
            Some(Feature::PrivateArray) => format!("array[{x} & 3u]"),
            _ => match self.pick(&["+", "+", "-", "*", "^", "&", "|", "<<", ">>", "sar", "?"]) {
                shift @ ("<<" | ">>") => format!("({x} {shift} ({y} & 31u))"),
                "sar" => format!("(uint)((int){x} >> ({y} & 31u))"),
                "?" => format!("({} & 1u ? {x} : {y})", self.leaf()),
                op => format!("({x} {op} {y})"),
            },
        }
    }

    fn leaf(&mut self) -> String {
        match self.rng.random_range(0..12) {
            0 => format!("{}u", self.rng.random_range(0..40)),
            1 => format!("{:#x}u", self.rng.random::<u32>()),
            2 | 3 if !self.counters.is_empty() => {
                self.counters.choose(&mut self.rng).unwrap().clone()
            }
            4 if self.has(Feature::Narrow) => {
                self.pick(&["(uint)byte", "(uint)half_word"]).to_owned()
            }
            5 if self.has(Feature::Floats) => "(uint)(int)f".to_owned(),
            _ => {
                self.pick(&["a", "b", "c", "a", "b", "c", "path", "key", "id", "u", "n"]).to_owned()
            }
        }
    }
}
