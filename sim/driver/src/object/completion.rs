//! Adds to an object what only its source says.

use std::collections::BTreeSet;

use wavesim_isa::Stage;
use wavesim_isa::abi::Abi;
use wavesim_isa::gcn::object as gcn;
use wavesim_mir::{AddressSpace, CallingConv, CompileStage, Module, Signature, generic};

use super::{Contents, Object};

impl Object {
    /// Gives each kernel of these functions its settings, where PAL's metadata has merged them.
    pub(crate) fn declare<'a>(
        &mut self,
        functions: impl Iterator<Item = (&'a str, &'a Signature)>,
    ) {
        let Contents::Gcn(object) = &mut self.contents else { return };
        let is_compute = |signature: &Signature| {
            matches!(
                signature.convention,
                CallingConv::Kernel | CallingConv::Shader(Stage::Compute)
            )
        };
        let merged: Vec<_> = functions.filter(|(_, signature)| is_compute(signature)).collect();
        if object.abi != Abi::Pal || merged.len() < 2 {
            return;
        }
        let kernels =
            merged.iter().filter(|(_, signature)| signature.convention == CallingConv::Kernel);
        if merged.iter().all(|(_, signature)| inputs(signature) == inputs(merged[0].1)) {
            let modes = kernels
                .map(|&(name, signature)| (name, wavesim_mir::gcn::requested_mode(signature)));
            object.share_pal_settings(&modes.collect::<Vec<_>>());
        } else {
            let names: BTreeSet<_> = kernels.map(|&(name, _)| name).collect();
            let spoilt = object.functions.iter_mut().filter(|f| names.contains(f.name.as_str()));
            spoilt.for_each(|function| function.entry = None);
        }
    }

    /// Defines the variables that `source` leaves to another file, as its other forms do, and notes
    /// which waits it asks for. `text` is its IR.
    pub(crate) fn complete_from(&mut self, source: &Module, text: &str) {
        let Contents::Gcn(object) = &mut self.contents else { return };
        object.is_from_ir = source
            .functions
            .iter()
            .all(|function| !function.stage.contains(CompileStage::SELECTED));
        let mut insts = source.functions.iter().flat_map(|function| function.insts());
        // A fence of one address space needs no wait, as LLVM takes local memory to keep one order.
        object.lacks_fences =
            !insts.any(|inst| inst.is(generic::Opcode::Fence)) || text.contains("one-as");
        if object.globals.linked_at.or(object.constants.linked_at).is_some() {
            return;
        }
        let undefined = undefined_symbols(object);
        for global in source.globals.iter().filter(|global| undefined.contains(&global.name)) {
            if global.space != AddressSpace::LOCAL {
                // One that is too large stays undefined, and spoils only the code that uses it.
                wavesim_mir::gcn::add_global(object, global).ok();
            }
        }
    }
}

/// What decides the registers that a function starts with.
fn inputs(signature: &Signature) -> (CallingConv, Vec<&String>, bool) {
    let waived = signature.attributes.keys().filter(|name| name.starts_with("amdgpu-no-"));
    let has_arguments =
        !signature.params.is_empty() || signature.attribute("amdgpu-no-implicitarg-ptr").is_none();
    (signature.convention, waived.collect(), has_arguments)
}

fn undefined_symbols(object: &gcn::Object) -> BTreeSet<String> {
    let sections = [&object.constants, &object.globals];
    let in_code = object.functions.iter().flat_map(|function| &function.relocations);
    let relocations = in_code.chain(sections.iter().flat_map(|data| &data.relocations));
    let mut named: BTreeSet<_> = relocations.map(|relocation| relocation.symbol.clone()).collect();
    for variable in sections.iter().flat_map(|data| &data.variables) {
        named.remove(&variable.name);
    }
    named
}
