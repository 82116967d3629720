//! The forms in which a source file reaches `sim`, and how each is made.

use std::path::Path;
use std::{fmt, fs};

use wavesim_isa::{Chip, Family};

use super::tools::{Failure, Invocation};

/// A chip, and a wavefront size other than its default.
#[derive(Clone, Copy)]
pub struct Target(pub &'static str, pub Option<u32>);

impl Target {
    pub fn family(self) -> Family {
        Chip::named(self.0).unwrap().family()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        self.1.map_or(Ok(()), |lanes| write!(f, "-wave{lanes}"))
    }
}

/// A version of llc.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Llc(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// llc's object.
    Object(Llc),
    /// llc's object with clang and llc at `-O0`.
    Unoptimized(Llc),
    /// The text section of llc's object, as bare words.
    Words(Llc),
    /// llc's MIR before a pass.
    Before(Llc, &'static str),
    /// llc's MIR after a pass.
    After(Llc, &'static str),
    /// The generic MIR that llc writes for tahiti.
    Generic(Llc),
    /// The object that `sim build` makes of the source.
    Source,
}

impl Form {
    /// Whether our backend selects the instructions.
    pub fn is_ours(self) -> bool {
        matches!(self, Self::Generic(_) | Self::Source)
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Object(Llc(version)) => write!(f, "llc{version}.o"),
            Self::Unoptimized(Llc(version)) => write!(f, "llc{version}-O0.o"),
            Self::Words(Llc(version)) => write!(f, "llc{version}.bin"),
            Self::Before(Llc(version), pass) => write!(f, "llc{version}-before-{pass}.mir"),
            Self::After(Llc(version), pass) => write!(f, "llc{version}-after-{pass}.mir"),
            Self::Generic(Llc(version)) => write!(f, "llc{version}-generic.mir"),
            Self::Source => f.write_str("source.o"),
        }
    }
}

/// A form for a target.
#[derive(Clone, Copy)]
pub struct Variant {
    pub form: Form,
    pub target: Target,
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.target, self.form)
    }
}

impl Variant {
    /// Whether its compiler knows the chip. An llc that does not only warns.
    pub fn exists(self) -> bool {
        use Form::*;
        match self.form {
            Object(llc) | Unoptimized(llc) | Words(llc) | Before(llc, _) | After(llc, _) => {
                llc.0 >= 20 || self.target.0 != "gfx950"
            }
            Generic(_) | Source => true,
        }
    }

    /// Whether it is MIR for a GCN chip.
    pub fn is_si_mir(self) -> bool {
        matches!(self.form, Form::Before(..) | Form::After(..))
            && self.target.family() == Family::Gcn
    }

    /// The options for each way in which `sim` can run it. SI MIR is executed as it stands, and
    /// where the chip has machine code it is also compiled.
    pub fn ways(self) -> &'static [&'static str] {
        let chip = Chip::named(self.target.0).unwrap();
        let is_compiled = chip.gcn().is_some_and(|chip| chip.instruction_set().is_some());
        if self.is_si_mir() && is_compiled { &["--stop-after input", ""] } else { &[""] }
    }

    /// The options of `sim` that choose the target.
    pub fn target_options(self) -> String {
        let Target(chip, wave) = self.target;
        format!("--chip {chip}{}", wave.map(|lanes| format!(" --wave {lanes}")).unwrap_or_default())
    }

    /// Makes this variant of `STEM.cl` in a directory, unless it is there, and returns its name.
    pub fn make(self, directory: &Path, stem: &str) -> Result<String, Failure> {
        let target =
            if let Form::Generic(_) = self.form { Target("tahiti", None) } else { self.target };
        let file = format!("{stem}.{}", Self { target, ..self });
        if directory.join(&file).exists() {
            return Ok(file);
        }
        let llc = |Llc(version), level, options: &str| {
            let ir = front_end(directory, stem, target.family(), level);
            let wave =
                target.1.map(|lanes| format!("-mattr=+wavefrontsize{lanes}")).unwrap_or_default();
            format!("llc-{version} {level} -mcpu={} {wave} {options} {ir} -o {file}", target.0)
        };
        let line = match self.form {
            Form::Object(version) => llc(version, "-O2", "-filetype=obj"),
            Form::Unoptimized(version) => llc(version, "-O0", "-filetype=obj"),
            Form::Before(version, pass) => llc(version, "-O2", &format!("-stop-before={pass}")),
            Form::After(version, pass) => llc(version, "-O2", &format!("-stop-after={pass}")),
            Form::Generic(version) => llc(
                version,
                "-O2",
                "-global-isel -start-before=irtranslator -stop-after=irtranslator",
            ),
            Form::Words(version) => {
                let object = Self { form: Form::Object(version), target }.make(directory, stem)?;
                format!("llvm-objcopy-19 --dump-section .text={file} {object} /dev/null")
            }
            Form::Source => format!("sim build {stem}.cl {} -o {file}", self.target_options()),
        };
        let made = Invocation { directory, line }.run();
        made.inspect_err(|_| drop(fs::remove_file(directory.join(&file)))).map(|_| file)
    }
}

/// Compiles `STEM.cl` to IR that names no chip, unless that is there, and returns its name.
pub fn front_end(directory: &Path, stem: &str, family: Family, level: &str) -> String {
    let (triple, library) = match family {
        Family::R600 => ("r600--", "cypress"),
        Family::Gcn => ("amdgcn-mesa-mesa3d", "tahiti"),
    };
    let file = format!("{stem}.{library}{level}.ll");
    if !directory.join(&file).exists() {
        let line = format!(
            "clang-19 -x cl -cl-std=CL1.2 -w {level} -target {triple} -mcpu={library} -nogpulib -S -emit-llvm \
             -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/{library}-{triple}.bc {stem}.cl -o -"
        );
        let ir = String::from_utf8(Invocation { directory, line }.run().unwrap()).unwrap();
        fs::write(directory.join(&file), ir.lines().map(adapt).collect::<Vec<_>>().join("\n"))
            .unwrap();
    }
    file
}

/// Takes the chip out of a line of IR, and makes a shader of a function named like one, for
/// which clang has no syntax.
fn adapt(line: &str) -> String {
    for stage in ["ps", "vs"] {
        if let Some((_, rest)) =
            line.split_once(&format!("void @{stage}")).filter(|_| line.starts_with("define"))
        {
            return format!(
                "define amdgpu_{stage} void @{stage}{}",
                rest.replace("noundef", "inreg")
            );
        }
    }
    let names_chip =
        |word: &&str| word.starts_with("\"target-cpu\"") || word.starts_with("\"target-features\"");
    line.split(' ').filter(|word| !names_chip(word)).collect::<Vec<_>>().join(" ")
}
