//! A random kernel or shader with its launch, as `sim` and as the host are given it.

use std::fs;
use std::path::Path;

use rand::RngExt;
use serde_json::Value;
use wavesim_isa::Stage::{self, Compute, Pixel, Vertex};

use super::generate::{Feature, Generator, INPUT_WORDS, OUTPUT_WORDS};

/// What kind of cases a matrix runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Population {
    Structured,
    /// Structured kernels for even seeds, tangles of gotos for odd ones.
    HalfTangles,
    /// Pixel shaders for even seeds, vertex shaders for odd ones.
    Shaders,
}

/// Every word that a case stores or exports. `None` for those of a killed pixel.
pub type Results = Vec<Option<u32>>;

#[derive(Clone)]
pub struct Case {
    /// The function's name, which holds its seed.
    pub name: String,
    pub stage: Stage,
    pub source: String,
    grid: u32,
    group: u32,
    /// The values of `n` and `m`.
    uniforms: [u32; 2],
    input: Vec<u32>,
}

impl Case {
    pub fn new(population: Population, seed: u64) -> Self {
        use Feature::*;
        let odd = seed % 2 == 1;
        // llc has no memory access and no indexed registers for R600 and R700.
        let (stage, features): (_, &[_]) = match population {
            Population::Shaders if odd => (Vertex, &[Narrow, Floats, Division, Switch]),
            Population::Shaders => (Pixel, &[Narrow, Floats, Division, Switch, Kill]),
            _ => (
                Compute,
                &[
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
                ],
            ),
        };
        let mut generator = Generator::new(seed, features);
        let tangled = population == Population::HalfTangles && odd;
        let body = if tangled { generator.tangle() } else { generator.structured() };
        let name = format!("{stage}{seed}");
        let source =
            if stage == Compute { kernel(&name, &body) } else { shader(&name, stage, &body) };

        let rng = &mut generator.rng;
        let (group, groups) = match stage {
            Compute => {
                ([64, 128, 7, 33, 50, 65, 100][rng.random_range(0..7)], rng.random_range(1..3))
            }
            _ => (rng.random_range(9..=INPUT_WORDS), 1),
        };
        // A shader's inputs pass through floats.
        let mask = if stage == Compute { u32::MAX } else { (1 << f32::MANTISSA_DIGITS) - 1 };
        let uniforms = [rng.random::<u32>() & mask, [3, 7][rng.random_range(0..2)]];
        let input = (0..INPUT_WORDS).map(|_| rng.random::<u32>() & mask).collect();
        Self { name, stage, source, grid: group * groups, group, uniforms, input }
    }

    /// Writes the file that [`launch`](Self::launch) names.
    pub fn write_input(&self, directory: &Path) {
        let bytes = |&word: &u32| {
            if self.stage == Compute { word.to_le_bytes() } else { (word as f32).to_le_bytes() }
        };
        let input: Vec<u8> = self.input.iter().flat_map(bytes).collect();
        fs::write(directory.join(format!("{}.in", self.name)), input).unwrap();
    }

    /// The options of `sim run`.
    pub fn launch(&self) -> String {
        let Self { name, grid, group, uniforms: [n, m], .. } = self;
        let inputs = match self.stage {
            Compute => format!(
                "--arg u32:{} --arg u32@{name}.in --arg u32={n} --arg u32={m}",
                grid * OUTPUT_WORDS
            ),
            _ => format!(
                "--reg t0_x=f32:{grid}=iota --reg t0_y=f32@{name}.in --reg t1_z=f32={n} --reg t1_w=f32={m}"
            ),
        };
        format!("--grid {grid} --group {group} {inputs}")
    }

    /// The entries of a launch file's `buffers`, `steps` and `expect` that run and check a kernel.
    pub fn launch_entries(&self, expected: &Results) -> [String; 3] {
        let Self { name, grid, group, uniforms: [n, m], .. } = self;
        let words: Vec<_> = expected.iter().flatten().collect();
        let args = format!(r#"["@{name}", "@{name}_in", "u32={n}", "u32={m}"]"#);
        [
            format!(r#""{name}": "u32:{}", "{name}_in": "u32@{name}.in","#, grid * OUTPUT_WORDS),
            format!(r#"Launch(kernel: "{name}", grid: [{grid}], group: [{group}], args: {args}),"#),
            format!(r#"(buffer: "{name}", values: {words:?}),"#),
        ]
    }

    /// A C statement that runs the case and prints its results on one line; see `host.h`.
    pub fn host_call(&self) -> String {
        let Self { name, grid, uniforms: [n, m], .. } = self;
        let input: String = self.input.iter().map(|word| format!("{word}u,")).collect();
        match self.stage {
            Compute => format!(
                "run_kernel({name}, {grid}, {OUTPUT_WORDS}, (uint[]){{{input}}}, {n}u, {m}u);"
            ),
            _ => format!("run_shader({name}, {grid}, (uint[]){{{input}}}, {n}u, {m}u);"),
        }
    }

    /// The results in the JSON report of a run.
    pub fn results(&self, report: &Value) -> Results {
        let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let word =
            |value: &Value| value.as_f64().filter(|x| *x == f64::from(*x as u32)).map(|x| x as u32);
        if self.stage == Compute {
            return items(&report["buffers"][0]["values"]).iter().map(word).collect();
        }
        let lanes =
            items(&report["exports"]).into_iter().flat_map(|export| items(&export["values"]));
        lanes.flat_map(|lane| [0, 1, 2, 3].map(|channel| word(&lane[channel]))).collect()
    }
}

fn kernel(name: &str, body: &str) -> String {
    format!(
        "kernel void {name}(global uint *out, global const uint *in, uint n, uint m) {{
  uint id = get_global_id(0), key = in[id % {INPUT_WORDS}u] + id / {INPUT_WORDS}u;
{body}  out[id * {OUTPUT_WORDS}u + {}u] = path;
  out[id * {OUTPUT_WORDS}u + {}u] = a;
}}
",
        OUTPUT_WORDS - 2,
        OUTPUT_WORDS - 1
    )
}

/// Exports hold halves of words, which floats carry exactly.
fn shader(name: &str, stage: Stage, body: &str) -> String {
    let [first, second] =
        if stage == Pixel { ["0, PIXEL", "1, PIXEL"] } else { ["60, POSITION", "0, PARAMETER"] };
    format!(
        "void {name}(float4 varying, float4 flat) {{
  uint id = varying[0], key = varying[1], n = flat[2], m = flat[3];
{body}  export_to((float4){{path & 65535u, path >> 16, a & 65535u, a >> 16}}, {first});
  export_to((float4){{b & 255u, 1.0f, 0.0f, varying[0]}}, {second});
}}
"
    )
}
