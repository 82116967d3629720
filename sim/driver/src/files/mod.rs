//! Reading within a size limit, and writing whole or not at all.

mod ledger;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::Error;
pub use ledger::{guard_inputs, note_input, protect, protect_program, reserve};

/// The most bytes in a file of code or a launch file.
pub(crate) const MAX_INPUT_BYTES: u64 = 64 << 20;

/// The contents of a file, or of standard input for `-`.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    note_input(path)?;
    let read = || -> io::Result<Vec<u8>> {
        let too_large =
            || io::Error::other(format!("it is larger than the limit of {limit} bytes"));
        let reader: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else if fs::metadata(path)?.len() > limit {
            return Err(too_large());
        } else {
            Box::new(File::open(path)?)
        };
        let mut bytes = Vec::new();
        reader.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    };
    read().map_err(|error| Error::io(path, error))
}

/// The text of a file, or of standard input for `-`.
pub fn read_text(path: &Path) -> Result<String, Error> {
    text(&path.to_string_lossy(), &read(path, MAX_INPUT_BYTES)?)
}

/// The contents of the file `name` as text, without a byte-order mark. Every line ends in `\n`.
pub(crate) fn text(name: &str, bytes: &[u8]) -> Result<String, Error> {
    if bytes.contains(&0) {
        return Err(Error::NotText.within(name));
    }
    let text = String::from_utf8_lossy(bytes);
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Whether `path` ends in `.extension`, in any letter case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Every file below `folder`, in the order of their names. Links to folders are not followed.
pub fn below(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|error| Error::io(folder, error))?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut found = Vec::new();
    for entry in entries {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(below(&entry.path())?);
        } else {
            found.push(entry.path());
        }
    }
    Ok(found)
}

/// Replaces a file, so that a failure leaves the old one as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write_with(path, |file| file.write_all(bytes))
}

/// Like [`write()`], for contents that `fill` streams.
pub(crate) fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    ledger::check_output(path)?;
    let buffered = |file: &File| {
        let mut writer = io::BufWriter::new(file);
        fill(&mut writer).and_then(|()| writer.flush())
    };
    let write = || {
        let old = fs::metadata(path).ok();
        // A device or a pipe cannot be replaced, only written to.
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return match buffered(&File::options().write(true).open(path)?) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                result => result,
            };
        }
        let path = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let new = temporary(&path.with_file_name(""), buffered)?;
        old.map_or(Ok(()), |old| fs::set_permissions(&new, old.permissions()))?;
        Ok(new.persist(path)?)
    };
    write().map_err(|error| Error::io(path, error))
}

/// A new file in `folder`, with what `fill` writes. Where the system allows, it has no name until
/// it is complete, so that a process that is killed leaves nothing behind.
fn temporary(folder: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<TempPath> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
        use std::os::fd::AsRawFd;

        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if let Ok(file) = open(folder, flags, Mode::from_raw_mode(0o666)).map(File::from)
            && let handle = format!("/proc/self/fd/{}", file.as_raw_fd())
            && Path::new(&handle).exists()
        {
            fill(&file)?;
            let link = |name: &Path| Ok(linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            return Ok(Builder::new().make_in(folder, link)?.into_temp_path());
        }
    }
    let new = Builder::new().make_in(folder, |name| File::create_new(name))?;
    fill(new.as_file())?;
    Ok(new.into_temp_path())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn nothing_stands_beside_a_file_while_it_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (path, count) = (folder.path().join("out"), || fs::read_dir(&folder).unwrap().count());
        write(&path, b"old").unwrap();
        let fill = |file: &mut dyn Write| {
            file.write_all(b"new")?;
            file.flush()?;
            assert_eq!((count(), fs::read(&path)?), (1, b"old".to_vec()));
            Ok(())
        };
        write_with(&path, fill).unwrap();
        assert_eq!((count(), fs::read(&path).unwrap()), (1, b"new".to_vec()));
    }
}
