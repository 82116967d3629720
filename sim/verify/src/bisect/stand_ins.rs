//! Bodies for the functions that IR only declares, so that their callers can be run.
//!
//! A stand-in stores a number of its own and each of its arguments, and returns what it finds in
//! memory. Its accesses are volatile, so every call shows. It is `weak`: a compiler may assume no
//! more of it than of the declaration, and so compiles the caller as before.

use std::fmt::Write;

/// Where the first stand-in keeps its values, far from all that chosen pointers lead to.
const FIRST_ADDRESS: u64 = 0x6000 << 32;
/// The room for each stand-in, and within that for each value.
const ROOM: u64 = 1 << 24;
const SLOT: u64 = 1 << 12;

/// A callee may leave anything in M0, where this value makes every local address out of range.
const CLOBBER: &str = r#"call void asm sideeffect "s_mov_b32 m0, 0", "~{m0}"()"#;

/// Words by which a declaration or a call promises what a stand-in would not keep.
const PROMISES: [&str; 7] =
    ["memory(", "readnone", "readonly", "writeonly", "memonly", "noreturn", "speculatable"];
/// The starts of names whose meaning a compiler knows.
const RESERVED: [&str; 3] = ["llvm.", "mem", "str"];

/// A module in which declarations have become definitions.
pub(super) struct StandIns {
    /// Each line is where it was.
    pub text: String,
    pub names: Vec<String>,
}

struct Declaration<'a> {
    /// The convention, the result's attributes and its type.
    head: Vec<&'a str>,
    name: &'a str,
    /// Each with its type first.
    parameters: Vec<Vec<&'a str>>,
    attributes: &'a str,
}

impl StandIns {
    pub fn of(module: &str) -> Self {
        let mut stand_ins = Self { text: String::new(), names: Vec::new() };
        for line in module.lines() {
            match Declaration::read(line).filter(|declared| declared.is_opaque_in(module)) {
                Some(declared) => {
                    stand_ins.text += &declared.definition(stand_ins.names.len() as u64);
                    stand_ins.names.push(declared.name.into());
                }
                None => stand_ins.text += line,
            }
            stand_ins.text += "\n";
        }
        stand_ins
    }
}

/// `text`, cut at each `separator` that no bracket encloses. It ends at an unmatched bracket, and
/// what follows that is returned too.
fn split_outside_brackets(text: &str, separator: char) -> (Vec<&str>, &str) {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    let mut end = text.len();
    for (at, character) in text.char_indices() {
        match character {
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' if depth > 0 => depth -= 1,
            ')' => {
                end = at;
                break;
            }
            _ if character == separator && depth == 0 => {
                pieces.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(&text[start..end]);
    pieces.retain(|piece| !piece.trim().is_empty());
    (pieces, text.get(end + 1..).unwrap_or_default())
}

fn words(text: &str) -> Vec<&str> {
    split_outside_brackets(text, ' ').0
}

fn is_address_space(word: &&str) -> bool {
    word.starts_with("addrspace(")
}

impl<'a> Declaration<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let code = line.split(';').next()?;
        let (head, rest) = code.strip_prefix("declare ")?.split_once('@')?;
        let (name, rest) = rest.split_once('(')?;
        let (parameters, attributes) = split_outside_brackets(rest, ',');
        let mut head = words(head);
        head.retain(|word| !word.starts_with("extern"));
        let parameters = parameters.into_iter().map(words).collect();
        let is_plain = !code.contains(['!', '*']) && !code.contains("...") && !head.is_empty();
        is_plain.then_some(Self { head, name, parameters, attributes })
    }

    /// Whether a compiler knows nothing of what a call does.
    fn is_opaque_in(&self, module: &str) -> bool {
        let callee = format!("@{}(", self.name);
        let tails = module.lines().filter_map(|line| Some(line.split_once(&callee)?.1));
        let mut attributes = tails.map(|tail| split_outside_brackets(tail, ',').1);
        let promises = |text: &str| PROMISES.iter().any(|word| text.contains(word));
        let group_promises = |group: &str| {
            let start = format!("attributes {group} ");
            module.lines().any(|line| line.starts_with(&start) && promises(line))
        };
        let is_entry = |word: &&str| word.starts_with("amdgpu_") && *word != "amdgpu_gfx";
        !RESERVED.iter().any(|start| self.name.starts_with(start))
            && !self.head.iter().any(is_entry)
            && !attributes.any(|text| {
                let mut groups = text.split([' ', ',']).filter(|word| word.starts_with('#'));
                promises(text) || groups.any(group_promises)
            })
    }

    fn definition(&self, number: u64) -> String {
        let place = |slot: usize| {
            let address = FIRST_ADDRESS + number * ROOM + slot as u64 * SLOT;
            format!("ptr addrspace(1) inttoptr (i64 {address} to ptr addrspace(1))")
        };
        let (mut list, mut body) =
            (Vec::new(), format!("{CLOBBER} store volatile i32 1, {}", place(0)));
        for (index, parameter) in self.parameters.iter().enumerate() {
            let (ty, attributes) =
                parameter.split_at(1 + usize::from(parameter.get(1).is_some_and(is_address_space)));
            let attributes = attributes.iter().filter(|word| !word.starts_with('%'));
            let (ty, attributes) = (ty.join(" "), Vec::from_iter(attributes.copied()).join(" "));
            list.push(format!("{ty} {attributes} %a{index}"));
            _ = write!(body, " store volatile {ty} %a{index}, {}", place(index + 2));
        }
        let length = 1 + usize::from(self.head.last().is_some_and(is_address_space));
        _ = match self.head[self.head.len().saturating_sub(length)..].join(" ").as_str() {
            "void" => write!(body, " ret void"),
            ty => write!(body, " %r = load volatile {ty}, {} ret {ty} %r", place(1)),
        };
        let Self { head, name, attributes, .. } = self;
        format!(
            "define weak {} @{name}({}){attributes} {{ {body} }}",
            head.join(" "),
            list.join(", ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_functions_of_which_nothing_is_known_get_a_body() {
        let module = "declare hidden signext i8 @f({ i8, i32 } %s, ptr addrspace(5) byval(i32)) #0\n\
                      declare i32 @pure(i32) #1\ndeclare i32 @called.pure()\n\
                      declare void @many(i32, ...)\ndeclare void @llvm.trap()\n\
                      define void @g() {\n  call i32 @called.pure() readnone\n  ret void\n}\n\
                      attributes #0 = { nounwind }\nattributes #1 = { memory(none) }\n";
        let stand_ins = StandIns::of(module);
        assert_eq!(stand_ins.names, ["f"]);
        assert_eq!(stand_ins.text.lines().count(), module.lines().count());
        let read = wavesim_mir::ir::import(&stand_ins.text, &Default::default()).unwrap();
        assert_eq!(read.function("f").unwrap().signature.params.len(), 2);
    }
}
