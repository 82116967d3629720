//! The R600 family: encodings, listings, objects and the rules of groups and clauses.

mod encoding;
mod listing;
mod llc;
mod rules;

use wavesim_isa::Chip;
use wavesim_isa::r600::{Code, Object};

fn assemble(chip: &str, text: &str) -> Object {
    let chip = Chip::named(chip).unwrap();
    Object::from_listing(text, Some(&chip)).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

fn first_code(object: &Object) -> Code {
    Code::decode(&object.kernels[0].words, object.generation().unwrap()).unwrap()
}

/// Checks that the object comes back from its listing, and returns the listing.
fn relist(object: &Object) -> String {
    let listing = object.to_listing().unwrap();
    let again =
        Object::from_listing(&listing, None).unwrap_or_else(|e| panic!("{e} in\n{listing}"));
    assert!(again == *object, "{listing}\nbecame\n{}", again.to_listing().unwrap());
    listing
}
