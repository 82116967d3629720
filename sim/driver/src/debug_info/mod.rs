//! From instructions back to the lines of OpenCL C or HIP that they were compiled from.
//!
//! Our backend remembers the line of IR behind each instruction, and the IR's metadata leads on from
//! there. Machine code that came from elsewhere has DWARF. Neither is needed to run anything, so
//! debug information that cannot be read only leaves lines out.

mod dwarf;
mod metadata;
mod variables;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use wavesim_core::{Fault, Location, Program};

use crate::{Source, files};
pub(crate) use dwarf::Dwarf;
use metadata::Metadata;
pub use variables::{Home, Pointee, Shape, Type, TypeId, Variable, Variables};

/// How the names begin of files that are not the user's. What is inlined from them is put down to
/// the line that called it.
const LIBRARIES: [&str; 6] =
    ["<images>", "<printf>", "/usr/include/", "/usr/lib/", "/usr/local/include/", "/opt/rocm"];

/// Whether a file belongs to the compiler or the system.
pub fn is_library(file: &str) -> bool {
    LIBRARIES.iter().any(|start| file.starts_with(start))
}

/// The place to cite, of a place in the source and the calls that it was inlined through.
fn cited(frames: impl IntoIterator<Item = (String, u32)>) -> Option<Location> {
    let mut cited = None;
    for (file, line) in frames {
        // A compiler gives line 0 to what it has merged from several lines.
        if line != 0 {
            cited = Some(Location { file: shortened(&file).into(), line });
        }
        if !is_library(&file) && line != 0 {
            break;
        }
    }
    cited
}

/// A path as it would be typed in the working folder.
fn shortened(file: &str) -> &str {
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::current_dir().ok());
    let within = FOLDER.as_ref().and_then(|folder| Path::new(file).strip_prefix(folder).ok());
    within.and_then(Path::to_str).unwrap_or(file).trim_start_matches("./")
}

/// For each line of a text of IR or MIR, the place in the source that it names.
#[derive(Clone, Debug, Default)]
pub struct Locations(Arc<[Option<Location>]>);

impl Locations {
    pub(crate) fn of(text: &str) -> Self {
        if !text.contains("!DILocation(") {
            return Self::default();
        }
        let metadata = Metadata::of(text);
        Self(text.lines().map(|line| metadata.location_of(line)).collect())
    }

    /// That of the line with this number, from 1.
    pub fn get(&self, line: u32) -> Option<Location> {
        self.0.get((line as usize).checked_sub(1)?)?.clone()
    }

    /// Gives each instruction that knows its line of the text its place in the source.
    pub fn apply(&self, program: &mut Program) {
        if !self.0.is_empty() {
            program.set_locations(|source| self.get(source.line?));
        }
    }
}

impl Source {
    /// Where the lines of [`Self::text`] came from.
    pub fn locations(&self) -> &Locations {
        self.locations.get_or_init(|| Locations::of(self.text().unwrap_or_default()))
    }

    /// The text of a file that a [`Location`] names. One that is not where it was compiled is looked
    /// for beside this source's own file.
    pub fn file_text(&self, file: &str) -> Option<String> {
        if let Some(original) = self.original()
            && shortened(original.input.name()) == file
        {
            return original.input.text().ok();
        }
        files::read_text(&self.find_file(file)?).ok()
    }

    fn find_file(&self, file: &str) -> Option<PathBuf> {
        let path = Path::new(file);
        let beside = self.folder.as_ref().zip(path.file_name()).map(|(own, name)| own.join(name));
        let found = [Some(path.to_owned()), beside].into_iter().flatten().find(|p| p.is_file())?;
        Some(Path::new(".").join(found))
    }

    /// Keeps outputs off the files that `program` cites.
    pub(crate) fn protect_cited(&self, program: &Program) {
        let locations = program.sources().values().filter_map(|source| source.location.as_ref());
        let cited: BTreeSet<_> = locations.map(|location| &location.file).collect();
        for path in cited.into_iter().filter_map(|file| self.find_file(file)) {
            files::protect(&path);
        }
    }

    /// The text of one line, without its indentation, and cut short if it is very long.
    pub fn line_at(&self, location: &Location) -> Option<String> {
        let text = self.file_text(&location.file)?;
        let line = text.lines().nth(location.line.checked_sub(1)? as usize)?;
        Some(format!("{:.200}", line.trim().replace('\t', " ")))
    }

    /// The line at fault, as a compiler would quote it under a message.
    pub fn quote(&self, fault: &Fault) -> Option<String> {
        let location = fault.place.source.location.as_ref()?;
        Some(format!("{:>5} | {}", location.line, self.line_at(location)?))
    }
}
