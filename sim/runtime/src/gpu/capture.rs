//! `--capture`: which launches are written, and where.

use std::path::{Path, PathBuf};
use std::{fs, io};

use wavesim_core::Dispatch;
use wavesim_driver::Capture;
use wavesim_driver::symbol::plain_name;

use super::{Gpu, Kernel, State};
use crate::note;

/// The most characters of a kernel's name that go into a folder's name.
const NAME_LENGTH: usize = 48;

/// The number of the last capture. It goes on from those in the folder, so none is overwritten.
#[derive(Default)]
pub(super) struct Numbering(Option<u64>);

impl Numbering {
    fn new_folder(&mut self, parent: &Path, kernel: &str) -> io::Result<PathBuf> {
        let number_of =
            |entry: fs::DirEntry| entry.file_name().to_str()?.split('-').next()?.parse().ok();
        let last = match self.0 {
            Some(last) => last,
            None => fs::read_dir(parent)?.flatten().filter_map(number_of).max().unwrap_or(0),
        };
        let name = plain_name(kernel).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut number = last;
        loop {
            number = number.wrapping_add(1);
            self.0 = Some(number);
            let folder = parent.join(format!("{number:04}-{name:.NAME_LENGTH$}"));
            match fs::create_dir(&folder) {
                // Another process of the program has taken it.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                result => return result.map(|()| folder),
            }
        }
    }
}

impl Gpu {
    /// Writes the launch if the session asks for it, and gives its launch file.
    pub(super) fn capture(
        &self,
        state: &mut State,
        kernel: &Kernel,
        dispatch: &Dispatch,
    ) -> Option<PathBuf> {
        let parent = self.session.capture.as_deref()?;
        let name = kernel.program.name();
        if !self.session.captures(name) {
            return None;
        }
        let is_image = |ty: &String| ty.starts_with("image") && ty.ends_with("_t");
        if kernel.params.iter().any(|param| param.type_name.as_ref().is_some_and(is_image)) {
            note(format_args!("error: cannot capture `{name}`: it takes an image"));
            return None;
        }
        let capture = Capture {
            code: &kernel.code,
            original: kernel.source.original(),
            settings: &self.session.settings(),
            model: &self.session.model,
            program: &kernel.program,
            params: &kernel.params,
            dispatch,
            memory: &state.device.memory,
        };
        let written = match state.captures.new_folder(parent, name) {
            Ok(folder) => capture.write(&folder).map_err(|error| error.to_string()),
            Err(error) => Err(format!("{}: {error}", parent.display())),
        };
        written.inspect_err(|why| note(format_args!("error: cannot capture `{name}`: {why}"))).ok()
    }
}
