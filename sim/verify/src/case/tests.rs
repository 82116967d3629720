//! The reference interpreter, judged from outside: by `lli` on random cases, and by the code that
//! `llc` selects for each intrinsic.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::ops::ControlFlow;
use std::process::Command;

use wavesim_driver::{Input, InputKind, LaunchFile, Settings};
use wavesim_isa::Target;
use wavesim_isa::abi::LaunchValues;
use wavesim_mir::{TargetHint, ir};
use wavesim_reference::{
    Access, AccessKind, Argument, Buffers, Compilation, Drift, End, Invocation, Observer, Prepared,
    Scalar, Shared, Site, View, Why, low_bits,
};

use super::terms::{Parameter, ROWS};
use super::{Abilities, Case, INPUT_WORDS, Literal, Shape, Shapes, Type, generate, module};
use crate::dice::Dice;
use crate::{Policy, Verdict};

const CASES_IN_A_RUN: u64 = 100;
/// The work-items of each case: one after another on the host, and together in the interpreter.
const LANES: u32 = 8;
/// Where the interpreter has the input, which the output follows.
const BASE: u64 = 0x10_0000;
const INPUT_BYTES: usize = 4 * INPUT_WORDS as usize;

/// The shapes that a host has no use for, or that make its work-items depend on each other.
const OF_A_GPU: [Shape; 10] = [
    Shape::PixelShader,
    Shape::Barriers,
    Shape::SeveralWavefronts,
    Shape::Spills,
    Shape::PointerChasing,
    Shape::FloatModes,
    Shape::BufferPointers,
    Shape::Intrinsics,
    Shape::WaveIntrinsics,
    Shape::WholeWave,
];

/// What the cases call on the host. Older C libraries cannot round to a bfloat. A NaN that fits
/// stays as it is, because the host's compiler calls that function even to move one.
const HOST_LIBRARY: &str = "
@lane = global i32 0
declare i64 @write(i32, ptr, i64)
define i32 @id() {
  %lane = load i32, ptr @lane
  ret i32 %lane
}
define half @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %half = add i32 %odd, 32767
  %sum = add i32 %bits, %half
  %rounded = lshr i32 %sum, 16
  %low = trunc i32 %bits to i16
  %loses = icmp ne i16 %low, 0
  %sticky = select i1 %loses, i32 64, i32 0
  %kept = or i32 %high, %sticky
  %nan = fcmp uno float %x, %x
  %word = select i1 %nan, i32 %kept, i32 %rounded
  %short = trunc i32 %word to i16
  %result = bitcast i16 %short to half
  ret half %result
}
";

/// Whether the host gets a line of IR wrong, or has no function for it.
fn is_beyond_the_host(line: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    let is_short_float = has(&["half", "bfloat"]);
    (has(&["bfloat"]) && has(&["double"]) && has(&["fptrunc"]))
        // It rounds the first twice, and cannot select the second.
        || (is_short_float && has(&["@llvm.fma.", "@llvm.canonicalize."]))
}

/// `text` for a machine with one address space.
fn for_the_host(text: &str) -> String {
    let mut text = text
        .replace("amdgpu_kernel ", "")
        .replace(", addrspace(5)", "")
        .replace("addrspacecast", "bitcast");
    text = text
        .replace("declare i32 @llvm.amdgcn.workitem.id.x()", "")
        .replace("@llvm.amdgcn.workitem.id.x", "@id");
    for word in [" addrspace(1)", " addrspace(3)", " addrspace(4)", " addrspace(5)", " inreg"] {
        text = text.replace(word, "");
    }
    text
}

