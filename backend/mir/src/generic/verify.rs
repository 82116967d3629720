//! Checks the operands of generic instructions and the SSA form of generic functions, so that
//! no pass has to.

use super::Opcode;
use crate::CompileError;
use crate::{self as mir, Function, Inst, Line, MemFlags, MemOperand, Operand, Ty};

/// The most bits in a value.
const MAX_BITS: u32 = 1 << 15;

/// The operands of an operation: a letter for each result, `=`, and a letter for each input.
///
/// | Letter | Operand |
/// |---|---|
/// | `T` | a register; all `T` have one type |
/// | `F` | as `T`, with elements of 16, 32 or 64 bits |
/// | `n` | a register with as many elements as `T`; as an input it may be a scalar |
/// | `f`, `b` | as `n`, with elements of a float's size, or of one bit |
/// | `r` | any register |
/// | `a`, `w`, `c` | a scalar of at most 64 bits, an s32, an s1 |
/// | `p` | a scalar of 64 bits, or the number 0 |
/// | `#` | a number that is not negative |
/// | `k`, `s`, `?` | a constant, a string, anything |
/// | `@`, `%`, `>` | a global, a stack object, a block |
/// | `<`, `~`, `m`, `i` | an integer predicate, a float predicate, a shuffle mask, an intrinsic |
/// | `*` | any number of the letter before, in place of that letter |
fn shape(opcode: Opcode) -> &'static str {
    use Opcode::*;
    match opcode {
        Constant | FConstant => "r=k",
        ImplicitDef | Poison => "r=",
        Hint => "T=T#*",
        AssertSExt | AssertAlign | AssertNotFpClass => "T=T#",
        AssertRange => "T=Tk*",
        GlobalValue => "a=@",
        FrameIndex => "a=%",
        Select => "T=bTT",
        Freeze | Abs | BSwap | BitReverse => "T=T",
        Add | Sub | And | Or | Xor | UMulH | SMulH | UDiv | SDiv | URem | SRem | SMin | SMax
        | UMin | UMax | UAddSat | SAddSat | USubSat | SSubSat => "T=TT",
        Mul | Shl | LShr | AShr | ShlMod | LShrMod | AShrMod | RotL | RotR | PtrAdd | PtrMask => {
            "T=Tn"
        }
        UDivRem | SDivRem => "TT=TT",
        FShl | FShr => "T=TTn",
        UAddO | SAddO | USubO | SSubO | UMulO | SMulO => "Tb=TT",
        UAddE | USubE => "Tb=TTb",
        CtPop | Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef | Trunc | ZExt | SExt | AnyExt
        | PtrToInt | IntToPtr | AddrSpaceCast => "n=T",
        UBfx | SBfx => "T=Tnn",
        ICmp => "b=<TT",
        SCmp | UCmp => "n=TT",
        SExtInReg => "T=T#",
        BitSelect => "T=TTT",
        Bitcast => "r=r",
        MergeValues | BuildVector | BuildVectorTrunc | ConcatVectors => "r=TT*",
        UnmergeValues => "TT*=r",
        Extract => "r=r#",
        Insert => "T=Tr#",
        ExtractVectorElt => "r=ra",
        InsertVectorElt => "T=Tra",
        ShuffleVector => "r=TTm",
        FNeg | FAbs | FCanonicalize | FFloor | FCeil | FTrunc | FRint | FRound | FSqrt | FSin
        | FCos | FExp2 | FExp | FExp10 | FLog2 | FLog | FLog10 | Rcp | Rsq | Fract | SinTurns
        | CosTurns => "F=F",
        FAdd | FSub | FMul | FDiv | FRem | FMinNum | FMaxNum | FMinimum | FMaximum | FPow => "F=FF",
        Fma | FMad => "F=FFF",
        FCopySign => "F=Ff",
        FLdexp => "F=Fn",
        FFrexp => "Fn=F",
        FCmp => "b=~FF",
        IsFpClass => "b=F#",
        FpExt | FpTrunc => "f=F",
        FpToSi | FpToUi | FpToSiSat | FpToUiSat => "n=F",
        SiToFp | UiToFp => "f=T",
        Load | ZExtLoad | SExtLoad => "r=a",
        Store => "=ra",
        MemCpy | MemMove | MemSet => "=aaa#*",
        AtomicXchg | AtomicAdd | AtomicSub | AtomicAnd | AtomicNand | AtomicOr | AtomicXor
        | AtomicMax | AtomicMin | AtomicUMax | AtomicUMin | AtomicIncWrap | AtomicDecWrap
        | AtomicUSubSat | AtomicUSubCond => "T=aT",
        AtomicFMaximum | AtomicFMinimum | AtomicFAdd | AtomicFSub | AtomicFMax | AtomicFMin => {
            "F=aF"
        }
        AtomicCmpXchg => "T=aTT",
        AtomicCmpXchgWithSuccess => "Tc=aTT",
        Fence | Trap => "=#*",
        Br => "=>",
        BrCond => "=c>",
        Intrinsic
        | IntrinsicWithSideEffects
        | IntrinsicConvergent
        | IntrinsicConvergentWithSideEffects => "r*=i?*",
        SiCall => "?*=?*",
        Call => "r*=?r*",
        Assembly => "r*=ssr*",
        Argument => "r=###",
        LocalId | GroupId | GroupSize | GridSize | GroupCount | GlobalOffset | UniformInput => {
            "w=#"
        }
        Input => "r=#",
        WorkDim => "w=",
        Barrier | Unreachable => "=",
        Return => "=#r*",
        Kill | Assume => "=c",
        Export => "=##wwww",
        Image => "w*=####w*",
        Texture => "wwww=##########wwww",
        Parameter => "w=###w",
        WholeQuads => "c=",
        ReadFirstLane | FindHighBit | FindLowBit | HalfToFloat | FloatToHalf => "w=w",
        ReadLane | MbcntLo | MbcntHi | Mul24 => "w=ww",
        Ballot => "a=c",
        LoadWords => "ww*=pw#",
        StoreWords => "=pw#ww*",
    }
}

