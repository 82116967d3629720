//! `sim build` and `sim dis`

use std::path::{Path, PathBuf};

use serde_json::json;
use wavesim_backend::{Pass, passes};
use wavesim_driver::{Input, InputKind, Ir, LaunchFile, Settings, Source, TargetChoice, files};
use wavesim_isa::Family;
use wavesim_mir::{Function, Module};

use crate::args::{CompileArgs, check_demands};
use crate::output::{Failure, Output, Status, note};

const EXAMPLES: &str = "\
Examples:
  sim build --gen evergreen programs/collatz.mir -o collatz.o
  sim build --gen rdna2 programs/collatz.mir --stop-after si-lower-control-flow -o lowered.mir
  sim build fragment.mir --run-pass machine-sink
  sim build --gen si programs/collatz.mir --stop-after input --dot | dot -Tsvg > graph.svg";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A .mir, .ll, .cl, .s, .o or .bin file; - is standard input
    #[arg(required_unless_present = "list_passes")]
    file: Option<PathBuf>,
    /// The file to write: an object (.o), a listing (.s), MIR (.mir) or IR (.ll) [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Compile only this function
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Write the MIR as it is after this pass; `input` writes it as it was read
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// Run only these passes, and write the MIR
    #[arg(long, value_name = "PASS", value_delimiter = ',', conflicts_with = "stop_after")]
    run_pass: Vec<String>,
    /// Show the MIR on standard error after these passes, or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// List the target's passes in order
    #[arg(long)]
    list_passes: bool,
    /// Write the control-flow graph for Graphviz: the input's, unless passes are named
    #[arg(long)]
    dot: bool,
    #[command(flatten)]
    target: TargetChoice,
    #[command(flatten)]
    compile: CompileArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sim dis kernel.o\n  sim dis shader.bin --chip rv770 --stage ps"
)]
pub struct DisArgs {
    /// An object or bare words; any other file is compiled first
    file: PathBuf,
    /// Show only this function
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    target: TargetChoice,
    #[command(flatten)]
    compile: CompileArgs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Product {
    Object,
    Listing,
    Mir,
    /// What clang makes of the source.
    Ir,
    Graph,
}

/// `settings`, with the target and the compiler options of the launch file of `file`, if it has one.
fn settle(file: &Path, mut settings: Settings) -> Result<Settings, Failure> {
    let demands = settings.demands();
    if let Some(path) = LaunchFile::beside(file) {
        settings = LaunchFile::open(&path)?.merge_settings(&settings)?;
    }
    check_demands(&demands, &[file], &settings)?;
    Ok(settings)
}

pub fn run(args: &Args, output: Output) -> Result<Status, Failure> {
    let mut settings = args.compile.settings(&args.target);
    let Some(file) = &args.file else {
        return list_passes(settings.target.target()?.family(), output);
    };
    let product = args.product()?;
    args.destination().map(files::reserve).transpose()?;
    let unlowered = (product == Product::Graph).then(|| Settings::INPUT.into());
    settings.stop_after = args.stop_after.clone().or(unlowered);
    let settings = settle(file, settings)?;
    if product == Product::Ir {
        return args.deliver(Ir::of(&Input::open(file)?, &settings)?.text.as_bytes(), output);
    }
    let source = Source::open(file, &settings)?;
    if args.list_passes {
        return list_passes(source.target().family(), output);
    }

    if !args.print_after.is_empty() && source.module().is_none() {
        return Err(wavesim_driver::Error::NeedsMir("--print-after").within(source.name()).into());
    }
    let print_all = args.print_after.iter().any(|name| name.eq_ignore_ascii_case("all"));
    let printed = named_passes(&source, if print_all { &[] } else { &args.print_after })?;
    let observe = &mut |pass: &Pass, function: &Function| {
        if print_all || printed.iter().any(|printed| printed.name == pass.name) {
            note(format_args!("# After {}\n{function}", pass.name));
        }
    };
    let kernel = args.kernel.as_deref();
    let mut object = || match args.print_after[..] {
        [] => source.object_in_parallel(kernel),
        _ => source.object(kernel, observe),
    };
    let bytes = match product {
        Product::Object => object()?.to_elf()?,
        Product::Listing => object()?.to_listing()?.into(),
        Product::Mir | Product::Ir => args.lower(&source, observe)?.to_string().into(),
        Product::Graph => {
            let functions = args.lower(&source, observe)?.functions;
            functions.iter().map(|function| function.dot().to_string()).collect::<String>().into()
        }
    };
    args.deliver(&bytes, output)
}

impl Args {
    fn deliver(&self, bytes: &[u8], output: Output) -> Result<Status, Failure> {
        match self.destination() {
            Some(path) => {
                files::write(path, bytes)?;
                output.finish(Status::Ok, "", json!({ "output": path.to_string_lossy() }))
            }
            None => print_text(&String::from_utf8_lossy(bytes), output),
        }
    }

