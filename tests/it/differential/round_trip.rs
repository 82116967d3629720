//! An R600-family object must come back unchanged from its instructions and from its listing.

use std::fs;
use std::path::Path;

use wavesim_isa::r600::{Code, Object, ObjectError};

use super::tools::{Failure, Invocation};

/// Checks one of llc's objects. Those for GCN pass unexamined.
pub fn check(directory: &Path, file: &str) -> Result<(), Failure> {
    let invocation = |line: String| Invocation { directory, line };
    let bytes = fs::read(directory.join(file)).unwrap();
    let is_elf32 = bytes[4] == 1;
    if !is_elf32 {
        return Ok(());
    }
    let disassembly = invocation(format!("sim dis {file}"));
    if !reencodes(&bytes).unwrap() {
        return Err(disassembly.failure("decoding then encoding changes the words".to_owned()));
    }
    fs::write(directory.join(format!("{file}.s")), disassembly.run()?).unwrap();
    let assembly = invocation(format!("sim build {file}.s -o {file}.s.o"));
    assembly.run()?;
    let contents = |object: &str| {
        let dump = invocation(format!("llvm-readelf-19 -x .text -x .AMDGPU.config {object}"));
        dump.run().unwrap()
    };
    if contents(file) == contents(&format!("{file}.s.o")) {
        Ok(())
    } else {
        Err(assembly.failure("disassembling then assembling changes the sections".to_owned()))
    }
}

/// Whether the instructions alone, without any stray bits, give back the words.
fn reencodes(file: &[u8]) -> Result<bool, ObjectError> {
    let object = Object::from_elf(file)?;
    let generation = object.generation()?;
    Ok(object.kernels.iter().all(|kernel| {
        let code = Code::decode(&kernel.words, generation).map(|code| Code::new(code.cf));
        code.is_ok_and(|code| code.encode(generation).as_ref() == Ok(&kernel.words))
    }))
}