impl Opcode {
    /// Whether it takes some operand for a float.
    pub fn reads_floats(self) -> bool {
        shape(self).split_once('=').is_some_and(|(_, inputs)| inputs.contains(['F', 'f']))
    }
}

/// Checks an instruction's operands against its opcode. It accepts any that is not generic.
///
/// LLVM's passes allow more types than ours do, such as a condition of 32 bits. So in MIR that no
/// pass of ours has seen, only the kinds of the operands are checked, and import checks the rest.
pub fn verify(function: &Function, inst: &Inst) -> Result<(), CompileError> {
    let mir::Opcode::Generic(opcode) = inst.opcode else { return Ok(()) };
    let invalid =
        |what: &str| CompileError::invalid(inst.line, format!("{} {what}", opcode.name()));
    let shape = shape(opcode);
    let equals = shape.bytes().take_while(|&letter| letter != b'=').count();
    let sides = [
        (&shape[..equals], inst.results(), "result"),
        (&shape[equals + 1..], inst.inputs(), "input"),
    ];
    let type_of = |operand: &Operand| operand.vreg().map(|value| function.ty(value));
    let mut principal = None;
    for &(letters, operands, noun) in &sides {
        if !allows(letters, operands.len()) {
            let wanted = count(letters, noun);
            return Err(invalid(&format!("takes {wanted}, but has {}", operands.len())));
        }
        let is_principal = |&index: &usize| matches!(letter_at(letters, index), b'T' | b'F');
        principal =
            principal.or_else(|| (0..operands.len()).find(is_principal).map(|at| &operands[at]));
    }
    let principal = principal.and_then(type_of);

    let is_foreign = function.progress.is_none()
        && inst
            .operands
            .iter()
            .filter_map(Operand::vreg)
            .any(|value| function[value].class_name.is_some())
        && !opcode.name().starts_with("G_GPU_");
    for &(letters, operands, noun) in &sides {
        for (index, operand) in operands.iter().enumerate() {
            let letter = letter_at(letters, index);
            let is_some_register =
                is_foreign && b"TFnfbrawc".contains(&letter) && operand.vreg().is_some();
            if !is_some_register && !fits(letter, operand, type_of(operand), principal) {
                let (wanted, found) = (wanted(letter, principal), found(function, operand));
                let place = index + 1;
                return Err(invalid(&format!("needs {wanted} as {noun} {place}, but has {found}")));
            }
        }
    }

    if !is_foreign {
        check_sizes(function, opcode, inst).map_err(|problem| invalid(&problem))?;
    }
    if !memory_agrees(function, opcode, inst, is_foreign) {
        return Err(invalid(
            "needs a memory operand that matches it, such as `:: (load (s32), addrspace 1)` or \
             `:: (store (s32), addrspace 1)`",
        ));
    }
    Ok(())
}

