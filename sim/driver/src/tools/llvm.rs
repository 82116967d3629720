//! LLVM's own readers of its bitcode and its assembly.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use wavesim_isa::WaveSize;

use super::{TIME_LIMIT, ToolError};
use crate::files;

/// The versions that are looked for.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=40;

/// The program that `variable` names, or else the newest `tool` in the path. A newer one reads what
/// an older one wrote.
pub(super) fn newest(tool: &str, variable: &str) -> PathBuf {
    let folders: Vec<_> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    let is_installed = |name: &String| folders.iter().any(|folder| folder.join(name).is_file());
    let numbered = VERSIONS.rev().map(|version| format!("{tool}-{version}")).find(is_installed);
    env::var_os(variable).map_or_else(|| numbered.unwrap_or(tool.into()).into(), PathBuf::from)
}

/// Bitcode as textual IR.
pub(crate) fn bitcode_to_ir(bitcode: &[u8]) -> Result<Vec<u8>, ToolError> {
    let mut command = Command::new(newest("llvm-dis", "WAVESIM_LLVM_DIS"));
    command.args(["-o", "-", "-"]);
    Ok(super::run(command, bitcode, TIME_LIMIT)?.stdout)
}

/// Assembly as LLVM writes it for a GCN chip. Unlike a listing, it has the directives of an ABI.
pub(crate) struct Assembly<'a> {
    text: &'a str,
    triple: &'a str,
    /// The chip, then features such as `xnack+`, with colons between them.
    processor: &'a str,
}

impl<'a> Assembly<'a> {
    /// None if `text` does not name its target as LLVM does.
    pub(crate) fn of(text: &'a str) -> Option<Self> {
        let target = text.lines().find_map(|line| {
            let (directive, rest) = line.trim().split_once(char::is_whitespace)?;
            [".amdgcn_target", ".amd_amdgpu_isa"].contains(&directive).then_some(rest)
        });
        let target = target?.split('"').nth(1)?;
        let (triple, _) = target.split_once("-gfx")?;
        let processor = &target[triple.len() + 1..];
        Some(Self { text, triple: triple.trim_end_matches('-'), processor })
    }

    /// The object file. The assembler must be told the wavefront size, which only kernels state.
    pub(crate) fn assemble(&self, wave: Option<WaveSize>) -> Result<Vec<u8>, ToolError> {
        let mut parts = self.processor.split(':');
        let chip = parts.next().unwrap_or_default();
        let switch = |feature: &str| match feature.strip_suffix('+') {
            Some(name) => format!("+{name}"),
            None => format!("-{}", feature.trim_end_matches('-')),
        };
        let mut features: Vec<_> = parts.map(switch).collect();
        let says_wide = |line: &str| {
            let words: Vec<_> = line.split_whitespace().take(3).collect();
            matches!(words[..], [".amdhsa_wavefront_size32", "0"] | ["wavefront_size", "=", "6"])
        };
        if wave == Some(WaveSize::W64) || self.text.lines().any(says_wide) {
            features.push("+wavefrontsize64".into());
        }
        let mut command = Command::new(newest("llvm-mc", "WAVESIM_LLVM_MC"));
        command.arg(format!("-triple={}", self.triple)).arg(format!("-mcpu={chip}"));
        command.arg(format!("-mattr={}", features.join(","))).args([
            "-filetype=obj",
            "-o",
            "-",
            "-",
        ]);
        protect_included(self.text);
        Ok(super::run(command, self.text.as_bytes(), TIME_LIMIT)?.stdout)
    }
}

/// Keeps outputs off the files that `.include` and `.incbin` name, however deep.
fn protect_included(text: &str) {
    let mut seen = BTreeSet::new();
    let mut texts = vec![text.to_owned()];
    while let Some(text) = texts.pop() {
        for (at, _) in text.match_indices(".inc") {
            let Some(name) = text[at..].lines().next().and_then(|line| line.split('"').nth(1))
            else {
                continue;
            };
            let path = Path::new(".").join(name);
            if path.is_file() && seen.insert(path.clone()) {
                files::protect(&path);
                texts.extend(files::read_text(&path));
            }
        }
    }
}
