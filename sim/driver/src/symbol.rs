//! The names of C++ kernels, as their authors wrote them.

use cpp_demangle::{DemangleOptions, Symbol};

/// Longer symbols are left as they are, since the name can be exponentially longer still.
const LONGEST_SYMBOL: usize = 4096;

/// The name in `symbol`, with its scopes and template arguments. One that is not mangled stays.
pub fn demangled(symbol: &str) -> String {
    let mut name = Bounded(String::new());
    let options = DemangleOptions::new().no_params().no_return_type();
    let is_mangled = symbol.starts_with("_Z") && symbol.len() <= LONGEST_SYMBOL;
    if is_mangled
        && let Ok(parsed) = Symbol::new(symbol)
        && parsed.structured_demangle(&mut name, &options).is_ok()
    {
        return name.0;
    }
    symbol.into()
}

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_SYMBOL { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// The same without scopes and template arguments.
pub fn plain_name(symbol: &str) -> String {
    let name = demangled(symbol);
    let scoped = name.split('<').next().unwrap_or_default();
    scoped.rsplit("::").next().unwrap_or_default().into()
}

/// Whether a user who says `name` may mean `symbol`.
pub fn goes_by(symbol: &str, name: &str) -> bool {
    symbol == name || demangled(symbol) == name || plain_name(symbol) == name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_goes_by_its_symbol_its_full_name_and_its_last() {
        let symbol = "_ZN4blas5scaleIfLi4EEEvPT_6Layout";
        for name in [symbol, "blas::scale<float, 4>", "scale"] {
            assert!(goes_by(symbol, name), "{name} is not {}", demangled(symbol));
        }
        assert!(!goes_by(symbol, "Layout") && !goes_by(symbol, "blas"));
        assert_eq!(["f", "_Z"].map(demangled), ["f", "_Z"]);
    }
}