/// How many operands `letters` allow, in words.
fn count(letters: &str, noun: &str) -> String {
    let is_open = letters.ends_with('*');
    let least = letters.len() - if is_open { 2 } else { 0 };
    format!(
        "{}{least} {noun}{}",
        if is_open { "at least " } else { "" },
        if least == 1 { "" } else { "s" }
    )
}

/// What a letter stands for, in words.
fn wanted(letter: u8, principal: Option<Ty>) -> String {
    let is_float = |ty: Ty| matches!(ty.element_bits(), 16 | 32 | 64);
    let words = match (letter, principal) {
        (_, Some(ty)) if ty.bits() > MAX_BITS => return format!("at most {MAX_BITS} bits"),
        (b'T', Some(ty)) => return format!("a register of type {ty}"),
        (b'F', Some(ty)) if is_float(ty) => return format!("a register of type {ty}"),
        (b'n', Some(ty)) if ty.is_vector() => {
            return format!("a register of {} elements", ty.elements());
        }
        (b'b', Some(ty)) if ty.is_vector() => {
            return format!("a register of type {}", Ty::S1.vector(ty.elements()));
        }
        (b'F' | b'f', _) => "a register of floats, which have 16, 32 or 64 bits,",
        (b'n', _) => "a scalar register",
        (b'b' | b'c', _) => "a register of type s1",
        (b'a', _) => "a scalar register of at most 64 bits",
        (b'w', _) => "a register of type s32",
        (b'p', _) => "a register of 64 bits, or 0,",
        (b'#', _) => "a plain number that is not negative",
        (b'k', _) => "a constant with its type, such as `i32 4`,",
        (b'@', _) => "a variable, such as `@table`,",
        (b'%', _) => "a stack object, such as `%stack.0`,",
        (b'>', _) => "a block, such as `%bb.1`,",
        (b'<', _) => "a predicate, such as `intpred(slt)`,",
        (b'~', _) => "a predicate, such as `floatpred(olt)`,",
        (b'm', _) => "a `shufflemask(...)`",
        (b'i', _) => "an `intrinsic(@name)`",
        (b's', _) => "a string",
        _ => "a register",
    };
    words.to_owned()
}

fn found(function: &Function, operand: &Operand) -> String {
    match *operand {
        _ if let Some(value) = operand.vreg() => {
            format!("{}, of type {}", function.show(value), function.ty(value))
        }
        Operand::Imm(number) | Operand::Int { value: number, .. } => format!("the number {number}"),
        _ => format!("`{}`", function.show(operand)),
    }
}

/// Whether `letters` allow this many operands.
fn allows(letters: &str, count: usize) -> bool {
    match letters.as_bytes() {
        [fixed @ .., _, b'*'] => count >= fixed.len(),
        fixed => count == fixed.len(),
    }
}

/// The letter for an operand that `letters` allow.
fn letter_at(letters: &str, index: usize) -> u8 {
    match letters.as_bytes() {
        [fixed @ .., repeated, b'*'] => *fixed.get(index).unwrap_or(repeated),
        fixed => fixed[index],
    }
}

fn fits(letter: u8, operand: &Operand, ty: Option<Ty>, principal: Option<Ty>) -> bool {
    let Some(ty) = ty else {
        return match (letter, operand) {
            (b'#', &Operand::Imm(number)) => u32::try_from(number).is_ok(),
            (b'k', Operand::Int { .. } | Operand::Float { .. })
            | (b'p', Operand::Imm(0))
            | (b'@', Operand::Global { .. })
            | (b'%', Operand::Frame(_))
            | (b'>', Operand::Block(_))
            | (b'<', Operand::IntPredicate(_))
            | (b'~', Operand::FloatPredicate(_))
            | (b'm', Operand::ShuffleMask(_))
            | (b'i', Operand::Intrinsic(_))
            | (b's', Operand::Other(_))
            | (b'?', _) => true,
            _ => false,
        };
    };
    let is_float = matches!(ty.element_bits(), 16 | 32 | 64);
    let is_input = operand.reg().is_some_and(|reg| !reg.is_def());
    let alongside =
        principal.is_some_and(|p| p.elements() == ty.elements()) || (is_input && !ty.is_vector());
    (1..=MAX_BITS).contains(&ty.bits())
        && match letter {
            b'T' => Some(ty) == principal,
            b'F' => Some(ty) == principal && is_float,
            b'n' => alongside,
            b'f' => alongside && is_float,
            b'b' => alongside && ty.element_bits() == 1,
            b'a' => !ty.is_vector() && (ty.bits() <= 64 || ty.address_space().is_some()),
            b'p' => !ty.is_vector() && ty.bits() == 64,
            b'w' => ty == Ty::S32,
            b'c' => ty == Ty::S1,
            b'r' | b'?' => true,
            _ => false,
        }
}

