//! Prints whatever touches the launch: the signature, inputs, memory, kills and exports.
//!
//! A kernel takes the output buffer, the input buffer and the uniforms. A shader's vector registers
//! hold its inputs and then its id; its uniforms follow those on the R600 family, and are in scalar
//! registers on GCN.

use wavesim_isa::Family;

use super::{Printer, Value, compute, emit};
use crate::case::textures::DESCRIPTORS;
use crate::case::{
    ARRAY_WORDS, Array, Condition, INPUT_WORDS, INPUTS, Kind, Operand, POINTER_WORDS,
};

const GLOBAL: &str = "i32 addrspace(1)*";
const TABLE: &str = "[i32 1000003, i32 -7, i32 65536, i32 42]";
/// Without this, a pixel shader's unused arguments would be given no registers.
const KEEP_ALL_INPUTS: &str = r#""InitialPSInputAddr"="65535""#;

/// Something that the entry block computes once, if the case uses it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Operand(Operand),
    /// `%mine`, the address of the work-item's first output slot.
    OwnOutput,
    /// `%private`, an array that is given first values.
    PrivateArray,
}

impl Printer<'_> {
    pub(super) fn signature(&self) -> String {
        let name = self.name;
        let uniforms = |ty: &str| -> String {
            (0..self.case.uniforms.len()).map(|index| format!(", {ty} %u{index}")).collect()
        };
        match (self.case.kind, self.family) {
            (Kind::Kernel, _) => format!(
                "define amdgpu_kernel void @{name}({GLOBAL} noalias %out, {GLOBAL} noalias %in{})",
                uniforms("i32")
            ),
            (Kind::PixelShader, Family::R600) => {
                let [a, b, c] = [0, 1, 2].map(|index| format!("<4 x float> inreg %r{index}"));
                format!("define amdgpu_ps void @{name}({a}, {b}, {c})")
            }
            (Kind::PixelShader, Family::Gcn) => {
                let inputs: String = (0..INPUTS).map(|index| format!("i32 %in{index}, ")).collect();
                let uniforms =
                    uniforms("i32 inreg") + if self.case.samples() { DESCRIPTORS } else { "" };
                format!(
                    "define amdgpu_ps void @{name}({inputs}i32 %id{uniforms}) {KEEP_ALL_INPUTS}"
                )
            }
        }
    }

    pub(super) fn need(&mut self, need: Need) {
        if matches!(need, Need::Operand(Operand::Constant(_) | Operand::Literal(_)))
            || self.needs.contains(&need)
        {
            return;
        }
        self.needs.push(need);
        let block = std::mem::take(&mut self.out);
        match (need, self.case.kind, self.family) {
            (Need::Operand(operand), Kind::Kernel, _) => self.kernel_input(operand),
            (Need::Operand(operand), Kind::PixelShader, Family::R600) => self.r600_input(operand),
            (Need::Operand(_), Kind::PixelShader, Family::Gcn) => {}
            (Need::OwnOutput, ..) => {
                let id = self.operand(Operand::Id);
                emit!(self, "%mine = getelementptr i32, {GLOBAL} %out, i32 {id}");
            }
            (Need::PrivateArray, ..) => {
                emit!(self, "%private = alloca [{ARRAY_WORDS} x i32], align 4, addrspace(5)");
                for index in (0..ARRAY_WORDS).map(Operand::Constant) {
                    self.store_private(index, index);
                }
            }
        }
        self.prologue += &std::mem::replace(&mut self.out, block);
    }

    /// Calls an intrinsic that takes no arguments, by its name in this family.
    fn intrinsic(&mut self, ty: &str, r600: &str, gcn: &str) -> String {
        let function = match self.family {
            Family::R600 => format!("{ty} @llvm.r600.{r600}()"),
            Family::Gcn => format!("{ty} @llvm.amdgcn.{gcn}()"),
        };
        self.declare(format!("declare {function}"));
        format!("call {function}")
    }

    fn local_id(&mut self) -> String {
        self.intrinsic("i32", "read.tidig.x", "workitem.id.x")
    }

    fn kernel_input(&mut self, operand: Operand) {
        match operand {
            Operand::Id if self.case.groups == 1 => {
                let call = self.local_id();
                emit!(self, "%id = {call}");
            }
            Operand::Id => {
                let (local, group) =
                    (self.local_id(), self.intrinsic("i32", "read.tgid.x", "workgroup.id.x"));
                let (local, group) = (compute!(self, "{local}"), compute!(self, "{group}"));
                let first = compute!(self, "mul i32 {group}, {}", self.case.group_size);
                emit!(self, "%id = add i32 {first}, {local}");
            }
            Operand::Input(index) => {
                let id = self.operand(Operand::Id);
                let first = compute!(self, "getelementptr i32, {GLOBAL} %in, i32 {id}");
                let address = self.advance(first, index * (INPUT_WORDS / INPUTS));
                emit!(self, "%in{index} = load i32, {GLOBAL} {address}");
            }
            Operand::Region(region) => self.region(region),
            Operand::Constant(_)
            | Operand::Literal(_)
            | Operand::Uniform(_)
            | Operand::Variable(_) => {}
        }
    }

    fn r600_input(&mut self, operand: Operand) {
        let (name, position) = match operand {
            Operand::Input(index) => (format!("%in{index}"), index),
            Operand::Id => ("%id".to_owned(), INPUTS),
            Operand::Uniform(index) => (format!("%u{index}"), INPUTS + 1 + index),
            _ => return,
        };
        let (register, channel) = (position / 4, position % 4);
        let bits = compute!(self, "extractelement <4 x float> %r{register}, i32 {channel}");
        emit!(self, "{name} = bitcast float {bits} to i32");
    }

    /// The global address `words` after `base`.
    fn advance(&mut self, base: impl std::fmt::Display, words: u32) -> String {
        match words {
            0 => base.to_string(),
            _ => compute!(self, "getelementptr i32, {GLOBAL} {base}, i32 {words}").to_string(),
        }
    }

    fn output_slot(&mut self, slot: u32) -> String {
        self.need(Need::OwnOutput);
        self.advance("%mine", slot * self.case.grid())
    }

    pub(super) fn output(&mut self, slot: u32, value: Operand) {
        let (address, value) = (self.output_slot(slot), self.operand(value));
        emit!(self, "store i32 {value}, {GLOBAL} {address}");
    }

    pub(super) fn output_byte(&mut self, slot: u32, byte: Operand, value: Operand) {
        let (word, byte, value) =
            (self.output_slot(slot), self.masked(byte, 3), self.operand(value));
        let bytes = compute!(self, "bitcast {GLOBAL} {word} to i8 addrspace(1)*");
        let address = compute!(self, "getelementptr i8, i8 addrspace(1)* {bytes}, i32 {byte}");
        let value = compute!(self, "trunc i32 {value} to i8");
        emit!(self, "store i8 {value}, i8 addrspace(1)* {address}");
    }

    pub(super) fn atomic_add(&mut self, value: Operand) {
        let counter = self.advance("%out", self.case.counter_word());
        let value = self.operand(value);
        compute!(self, "atomicrmw add {GLOBAL} {counter}, i32 {value} monotonic");
    }

    /// The address, with its type, of an element of `@name` or `%name`.
    fn element(&mut self, name: &str, words: u32, space: u32, index: Value) -> String {
        let array = format!("[{words} x i32]");
        let address = compute!(
            self,
            "getelementptr {array}, {array} addrspace({space})* {name}, i32 0, i32 {index}"
        );
        format!("i32 addrspace({space})* {address}")
    }

    /// `pointer`, as the result of a load.
    fn through_memory(&mut self, pointer: Value) -> Value {
        let (links, id) = (self.advance("%out", self.case.link_word()), self.operand(Operand::Id));
        let offset = compute!(self, "mul i32 {id}, {POINTER_WORDS}");
        let own = compute!(self, "getelementptr i32, {GLOBAL} {links}, i32 {offset}");
        let link = compute!(self, "bitcast {GLOBAL} {own} to {GLOBAL} addrspace(1)*");
        emit!(self, "store volatile {GLOBAL} {pointer}, {GLOBAL} addrspace(1)* {link}");
        compute!(self, "load volatile {GLOBAL}, {GLOBAL} addrspace(1)* {link}")
    }

    fn array_element(&mut self, array: Array, index: Operand) -> String {
        let words =
            if matches!(array, Array::Input | Array::Linked) { INPUT_WORDS } else { ARRAY_WORDS };
        let index = self.masked(index, words - 1);
        match array {
            Array::Input | Array::Linked => {
                let at = compute!(self, "getelementptr i32, {GLOBAL} %in, i32 {index}");
                let at = if array == Array::Linked { self.through_memory(at) } else { at };
                format!("{GLOBAL} {at}")
            }
            Array::Private => {
                self.need(Need::PrivateArray);
                self.element("%private", words, 5, index)
            }
            Array::Table => {
                let table = format!("@{}.table", self.name);
                self.declare(format!(
                    "{table} = internal addrspace(4) constant [{words} x i32] {TABLE}"
                ));
                self.element(&table, words, 4, index)
            }
        }
    }

    pub(super) fn load(&mut self, array: Array, index: Operand, result: Value) {
        let address = self.array_element(array, index);
        emit!(self, "{result} = load i32, {address}");
    }

    pub(super) fn store_private(&mut self, index: Operand, value: Operand) {
        let (address, value) = (self.array_element(Array::Private, index), self.operand(value));
        emit!(self, "store i32 {value}, {address}");
    }

    pub(super) fn exchange(&mut self, value: Operand, distance: u32, result: Value) {
        let (size, shared) = (self.case.group_size, format!("@{}.shared", self.name));
        self.declare(format!(
            "{shared} = internal addrspace(3) global [{size} x i32] undef, align 4"
        ));
        let (value, local) = (self.operand(value), self.local_id());
        let local = compute!(self, "{local}");
        let own = self.element(&shared, size, 3, local);
        emit!(self, "store i32 {value}, {own}");
        self.barrier();
        let ahead = compute!(self, "add i32 {local}, {distance}");
        let neighbour = compute!(self, "urem i32 {ahead}, {size}");
        let other = self.element(&shared, size, 3, neighbour);
        emit!(self, "{result} = load i32, {other}");
        self.barrier();
    }

    /// On GCN a barrier only waits for the other wavefronts; the fences order the memory.
    fn barrier(&mut self) {
        let call = self.intrinsic("void", "group.barrier", "s.barrier");
        if self.family == Family::Gcn {
            emit!(self, "fence syncscope(\"workgroup\") release");
        }
        emit!(self, "{call}");
        if self.family == Family::Gcn {
            emit!(self, "fence syncscope(\"workgroup\") acquire");
        }
    }

    pub(super) fn kill_unless(&mut self, condition: Condition) {
        let survives = self.condition(condition);
        match self.family {
            Family::R600 => {
                self.declare("declare void @llvm.r600.kill(float)".to_owned());
                let sign = compute!(self, "select i1 {survives}, float 1.0, float -1.0");
                emit!(self, "call void @llvm.r600.kill(float {sign})");
            }
            Family::Gcn => {
                self.declare("declare void @llvm.amdgcn.kill(i1)".to_owned());
                emit!(self, "call void @llvm.amdgcn.kill(i1 {survives})");
            }
        }
    }

    pub(super) fn export(&mut self, values: [Operand; 4]) {
        let [x, y, z, w] = values.map(|value| self.operand(value));
        if self.family == Family::Gcn {
            let function = "void @llvm.amdgcn.exp.i32";
            self.declare(format!("declare {function}(i32, i32, i32, i32, i32, i32, i1, i1)"));
            let channels = format!("i32 {x}, i32 {y}, i32 {z}, i32 {w}");
            return emit!(self, "call {function}(i32 0, i32 15, {channels}, i1 true, i1 true)");
        }
        let mut vector = "zeroinitializer".to_owned();
        for (channel, value) in [x, y, z, w].into_iter().enumerate() {
            if values[channel] != Operand::Constant(0) {
                let inserted =
                    compute!(self, "insertelement <4 x i32> {vector}, i32 {value}, i32 {channel}");
                vector = inserted.to_string();
            }
        }
        let colour = compute!(self, "bitcast <4 x i32> {vector} to <4 x float>");
        let function = "void @llvm.r600.store.swizzle";
        self.declare(format!("declare {function}(<4 x float>, i32, i32)"));
        emit!(self, "call {function}(<4 x float> {colour}, i32 0, i32 0)");
    }
}