    fn destination(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != Path::new("-"))
    }

    fn names_bitcode(&self) -> bool {
        let extension = self.destination().and_then(Path::extension);
        extension.is_some_and(|extension| extension.eq_ignore_ascii_case("bc"))
    }

    fn product(&self) -> Result<Product, Failure> {
        let wants_mir = self.stop_after.is_some() || !self.run_pass.is_empty();
        let is_file = |path: &&Path| !path.exists() || path.is_file();
        Ok(match self.destination().filter(is_file).map(InputKind::of_path) {
            _ if self.dot => Product::Graph,
            Some(Some(InputKind::Mir)) => Product::Mir,
            None if wants_mir => Product::Mir,
            Some(_) if wants_mir => {
                return Err("--stop-after and --run-pass write MIR: name the output .mir".into());
            }
            None | Some(Some(InputKind::Listing)) => Product::Listing,
            Some(Some(InputKind::Object)) => Product::Object,
            Some(Some(InputKind::Ir)) if !self.names_bitcode() => Product::Ir,
            Some(_) => return Err("name the output .o, .s, .mir or .ll".into()),
        })
    }

    fn lower(
        &self,
        source: &Source,
        observe: &mut dyn FnMut(&Pass, &Function),
    ) -> Result<Module, Failure> {
        let kernel = self.kernel.as_deref();
        if self.run_pass.is_empty() {
            return Ok(source.lower(kernel, observe)?);
        }
        let passes = named_passes(source, &self.run_pass)?;
        let mut idle = passes.clone();
        let module = source.run_passes(kernel, &passes, &mut |pass, function| {
            idle.retain(|idle| idle.name != pass.name);
            observe(pass, function);
        })?;
        idle.iter()
            .for_each(|pass| note(format_args!("note: {} does not apply to this code", pass.name)));
        Ok(module)
    }
}

fn named_passes(source: &Source, names: &[String]) -> Result<Vec<&'static Pass>, Failure> {
    Ok(names.iter().map(|name| source.pass(name)).collect::<Result<_, _>>()?)
}

/// The names alone go to standard output, for scripts; a terminal gets the summaries too.
fn list_passes(family: Family, output: Output) -> Result<Status, Failure> {
    use std::io::IsTerminal;
    let line = |pass: &Pass| match std::io::stdout().is_terminal() {
        true => format!("{:<28}{}\n", pass.name, pass.summary),
        false => format!("{}\n", pass.name),
    };
    let names: Vec<_> = passes(family).map(|pass| pass.name).collect();
    output.finish(
        Status::Ok,
        passes(family).map(line).collect::<String>(),
        json!({ "passes": names }),
    )
}

fn print_text(text: &str, output: Output) -> Result<Status, Failure> {
    output.finish(Status::Ok, text, json!({ "text": text }))
}

pub fn disassemble(args: &DisArgs, output: Output) -> Result<Status, Failure> {
    let source =
        Source::open(&args.file, &settle(&args.file, args.compile.settings(&args.target))?)?;
    print_text(&source.object(args.kernel.as_deref(), &mut |_, _| ())?.to_listing()?, output)
}