/// Checks what the letters cannot say. The error goes on from the opcode's name.
fn check_sizes(function: &Function, opcode: Opcode, inst: &Inst) -> Result<(), String> {
    use Opcode::*;
    let ty = |index: usize| inst.operands[index].vreg().map_or(Ty::S1, |value| function.ty(value));
    let total = |operands: &[Operand]| {
        operands
            .iter()
            .filter_map(Operand::vreg)
            .map(|value| u64::from(function.ty(value).bits()))
            .sum::<u64>()
    };
    let number = |index: usize| inst.operands[index].imm().unwrap_or(0) as u64;
    let bits = |index: usize| u64::from(ty(index).bits());
    let sources = inst.inputs().len();
    let elements = || usize::from(ty(0).elements());
    Err(match opcode {
        Constant | FConstant if ty(0).is_vector() => {
            format!("makes a scalar, not {}; use G_BUILD_VECTOR", ty(0))
        }
        Trunc | FpTrunc if bits(0) >= bits(1) => {
            format!("needs a result narrower than {}, but has {}", ty(1), ty(0))
        }
        ZExt | SExt | AnyExt | FpExt if bits(0) <= bits(1) => {
            format!("needs a result wider than {}, but has {}", ty(1), ty(0))
        }
        SExtInReg if !(1..=ty(0).element_bits().into()).contains(&number(2)) => {
            format!("extends from 1 to {} bits, not {}", ty(0).element_bits(), number(2))
        }
        Bitcast | MergeValues | UnmergeValues | ConcatVectors
            if total(inst.results()) != total(inst.inputs()) =>
        {
            format!("takes {} bits, but gives {}", total(inst.inputs()), total(inst.results()))
        }
        BuildVector | BuildVectorTrunc if sources != elements() => {
            format!("needs {} inputs for {}, but has {sources}", elements(), ty(0))
        }
        BuildVector if ty(0).element() != ty(1) => {
            format!("needs inputs of type {}, but has {}", ty(0).element(), ty(1))
        }
        BuildVectorTrunc if ty(1).is_vector() || ty(0).element_bits() > ty(1).bits() => {
            format!("needs scalars of at least {} bits, but has {}", ty(0).element_bits(), ty(1))
        }
        Extract if number(2) + bits(0) > bits(1) => {
            format!("finds no {} at bit {} of {}", ty(0), number(2), ty(1))
        }
        Insert if number(3) + bits(2) > bits(1) => {
            format!("has no room for {} at bit {} of {}", ty(2), number(3), ty(1))
        }
        ExtractVectorElt if ty(0) != ty(1).element() => {
            format!("gives an element of {}, not {}", ty(1), ty(0))
        }
        InsertVectorElt if ty(2) != ty(1).element() => {
            format!("needs an element of {}, but has {}", ty(1), ty(2))
        }
        ShuffleVector if ty(0).element() != ty(1).element() => {
            format!("cannot make {} of {}", ty(0), ty(1))
        }
        ShuffleVector if let Operand::ShuffleMask(mask) = inst.operands[3] => {
            let end = 2 * u32::from(ty(1).elements());
            if function.shuffle_mask(mask).count() == elements()
                && function.shuffle_mask(mask).flatten().all(|index| index < end)
            {
                return Ok(());
            }
            format!("needs a mask of {} indices below {end}", elements())
        }
        Image if super::ImageCall::read(inst).is_none() => {
            "has operands that do not suit its operation".into()
        }
        Parameter if number(1) > 31 || number(2) > 3 || number(3) > 2 => {
            "has no such attribute, channel or parameter".into()
        }
        Argument => return check_argument(function, ty(0), [1, 2, 3].map(number)),
        LocalId | GroupId | GroupSize | GridSize | GroupCount | GlobalOffset if number(1) > 2 => {
            format!("needs an axis of 0, 1 or 2, but has {}", number(1))
        }
        Return if number(0) >= sources as u64 => {
            format!("says that {} values are uniform, but returns {}", number(0), sources - 1)
        }
        _ => return Ok(()),
    })
}