/// The output of each case in turn, after the host has run it on `input`. None if the host's
/// compiler crashes, as it does on a few vectors of odd types.
fn on_the_host(text: &str, cases: &[Case], input: &[u8]) -> Option<Vec<u8>> {
    let bytes: String = input.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let mut program = format!(
        "{}{HOST_LIBRARY}@in = constant [{INPUT_BYTES} x i8] c\"{bytes}\", align 32\n",
        for_the_host(text)
    );
    let mut main = String::new();
    for (number, case) in cases.iter().enumerate() {
        let size = 4 * case.output_words();
        let uniforms: String =
            case.uniforms.iter().map(|word| format!(", i32 {}", word.cast_signed())).collect();
        writeln!(
            program,
            "@out{number} = global [{size} x i8] zeroinitializer, align 32\n\
             define void @run{number}() {{\nstart:\n br label %each\neach:\n %lane = phi i32 [ 0, %start ], [ %next, %each ]\n\
             store i32 %lane, ptr @lane\n call void @case{number}(ptr @out{number}, ptr @in{uniforms})\n\
             %next = add i32 %lane, 1\n %done = icmp eq i32 %next, {LANES}\n br i1 %done, label %end, label %each\n\
             end:\n call i64 @write(i32 1, ptr @out{number}, i64 {size})\n ret void\n}}"
        )
        .unwrap();
        writeln!(main, "call void @run{number}()").unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{program}define i32 @main() {{\n{main}ret i32 0\n}}\n"))
        .unwrap();
    // Newer processors have an instruction for bfloats that flushes denormals, and with AVX-512 lli
    // gets `ldexp` of vectors wrong.
    let output = Command::new("lli-22")
        .args(["-O0", "-mattr=-avx512f,-avxneconvert"])
        .arg(file.path())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    if errors.contains("Running pass") {
        return None;
    }
    assert!(output.status.success(), "{:?}: {errors}", file.keep().unwrap().1);
    Some(output.stdout)
}

struct Memory(Vec<u8>);

impl Buffers for Memory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let rest = self.0.get(address.wrapping_sub(BASE) as usize..);
        rest.and_then(|rest| rest.get(..bytes.len()))
            .map(|own| bytes.copy_from_slice(own))
            .is_some()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.0[(address - BASE) as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn describe(&self, address: u64) -> String {
        format!("{address:#x}")
    }

    fn undeclared(&self, _: u64) -> Option<u32> {
        None
    }
}

/// The stores to the output that nothing has overwritten, by offset.
#[derive(Default)]
struct Stores(BTreeMap<usize, Scalar>);

impl Observer for Stores {
    fn access(&mut self, access: &Access) -> ControlFlow<()> {
        if access.kind != AccessKind::Load && access.space == Shared::Global {
            let start = (access.address - BASE) as usize - INPUT_BYTES;
            let near = start.saturating_sub(7)..start + access.value.width as usize / 8;
            self.0
                .extract_if(near, |&other, value| other + value.width as usize / 8 > start)
                .for_each(drop);
            self.0.insert(start, access.value);
        }
        ControlFlow::Continue(())
    }

    fn adrift(&mut self, _: Site, _: Drift, _: Why) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}

/// None if the case does not end in time.
fn in_the_interpreter(prepared: &Prepared, case: &Case, input: &[u8]) -> Option<Stores> {
    let uniforms: Vec<_> = case.uniforms.iter().map(|word| word.to_le_bytes()).collect();
    let buffers = [BASE + INPUT_BYTES as u64, BASE].map(Argument::Address);
    let launch = Invocation {
        values: LaunchValues {
            grid: [LANES, 1, 1],
            group: [LANES, 1, 1],
            dimensions: 1,
            ..LaunchValues::default()
        },
        arguments: buffers
            .into_iter()
            .chain(uniforms.iter().map(|bytes| Argument::Bytes(bytes)))
            .collect(),
        live_ins: Vec::new(),
        live_outs: Vec::new(),
        exec: u64::MAX,
        constant_buffers: BTreeMap::new(),
        bindings: &Default::default(),
        max_steps: 1_000_000,
        view: View::Bounded,
        assembler: None,
    };
    let mut memory = Memory([input, &vec![0; 4 * case.output_words() as usize]].concat());
    let mut stores = Stores::default();
    let end = prepared.run(&launch, &mut memory, &mut stores).unwrap().end;
    assert_ne!(end, End::Stopped, "{}", prepared.function());
    (end == End::Finished).then_some(stores)
}

#[derive(Default)]
struct Counts {
    functions: u64,
    stored: usize,
    compared: usize,
    disagreements: Vec<String>,
}

fn compare_with_the_host(seed: u64, counts: &mut Counts) {
    let target = Target::named("gfx900").unwrap();
    let abilities = Abilities {
        target: &target,
        llvm: Some(22),
        without: OF_A_GPU.into_iter().collect(),
        only: Shapes::default(),
    };
    let mut dice = Dice::new(seed, 0);
    let input: Vec<_> = super::special_words(&mut dice, INPUT_WORDS)
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .collect();
    let (mut cases, mut listings, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    while cases.len() < CASES_IN_A_RUN as usize {
        let case = Case { group_size: LANES, ..generate(&mut dice, abilities).0 };
        let listing = case.print(abilities, &format!("case{}", cases.len()));
        let text = module("amdgcn-amd-amdhsa", std::slice::from_ref(&listing));
        if text.lines().any(is_beyond_the_host) {
            continue;
        }
        let read = ir::import(&text, &TargetHint::default())
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        let prepared =
            Prepared::new(&read, read.functions.last().unwrap(), &target, &Compilation::default());
        if let Some(stores) = in_the_interpreter(&prepared, &case, &input) {
            cases.push(case);
            listings.push(listing);
            expected.push(stores);
        }
    }
    let text = module("", &listings);
    let Some(native) = on_the_host(text.split_once('\n').unwrap().1, &cases, &input) else {
        return;
    };
    counts.functions += CASES_IN_A_RUN;
    let mut rest = &native[..];
    for ((case, listing), Stores(stores)) in cases.iter().zip(&listings).zip(expected) {
        let output = rest.split_off(..4 * case.output_words() as usize).unwrap();
        let found = |offset: usize| {
            u64::from_le_bytes(std::array::from_fn(|byte| *output.get(offset + byte).unwrap_or(&0)))
        };
        counts.stored += stores.len();
        counts.compared += stores.values().filter(|value| value.says_something()).count();
        if let Some((&offset, value)) =
            stores.iter().find(|&(&offset, value)| !value.allows(found(offset)))
        {
            let found = found(offset) & low_bits(value.width);
            counts.disagreements.push(format!(
                "seed {seed}, byte {offset}: the host has {found:#x}, not {value:x?}\n{}",
                listing.text
            ));
        }
    }
}

/// `WAVESIM_CASES` says how many functions to try, and `WAVESIM_SEED` where to start.
#[test]
#[ignore = "needs lli-22"]
fn random_functions_compute_what_they_do_on_the_host() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, wanted) = (setting("WAVESIM_SEED", 0), setting("WAVESIM_CASES", 1000));
    let mut counts = Counts::default();
    for seed in first..first + 2 * wanted.div_ceil(CASES_IN_A_RUN) {
        if counts.functions < wanted {
            compare_with_the_host(seed, &mut counts);
        }
    }
    let Counts { functions, stored, compared, disagreements } = counts;
    println!("{compared} of {stored} values of {functions} functions were compared");
    assert!(
        disagreements.is_empty(),
        "{} functions disagree:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
    assert!(functions >= wanted && compared > stored * 3 / 4);
}

/// A function for each intrinsic of the target, and for each value of its immediates.
fn calls_of_each_intrinsic(abilities: &Abilities<'_>) -> String {
    let mut text = "target triple = \"amdgcn-amd-amdpal\"\n".to_owned();
    for (number, row) in ROWS.iter().enumerate().filter(|(_, row)| row.is_available(abilities)) {
        let variants = row.parameters().map(|parameter| {
            if let Parameter::Immediate(_, choices) = parameter { choices.len() } else { 1 }
        });
        for variant in 0..variants.max().unwrap() {
            let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
            for (position, parameter) in row.parameters().enumerate() {
                let (ty, attribute) = match parameter {
                    Parameter::Any(ty) => (ty, ""),
                    Parameter::Uniform(ty) => (ty, "inreg"),
                    Parameter::Lane => {
                        arguments.push(format!("{} 1", Type::WORD));
                        continue;
                    }
                    Parameter::Immediate(ty, choices) => {
                        arguments.push(format!(
                            "{ty} {}",
                            Literal { ty, bits: [choices[variant % choices.len()]; 2] }
                        ));
                        continue;
                    }
                };
                parameters.push(format!("{ty} {attribute} %a{position}"));
                arguments.push(format!("{ty} %a{position}"));
            }
            // Only this convention has scalar parameters on every chip.
            let convention = if parameters.concat().contains("inreg") { "amdgpu_gfx" } else { "" };
            let result = row.members().map_or(row.result().to_string(), |[first, second]| {
                format!("{{ {first}, {second} }}")
            });
            let (name, parameters, arguments) =
                (row.name, parameters.join(", "), arguments.join(", "));
            writeln!(
                text,
                "define {convention} {result} @{name}.{number}.{variant}({parameters}) {{\n  %r = call {result} @llvm.amdgcn.{name}({arguments})\n  ret {result} %r\n}}"
            )
            .unwrap();
        }
    }
    text
}

#[test]
#[ignore = "needs llc-22"]
fn each_intrinsic_agrees_with_the_code_of_llc() {
    let (mut failures, mut tried) = (Vec::new(), [false; ROWS.len()]);
    for (chip, lanes) in
        [("hawaii", 64), ("fiji", 64), ("gfx950", 64), ("gfx1030", 32), ("gfx1200", 64)]
    {
        let mut settings = Settings::for_chip(chip);
        settings.compile.compiler = Some("llc-22".into());
        settings.target.wave =
            Target::named(chip).unwrap().waves().find(|wave| wave.lanes() == lanes);
        let target = settings.target.target().unwrap();
        let abilities = Abilities {
            target: &target,
            llvm: Some(22),
            without: Shapes::default(),
            only: Shapes::default(),
        };
        tried.iter_mut().zip(ROWS).for_each(|(tried, row)| *tried |= row.is_available(&abilities));
        let input = Input::new("intrinsics.ll", InputKind::Ir, calls_of_each_intrinsic(&abilities));
        let policy = Policy { is_batch: true, ..Policy::default() };
        let report = crate::check(&input, &settings, &LaunchFile::default(), &policy).unwrap();
        for function in
            report.functions.iter().filter(|function| function.verdict() != Verdict::Agree)
        {
            let inputs = function
                .difference()
                .map(|(_, witness)| witness.inputs.join("; "))
                .unwrap_or_default();
            failures.push(format!(
                "{chip}, {}: {} {inputs}",
                function.name,
                function.reason().unwrap()
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(!tried.contains(&false));
}
