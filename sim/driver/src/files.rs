//! Reading within a size limit, and writing whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::Error;

/// The most bytes in a file of code or a launch file.
pub(crate) const MAX_INPUT_BYTES: u64 = 64 << 20;

/// The contents of a file, or of standard input for `-`.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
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

/// The contents of the file `name` as text, without a byte-order mark.
pub(crate) fn text(name: &str, bytes: &[u8]) -> Result<String, Error> {
    if bytes.contains(&0) {
        return Err(Error::NotText.within(name));
    }
    Ok(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Whether `path` ends in `.extension`, in any letter case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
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
        let create = |path: &Path| File::create_new(path);
        let new = tempfile::Builder::new().make_in(path.with_file_name(""), create)?;
        buffered(new.as_file())?;
        old.map_or(Ok(()), |old| new.as_file().set_permissions(old.permissions()))?;
        new.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| Error::io(path, error))
}
