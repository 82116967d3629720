//! The names of intrinsics.

/// An intrinsic's name without `llvm.` and without the types that it is overloaded for.
pub fn intrinsic_stem(name: &str) -> Option<&str> {
    let mut stem = name.strip_prefix("llvm.")?;
    // In `amdgcn.mul.i24`, `amdgcn.cvt.f32.bf8` and `amdgcn.interp.p1` the last word is part of the
    // name.
    let own_words: &[&str] = match stem {
        _ if stem.starts_with("amdgcn.interp.") => &["p1", "p2", "p10"],
        _ if stem.starts_with("amdgcn.") => &["i24", "bf8"],
        _ => &[],
    };
    let is_type = |part: &str| {
        let mut characters = part.trim_start_matches('b').chars();
        let is_simple = characters.next().is_some_and(|c| "ifpv".contains(c))
            && characters.next().is_some_and(|c| c.is_ascii_digit());
        (is_simple && !own_words.contains(&part)) || part.starts_with("sl_")
    };
    while let Some((rest, _)) = stem.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        stem = rest;
    }
    Some(stem)
}
