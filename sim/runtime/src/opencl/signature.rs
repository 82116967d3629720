//! What OpenCL C says of a kernel beyond its parameters' sizes, from the metadata in clang's IR.

use rustc_hash::FxHashMap;

/// A kernel as it was declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declaration {
    pub name: String,
    /// Empty for a kernel of an object file.
    pub arguments: Vec<ArgumentDeclaration>,
    /// For each, `read_only`, `write_only` or `none`.
    pub accesses: Vec<String>,
    pub required_group: Option<[usize; 3]>,
    /// As `CL_KERNEL_ATTRIBUTES` gives them.
    pub attributes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentDeclaration {
    pub type_name: String,
    /// Such as `restrict const`.
    pub qualifiers: String,
}

/// The symbol that a `define` or `declare` line names.
fn symbol(line: &str) -> Option<&str> {
    Some(line.split_once('@')?.1.split_once('(')?.0.trim_matches('"'))
}

/// The kernels of `ir`, in order.
pub fn kernels(ir: &str) -> Vec<Declaration> {
    let nodes: FxHashMap<_, _> =
        ir.lines().filter_map(|line| line.strip_suffix('}')?.split_once(" = !{")).collect();
    let heads =
        ir.lines().filter(|line| line.starts_with("define") && line.contains(" amdgpu_kernel "));
    heads.filter_map(|head| kernel(head, &nodes)).collect()
}

fn kernel(head: &str, nodes: &FxHashMap<&str, &str>) -> Option<Declaration> {
    let node = |name: &str| {
        let number = head.split(' ').skip_while(|word| word.strip_prefix('!') != Some(name)).nth(1);
        nodes.get(number?).copied()
    };
    let strings =
        |name| node(name).unwrap_or_default().split('"').skip(1).step_by(2).map(Into::into);
    let sizes = |name| {
        let sizes = node(name)?.split(", ").map(|size| size.strip_prefix("i32 ")?.parse().ok());
        <[usize; 3]>::try_from(sizes.collect::<Option<Vec<_>>>()?).ok()
    };
    let mut attributes = Vec::new();
    for name in ["reqd_work_group_size", "work_group_size_hint"] {
        attributes.extend(sizes(name).map(|[x, y, z]| format!("{name}({x},{y},{z})")));
    }
    let hinted = node("vec_type_hint").and_then(hinted_type);
    attributes.extend(hinted.map(|name| format!("vec_type_hint({name})")));
    let arguments = strings("kernel_arg_type").zip(strings("kernel_arg_type_qual"));
    Some(Declaration {
        name: symbol(head)?.into(),
        arguments: arguments
            .map(|(type_name, qualifiers)| ArgumentDeclaration { type_name, qualifiers })
            .collect(),
        accesses: strings("kernel_arg_access_qual").collect(),
        required_group: sizes("reqd_work_group_size"),
        attributes,
    })
}

/// OpenCL's name for the type in a node like `<4 x i32> undef, i32 1`, which ends in its sign.
fn hinted_type(node: &str) -> Option<String> {
    let (length, rest) = match node.strip_prefix('<') {
        Some(vector) => vector.split_once(" x ")?,
        None => ("", node),
    };
    let integer = match rest.split([' ', '>']).next()? {
        "i8" => "char",
        "i16" => "short",
        "i32" => "int",
        "i64" => "long",
        float => return Some(format!("{float}{length}")),
    };
    Some(format!("{}{integer}{length}", if node.ends_with('0') { "u" } else { "" }))
}

/// The functions that `ir` calls and does not define, other than LLVM's and OpenCL's own.
pub fn undefined(ir: &str) -> Vec<&str> {
    let declared = ir.lines().filter(|line| line.starts_with("declare")).filter_map(symbol);
    declared.filter(|name| !["llvm.", "_Z", "__"].iter().any(|own| name.starts_with(own))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_is_read_from_metadata() {
        let ir = r#"
define amdgpu_kernel void @k(ptr addrspace(1) %0) #0 !kernel_arg_type !1 !kernel_arg_type_qual !2 !vec_type_hint !3 !reqd_work_group_size !4 {
declare i32 @helper(i32)
declare i32 @llvm.amdgcn.workitem.id.x()
!1 = !{!"struct s*"}
!2 = !{!"restrict const"}
!3 = !{<4 x i16> undef, i32 0}
!4 = !{i32 8, i32 2, i32 1}"#;
        let argument = ArgumentDeclaration {
            type_name: "struct s*".into(),
            qualifiers: "restrict const".into(),
        };
        let expected = Declaration {
            name: "k".into(),
            arguments: vec![argument],
            accesses: Vec::new(),
            required_group: Some([8, 2, 1]),
            attributes: vec!["reqd_work_group_size(8,2,1)".into(), "vec_type_hint(ushort4)".into()],
        };
        assert_eq!(kernels(ir), [expected]);
        assert_eq!(undefined(ir), ["helper"]);
    }
}
