//! GCN listings and objects that ask for too much, or for what ELF cannot hold.

use wavesim_isa::ListingCause;
use wavesim_isa::gcn::object::{Object, ObjectError};

fn assemble(text: &str) -> Result<Object, ListingCause> {
    Object::from_listing(&format!(".chip tahiti\n{text}"), None, None).map_err(|error| error.cause)
}

#[test]
fn a_function_holds_at_most_8_mebibytes() {
    assert_eq!(assemble(".zero 0x800004").err(), Some(ListingCause::TooMuchCode));

    let mut object = assemble("s_endpgm").unwrap();
    object.functions[0].code.resize(0x20_0001, 0);
    let read = Object::from_elf(&object.to_elf().unwrap());
    assert!(matches!(read, Err(ObjectError::LongFunction(name)) if name == "main"));
}

#[test]
fn functions_together_stay_within_256_mebibytes() {
    let listing = |size| format!(".at 0xfffff00\n.zero 128\n.function next\n.zero {size}");
    assert!(assemble(&listing(128)).is_ok());
    assert_eq!(assemble(&listing(132)).err(), Some(ListingCause::TooMuchCode));
}

#[test]
fn a_nul_in_a_name_does_not_reach_the_string_table() {
    let object = assemble(".kernel \"a\\u{0}b\"\ns_endpgm").unwrap();
    assert_eq!(
        Object::from_elf(&object.to_elf().unwrap()).unwrap().functions[0].name,
        "a\u{FFFD}b"
    );
}