fn check_argument(
    function: &Function,
    ty: Ty,
    [index, offset, bytes]: [u64; 3],
) -> Result<(), String> {
    let params = &function.signature.params;
    Err(match params.get(index as usize) {
        None => format!(
            "reads argument {index}, counted from 0, but the IR at the top gives `{}` {}",
            function.name,
            params.len()
        ),
        Some(_) if !(1..=ty.bytes().into()).contains(&bytes) => {
            format!("can read 1 to {} bytes into {ty}, not {bytes}", ty.bytes())
        }
        Some(param) if offset + bytes > param.size.into() => {
            format!(
                "reads {bytes} bytes at offset {offset} of argument {index}, which has {}",
                param.size
            )
        }
        Some(_) => return Ok(()),
    })
}

fn memory_agrees(function: &Function, opcode: Opcode, inst: &Inst, is_foreign: bool) -> bool {
    use Opcode::*;
    let value = || inst.operands[0].vreg().map_or(0, |value| function.ty(value).bytes());
    let words =
        |count: usize, bytes: u32| count <= 4 && bytes.div_ceil(4) as usize == count && bytes != 3;
    let loads = |memory: &MemOperand| memory.flags.contains(MemFlags::LOAD);
    let stores = |memory: &MemOperand| memory.flags.contains(MemFlags::STORE);
    let is_covered = |memory: &MemOperand| is_foreign || (1..=value()).contains(&memory.bytes());
    match (opcode, &inst.memory[..]) {
        (Load | ZExtLoad | SExtLoad, [memory]) => loads(memory) && is_covered(memory),
        (Store, [memory]) => stores(memory) && is_covered(memory),
        (LoadWords, [memory]) => loads(memory) && words(inst.results().len(), memory.bytes()),
        (StoreWords, [memory]) => stores(memory) && words(inst.inputs().len() - 3, memory.bytes()),
        (MemSet, [to]) => stores(to),
        (MemCpy | MemMove, [to, from]) => stores(to) && loads(from),
        (
            Load | ZExtLoad | SExtLoad | Store | LoadWords | StoreWords | MemSet | MemCpy | MemMove,
            _,
        ) => false,
        (_, memory) => !opcode.is_atomic() || matches!(memory, [memory] if stores(memory)),
    }
}

/// Checks that each block's branches end it and account for its successors, with no fall-through.
pub fn verify_branches(function: &Function) -> Result<(), CompileError> {
    function.layout.iter().try_for_each(|&block| verify_ending(function, block))
}

fn verify_ending(function: &Function, block: mir::Block) -> Result<(), CompileError> {
    let data = &function[block];
    let start =
        data.insts.iter().position(|inst| inst.generic().is_some_and(Opcode::is_terminator));
    let ending = &data.insts[start.unwrap_or(data.insts.len())..];
    let is_whole = match ending {
        [] => true,
        [only] => !only.is(Opcode::BrCond),
        [first, second] => first.is(Opcode::BrCond) && second.is(Opcode::Br),
        _ => false,
    };
    let is_taken =
        |successor: &mir::Block| ending.iter().flat_map(Inst::targets).any(|to| to == *successor);
    let problem = match () {
        () if !is_whole => {
            "must end in a return, a branch, or a conditional branch with a second way on"
        }
        () if !data.successors.iter().all(is_taken) => "lists a successor that it does not lead to",
        () if block == function.entry() && !data.phis().is_empty() => {
            "is the entry, so it cannot have a PHI"
        }
        () => return Ok(()),
    };
    let line = ending.first().or(data.insts.first()).map_or(Line::NONE, |inst| inst.line);
    Err(CompileError::invalid(line, format!("{} {problem}", function.show(block))))
}
