//! The generic operations: LLVM's `G_*` opcodes and our neutral `G_GPU_*` ones.
//! Generic code also has `COPY`, and `G_PHI`, which is read as `PHI`.
//!
//! Each row's comment gives its operands as MIR writes them, definitions first, and its exact
//! meaning. Operands are virtual registers unless marked `#` (an immediate). Types carry only
//! a size: the operation says whether its bits are an integer or a float (16, 32 or 64 bits,
//! IEEE 754, rounded to nearest even). An elementwise operation applies to each element of
//! vector operands, and a scalar operand beside them goes to every element.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use wavesim_isa::Suggestion;

/// What a pass may assume about an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A function of its operands that applies to each element of a vector.
    Elementwise,
    /// Elementwise, and its first two sources may change places.
    Commutative,
    /// Some other function of its operands and of the launch.
    Pure,
    /// Reads memory.
    Load,
    /// Its result depends on which other lanes execute it, so it must stay in its block.
    CrossLane,
    /// Does more than define its results.
    Effect,
    /// Says where control goes: a branch or a return.
    Control,
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*, $class:ident;)*) => {
        /// A generic operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Opcode {
            $($(#[$doc])* $variant,)*
        }

        const NAMES: &[(&str, Opcode)] =
            &[$(($name, Opcode::$variant), $(($alias, Opcode::$variant),)*)*];

        impl Opcode {
            /// The name in MIR.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What a pass may assume about it.
            pub fn class(self) -> Class {
                match self {
                    $(Self::$variant => Class::$class,)*
                }
            }
        }
    };
}

opcodes! {
    // Values.

    /// `d = #value`: an integer or pointer constant.
    Constant = "G_CONSTANT", Pure;
    /// `d = #value`: a float constant.
    FConstant = "G_FCONSTANT", Pure;
    /// `d =`: an undefined value.
    ImplicitDef = "G_IMPLICIT_DEF", Pure;
    /// `d = a`: `a`, or any one value if `a` is undefined or poison.
    Freeze = "G_FREEZE", Elementwise;
    /// `d = a [, #bits]`: `a`; poison if a bit above the lowest `bits` is set.
    Hint = "G_ASSERT_ZEXT" | "G_CONSTANT_FOLD_BARRIER", Pure;
    /// `d = @global`: the variable's address, plus the operand's offset.
    GlobalValue = "G_GLOBAL_VALUE", Pure;
    /// `d = %stack.N`: the private address of a stack object.
    FrameIndex = "G_FRAME_INDEX", Pure;
    /// `d = c, a, b`: `a` if `c`, else `b`. The one not chosen may be poison.
    Select = "G_SELECT", Elementwise;

    // Integers. Results wrap; the flags nuw, nsw, exact and disjoint make poison as in LLVM.

    /// `d = a, b`: a + b.
    Add = "G_ADD", Commutative;
    /// `d = a, b`: a - b.
    Sub = "G_SUB", Elementwise;
    /// `d = a, b`: the low half of a * b.
    Mul = "G_MUL", Commutative;
    /// `d = a, b`: the high half of the unsigned product.
    UMulH = "G_UMULH", Commutative;
    /// `d = a, b`: the high half of the signed product.
    SMulH = "G_SMULH", Commutative;
    /// `d = a, b`: the unsigned quotient. A zero `b` gives an undefined value and no trap.
    UDiv = "G_UDIV", Elementwise;
    /// `d = a, b`: the signed quotient, rounded to zero; undefined for a zero `b` or overflow.
    SDiv = "G_SDIV", Elementwise;
    /// `d = a, b`: the remainder of [`UDiv`](Self::UDiv).
    URem = "G_UREM", Elementwise;
    /// `d = a, b`: the remainder of [`SDiv`](Self::SDiv).
    SRem = "G_SREM", Elementwise;
    /// `d = a, b`: bitwise and.
    And = "G_AND", Commutative;
    /// `d = a, b`: bitwise or.
    Or = "G_OR", Commutative;
    /// `d = a, b`: bitwise exclusive or.
    Xor = "G_XOR", Commutative;
    /// `d = a, n`: a << n; poison if `n`, which may have another type, is the width or more.
    Shl = "G_SHL", Elementwise;
    /// `d = a, n`: a >> n, filled with zeros; poison as for [`Shl`](Self::Shl).
    LShr = "G_LSHR", Elementwise;
    /// `d = a, n`: a >> n, filled with the sign; poison as for [`Shl`](Self::Shl).
    AShr = "G_ASHR", Elementwise;
    /// `d = high, low, n`: the high half of high:low << (n modulo the width).
    FShl = "G_FSHL", Elementwise;
    /// `d = high, low, n`: the low half of high:low >> (n modulo the width).
    FShr = "G_FSHR", Elementwise;
    /// `d = a, n`: `a` rotated left by `n` modulo the width.
    RotL = "G_ROTL", Elementwise;
    /// `d = a, n`: `a` rotated right by `n` modulo the width.
    RotR = "G_ROTR", Elementwise;
    /// `d = a, b`: the signed minimum.
    SMin = "G_SMIN", Commutative;
    /// `d = a, b`: the signed maximum.
    SMax = "G_SMAX", Commutative;
    /// `d = a, b`: the unsigned minimum.
    UMin = "G_UMIN", Commutative;
    /// `d = a, b`: the unsigned maximum.
    UMax = "G_UMAX", Commutative;
    /// `d = a`: the absolute value; the most negative number stays as it is.
    Abs = "G_ABS", Elementwise;
    /// `d = a, b`: a + b, saturated as unsigned.
    UAddSat = "G_UADDSAT", Commutative;
    /// `d = a, b`: a + b, saturated as signed.
    SAddSat = "G_SADDSAT", Commutative;
    /// `d = a, b`: a - b, saturated as unsigned.
    USubSat = "G_USUBSAT", Elementwise;
    /// `d = a, b`: a - b, saturated as signed.
    SSubSat = "G_SSUBSAT", Elementwise;
    /// `d, overflow = a, b`: a + b, and whether it wrapped as unsigned.
    UAddO = "G_UADDO", Commutative;
    /// `d, overflow = a, b`: a + b, and whether it wrapped as signed.
    SAddO = "G_SADDO", Commutative;
    /// `d, overflow = a, b`: a - b, and whether it wrapped as unsigned.
    USubO = "G_USUBO", Elementwise;
    /// `d, overflow = a, b`: a - b, and whether it wrapped as signed.
    SSubO = "G_SSUBO", Elementwise;
    /// `d, overflow = a, b`: a * b, and whether it wrapped as unsigned.
    UMulO = "G_UMULO", Commutative;
    /// `d, overflow = a, b`: a * b, and whether it wrapped as signed.
    SMulO = "G_SMULO", Commutative;
    /// `d, carry = a, b, c`: a + b + c, and the carry out.
    UAddE = "G_UADDE", Commutative;
    /// `d, borrow = a, b, c`: a - b - c, and the borrow out.
    USubE = "G_USUBE", Elementwise;
    /// `d = a`: how many bits are set. As in the other counts, `d` may have another width.
    CtPop = "G_CTPOP", Elementwise;
    /// `d = a`: the leading zeros; the width of `a` if it is zero.
    Ctlz = "G_CTLZ", Elementwise;
    /// `d = a`: the leading zeros; poison if `a` is zero.
    CtlzZeroUndef = "G_CTLZ_ZERO_UNDEF" | "G_CTLZ_ZERO_POISON", Elementwise;
    /// `d = a`: the trailing zeros; the width of `a` if it is zero.
    Cttz = "G_CTTZ", Elementwise;
    /// `d = a`: the trailing zeros; poison if `a` is zero.
    CttzZeroUndef = "G_CTTZ_ZERO_UNDEF" | "G_CTTZ_ZERO_POISON", Elementwise;
    /// `d = a`: the bytes in reverse order.
    BSwap = "G_BSWAP", Elementwise;
    /// `d = a`: the bits in reverse order.
    BitReverse = "G_BITREVERSE", Elementwise;
    /// `d = a, offset, width`: `width` bits from bit `offset`, zero-extended; poison if the
    /// field is empty or passes the top of `a`.
    UBfx = "G_UBFX", Elementwise;
    /// `d = a, offset, width`: as [`UBfx`](Self::UBfx), but sign-extended.
    SBfx = "G_SBFX", Elementwise;
    /// `d = intpred(p), a, b`: the comparison, as one bit.
    ICmp = "G_ICMP", Elementwise;
    /// `d = a, b`: -1, 0 or 1 as `a` is below, equal to or above `b`, signed.
    SCmp = "G_SCMP", Elementwise;
    /// `d = a, b`: -1, 0 or 1 as `a` is below, equal to or above `b`, unsigned.
    UCmp = "G_UCMP", Elementwise;

    // Changes of type.

    /// `d = a`: the low bits.
    Trunc = "G_TRUNC", Elementwise;
    /// `d = a`: widened with zeros.
    ZExt = "G_ZEXT", Elementwise;
    /// `d = a`: widened with the sign.
    SExt = "G_SEXT", Elementwise;
    /// `d = a`: widened with undefined bits.
    AnyExt = "G_ANYEXT", Elementwise;
    /// `d = a, #bits`: the low `bits` of `a`, sign-extended.
    SExtInReg = "G_SEXT_INREG", Elementwise;
    /// `d = a`: the same bits; element 0 of a vector is the least significant.
    Bitcast = "G_BITCAST", Pure;
    /// `d = p`: the address, truncated or zero-extended.
    PtrToInt = "G_PTRTOINT", Elementwise;
    /// `p = a`: the address, truncated or zero-extended.
    IntToPtr = "G_INTTOPTR", Elementwise;
    /// `p = q`: the address, truncated or zero-extended. But a local or private pointer gains its
    /// [aperture](crate::AddressSpace::aperture) in 64 bits, and its null, which is all ones,
    /// becomes zero there and back.
    AddrSpaceCast = "G_ADDRSPACE_CAST", Elementwise;
    /// `p = q, offset`: the address plus a signed offset, wrapping at the pointer's width.
    PtrAdd = "G_PTR_ADD", Elementwise;
    /// `p = q, mask`: the address and the mask.
    PtrMask = "G_PTRMASK", Elementwise;
    /// `d = a...`: the sources side by side, the first least significant.
    MergeValues = "G_MERGE_VALUES", Pure;
    /// `d... = a`: `a` cut into equal parts, the first least significant.
    UnmergeValues = "G_UNMERGE_VALUES", Pure;
    /// `d = a, #offset`: the bits of `a` from `offset` up.
    Extract = "G_EXTRACT", Pure;
    /// `d = a, b, #offset`: `a` with `b` written at bit `offset`.
    Insert = "G_INSERT", Pure;

    // Vectors.

    /// `v = a...`: a vector of the sources.
    BuildVector = "G_BUILD_VECTOR", Pure;
    /// `v = a...`: a vector of the sources, each truncated.
    BuildVectorTrunc = "G_BUILD_VECTOR_TRUNC", Pure;
    /// `v = w...`: the elements of all the sources.
    ConcatVectors = "G_CONCAT_VECTORS", Pure;
    /// `d = v, i`: element `i`; poison if there is none.
    ExtractVectorElt = "G_EXTRACT_VECTOR_ELT", Pure;
    /// `d = v, a, i`: `v` with element `i` replaced; poison if there is none.
    InsertVectorElt = "G_INSERT_VECTOR_ELT", Pure;
    /// `d = v, w, shufflemask(i...)`: elements of `v` followed by `w`, either of which may be
    /// a scalar, as may `d`; `undef` picks an undefined one.
    ShuffleVector = "G_SHUFFLE_VECTOR", Pure;

    // Floats.

    /// `d = a, b`: a + b.
    FAdd = "G_FADD", Commutative;
    /// `d = a, b`: a - b.
    FSub = "G_FSUB", Elementwise;
    /// `d = a, b`: a * b. With `contract` on this and on an add of it, the two may be fused.
    FMul = "G_FMUL", Commutative;
    /// `d = a, b`: a / b, correctly rounded unless its flags allow less.
    FDiv = "G_FDIV", Elementwise;
    /// `d = a, b`: C's `fmod`.
    FRem = "G_FREM", Elementwise;
    /// `d = a, b, c`: a * b + c, rounded once.
    Fma = "G_FMA", Commutative;
    /// `d = a, b, c`: a * b + c, rounded twice; denormals may be flushed.
    FMad = "G_FMAD", Commutative;
    /// `d = a`: the sign bit flipped.
    FNeg = "G_FNEG", Elementwise;
    /// `d = a`: the sign bit cleared.
    FAbs = "G_FABS", Elementwise;
    /// `d = a, b`: `a` with the sign bit of `b`, which may have another width.
    FCopySign = "G_FCOPYSIGN", Elementwise;
    /// `d = a`: a * 1.
    FCanonicalize = "G_FCANONICALIZE", Elementwise;
    /// `d = a, b`: the smaller, or the one that is not NaN; either of two zeros.
    FMinNum = "G_FMINNUM" | "G_FMINNUM_IEEE" | "G_FMINIMUMNUM", Commutative;
    /// `d = a, b`: the larger, or the one that is not NaN; either of two zeros.
    FMaxNum = "G_FMAXNUM" | "G_FMAXNUM_IEEE" | "G_FMAXIMUMNUM", Commutative;
    /// `d = a, b`: the smaller, with -0 below 0; NaN if either is.
    FMinimum = "G_FMINIMUM", Commutative;
    /// `d = a, b`: the larger, with 0 above -0; NaN if either is.
    FMaximum = "G_FMAXIMUM", Commutative;
    /// `d = a`: rounded down to an integer.
    FFloor = "G_FFLOOR", Elementwise;
    /// `d = a`: rounded up to an integer.
    FCeil = "G_FCEIL", Elementwise;
    /// `d = a`: rounded towards zero to an integer.
    FTrunc = "G_INTRINSIC_TRUNC", Elementwise;
    /// `d = a`: the nearest integer, halves to even.
    FRint = "G_FRINT" | "G_FNEARBYINT" | "G_INTRINSIC_ROUNDEVEN", Elementwise;
    /// `d = a`: the nearest integer, halves away from zero.
    FRound = "G_INTRINSIC_ROUND", Elementwise;
    /// `d = a`: the square root.
    FSqrt = "G_FSQRT", Elementwise;
    /// `d = a`: the sine of `a` radians, approximately.
    FSin = "G_FSIN", Elementwise;
    /// `d = a`: the cosine of `a` radians, approximately.
    FCos = "G_FCOS", Elementwise;
    /// `d = a`: 2 to the power `a`, approximately.
    FExp2 = "G_FEXP2", Elementwise;
    /// `d = a`: e to the power `a`, approximately.
    FExp = "G_FEXP", Elementwise;
    /// `d = a`: 10 to the power `a`, approximately.
    FExp10 = "G_FEXP10", Elementwise;
    /// `d = a`: the logarithm to base 2, approximately.
    FLog2 = "G_FLOG2", Elementwise;
    /// `d = a`: the natural logarithm, approximately.
    FLog = "G_FLOG", Elementwise;
    /// `d = a`: the logarithm to base 10, approximately.
    FLog10 = "G_FLOG10", Elementwise;
    /// `d = a, b`: C's `pow`, approximately.
    FPow = "G_FPOW", Elementwise;
    /// `d = a, n`: `a` times 2 to the signed integer `n`.
    FLdexp = "G_FLDEXP", Elementwise;
    /// `mantissa, exponent = a`: C's `frexp`; `a` and 0 for a zero, an infinity or a NaN.
    FFrexp = "G_FFREXP", Elementwise;
    /// `d = floatpred(p), a, b`: the comparison, as one bit.
    FCmp = "G_FCMP", Elementwise;
    /// `d = a, #mask`: whether the class of `a` is in the mask. From bit 0: signalling NaN,
    /// quiet NaN, -infinity, -normal, -denormal, -0, 0, denormal, normal, infinity.
    IsFpClass = "G_IS_FPCLASS", Elementwise;
    /// `d = a`: to a wider float.
    FpExt = "G_FPEXT", Elementwise;
    /// `d = a`: to a narrower float.
    FpTrunc = "G_FPTRUNC", Elementwise;
    /// `d = a`: to a signed integer, rounded to zero; poison if it does not fit.
    FpToSi = "G_FPTOSI", Elementwise;
    /// `d = a`: to an unsigned integer, rounded to zero; poison if it does not fit.
    FpToUi = "G_FPTOUI", Elementwise;
    /// `d = a`: as [`FpToSi`](Self::FpToSi), but saturated, and 0 for a NaN.
    FpToSiSat = "G_FPTOSI_SAT", Elementwise;
    /// `d = a`: as [`FpToUi`](Self::FpToUi), but saturated, and 0 for a NaN.
    FpToUiSat = "G_FPTOUI_SAT", Elementwise;
    /// `d = a`: from a signed integer.
    SiToFp = "G_SITOFP", Elementwise;
    /// `d = a`: from an unsigned integer.
    UiToFp = "G_UITOFP", Elementwise;

    // Memory, little-endian. The memory operand gives the size and the address space.

    /// `d = p`: the value at `p`; any further bits of `d` are undefined.
    Load = "G_LOAD", Load;
    /// `d = p`: the value at `p`, zero-extended.
    ZExtLoad = "G_ZEXTLOAD", Load;
    /// `d = p`: the value at `p`, sign-extended.
    SExtLoad = "G_SEXTLOAD", Load;
    /// `a, p`: writes the low bytes of `a` at `p`.
    Store = "G_STORE", Effect;
    /// `to, from, length, #tail`: copies bytes. The memory operands are the store, then the load.
    MemCpy = "G_MEMCPY" | "G_MEMCPY_INLINE", Effect;
    /// `to, from, length, #tail`: copies bytes that may overlap.
    MemMove = "G_MEMMOVE", Effect;
    /// `to, byte, length, #tail`: fills bytes.
    MemSet = "G_MEMSET", Effect;
    /// `old = p, a`: stores `a`.
    AtomicXchg = "G_ATOMICRMW_XCHG", Effect;
    /// `old = p, a`: stores old + a.
    AtomicAdd = "G_ATOMICRMW_ADD", Effect;
    /// `old = p, a`: stores old - a.
    AtomicSub = "G_ATOMICRMW_SUB", Effect;
    /// `old = p, a`: stores old & a.
    AtomicAnd = "G_ATOMICRMW_AND", Effect;
    /// `old = p, a`: stores !(old & a).
    AtomicNand = "G_ATOMICRMW_NAND", Effect;
    /// `old = p, a`: stores old | a.
    AtomicOr = "G_ATOMICRMW_OR", Effect;
    /// `old = p, a`: stores old ^ a.
    AtomicXor = "G_ATOMICRMW_XOR", Effect;
    /// `old = p, a`: stores the signed maximum.
    AtomicMax = "G_ATOMICRMW_MAX", Effect;
    /// `old = p, a`: stores the signed minimum.
    AtomicMin = "G_ATOMICRMW_MIN", Effect;
    /// `old = p, a`: stores the unsigned maximum.
    AtomicUMax = "G_ATOMICRMW_UMAX", Effect;
    /// `old = p, a`: stores the unsigned minimum.
    AtomicUMin = "G_ATOMICRMW_UMIN", Effect;
    /// `old = p, a`: stores 0 if old >= a, unsigned, else old + 1.
    AtomicIncWrap = "G_ATOMICRMW_UINC_WRAP", Effect;
    /// `old = p, a`: stores `a` if old is 0 or above `a`, unsigned, else old - 1.
    AtomicDecWrap = "G_ATOMICRMW_UDEC_WRAP", Effect;
    /// `old = p, a`: stores old - a, saturated as unsigned.
    AtomicUSubSat = "G_ATOMICRMW_USUB_SAT", Effect;
    /// `old = p, a`: stores old - a if old >= a, unsigned.
    AtomicUSubCond = "G_ATOMICRMW_USUB_COND", Effect;
    /// `old = p, a`: stores [`FMaximum`](Self::FMaximum) of the two.
    AtomicFMaximum = "G_ATOMICRMW_FMAXIMUM", Effect;
    /// `old = p, a`: stores [`FMinimum`](Self::FMinimum) of the two.
    AtomicFMinimum = "G_ATOMICRMW_FMINIMUM", Effect;
    /// `old = p, a`: stores old + a, as floats.
    AtomicFAdd = "G_ATOMICRMW_FADD", Effect;
    /// `old = p, a`: stores old - a, as floats.
    AtomicFSub = "G_ATOMICRMW_FSUB", Effect;
    /// `old = p, a`: stores [`FMaxNum`](Self::FMaxNum) of the two.
    AtomicFMax = "G_ATOMICRMW_FMAX", Effect;
    /// `old = p, a`: stores [`FMinNum`](Self::FMinNum) of the two.
    AtomicFMin = "G_ATOMICRMW_FMIN", Effect;
    /// `old = p, expected, new`: stores `new` if old is `expected`.
    AtomicCmpXchg = "G_ATOMIC_CMPXCHG", Effect;
    /// `old, stored = p, expected, new`: the same, and whether it stored.
    AtomicCmpXchgWithSuccess = "G_ATOMIC_CMPXCHG_WITH_SUCCESS", Effect;
    /// `#ordering, #scope`: the work-item's earlier accesses finish before its later ones.
    Fence = "G_FENCE", Effect;

    // Control. A block that ends in no branch falls through; with no successor it is
    // unreachable.

    /// `%bb`: jumps.
    Br = "G_BR", Control;
    /// `c, %bb`: jumps if `c`.
    BrCond = "G_BRCOND", Control;
    /// Ends the launch with a fault.
    Trap = "G_TRAP" | "G_UBSANTRAP", Effect;

    // Promises of the source, which import drops: any result is right where one is broken.

    /// `d =`: poison.
    Poison = "G_POISON", Pure;
    /// `d = a, #bits`: `a`; poison unless it is the sign extension of its lowest `bits`.
    AssertSExt = "G_ASSERT_SEXT", Pure;
    /// `d = a, #bytes`: `a`; poison unless it is a multiple of `bytes`.
    AssertAlign = "G_ASSERT_ALIGN", Pure;
    /// `d = a, (#start, #end)...`: `a`; poison unless it is in one of the ranges, which may wrap
    /// and exclude their ends.
    AssertRange = "G_GPU_ASSERT_RANGE", Pure;
    /// `d = a, #mask`: `a`; poison if [`IsFpClass`](Self::IsFpClass) holds of it.
    AssertNotFpClass = "G_GPU_ASSERT_NOT_FPCLASS", Pure;
    /// `c`: the behaviour is undefined unless `c`.
    Assume = "G_GPU_ASSUME", Effect;
    /// No work-item gets here.
    Unreachable = "G_GPU_UNREACHABLE", Effect;

    // Forms that import replaces, unless it does not know the intrinsic.

    /// `d... = intrinsic(@name), a...`: an intrinsic without side effects.
    Intrinsic = "G_INTRINSIC", Effect;
    /// As [`Intrinsic`](Self::Intrinsic), with side effects.
    IntrinsicWithSideEffects = "G_INTRINSIC_W_SIDE_EFFECTS", Effect;
    /// As [`Intrinsic`](Self::Intrinsic), across lanes.
    IntrinsicConvergent = "G_INTRINSIC_CONVERGENT", Effect;
    /// As [`Intrinsic`](Self::Intrinsic), across lanes and with side effects.
    IntrinsicConvergentWithSideEffects = "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS", Effect;
    /// `$return = p, @function, ...`: a call by GCN's convention, in physical registers.
    SiCall = "G_SI_CALL", Effect;
    /// `d... = @function, a...`: a call, or with a pointer for `@function` an indirect one. The
    /// callee takes `a` as its [`Input`](Self::Input)s and gives `d` to [`Return`](Self::Return).
    Call = "G_GPU_CALL", Effect;
    /// `quotient, remainder = a, b`: [`UDiv`](Self::UDiv) and [`URem`](Self::URem).
    UDivRem = "G_UDIVREM", Elementwise;
    /// `quotient, remainder = a, b`: [`SDiv`](Self::SDiv) and [`SRem`](Self::SRem).
    SDivRem = "G_SDIVREM", Elementwise;

    // The launch. All are s32 but `Argument`; `#axis` is 0, 1 or 2.

    /// `d = #index, #offset, #bytes`: that many bytes from `offset` within kernel argument
    /// `index`, zero-extended to the type of `d`. A pointer argument reads as its address
    /// in as many bytes as the signature gives it.
    Argument = "G_GPU_ARGUMENT", Pure;
    /// `d = #axis`: the work-item's place in its work-group.
    LocalId = "G_GPU_LOCAL_ID", Pure;
    /// `d = #axis`: the work-group's place in the grid.
    GroupId = "G_GPU_GROUP_ID", Pure;
    /// `d = #axis`: work-items in a whole work-group.
    GroupSize = "G_GPU_GROUP_SIZE", Pure;
    /// `d = #axis`: work-items in the grid.
    GridSize = "G_GPU_GRID_SIZE", Pure;
    /// `d = #axis`: work-groups in the grid, a partial one included.
    GroupCount = "G_GPU_GROUP_COUNT", Pure;
    /// `d = #axis`: what OpenCL adds to every global id.
    GlobalOffset = "G_GPU_GLOBAL_OFFSET", Pure;
    /// `d =`: how many dimensions the launch names.
    WorkDim = "G_GPU_WORK_DIM", Pure;
    /// Waits for the whole work-group, and is a fence.
    Barrier = "G_GPU_BARRIER", Effect;
    /// `#uniform, a...`: ends the work-item. A shader returns s32 values: the first `uniform`
    /// of them where its uniform inputs lie, the rest where its other inputs lie.
    Return = "G_GPU_RETURN", Control;

    // Shaders. All values are s32.

    /// `d = #n`: the lane's input `n`: `$vgprN`, or channel n % 4 of R600's register n / 4.
    Input = "G_GPU_INPUT", Pure;
    /// `d = #n`: the wavefront's input `n`: `$sgprN`. For the R600 family, legalization makes
    /// it the [`Input`](Self::Input) that [`r600_uniform_input`](super::r600_uniform_input) names.
    UniformInput = "G_GPU_UNIFORM_INPUT", Pure;
    /// `c`: if `c`, the lane dies: it ends here and its exports are discarded.
    Kill = "G_GPU_KILL", Effect;
    /// `#target, #mask, x, y, z, w`: exports the channels in `mask`. Targets have GCN's numbers:
    /// 0 to 7 pixels, 8 depth, 9 nothing, 12 to 15 positions, 32 to 63 parameters.
    Export = "G_GPU_EXPORT", Effect;
    /// `d... = #operation, #shape, #mask, #counts_texels, a...`: an access to an image. `a` is its
    /// descriptor, any sampler's, the arguments and any data, as [`ImageCall`](super::ImageCall) says.
    Image = "G_GPU_IMAGE", Effect;
    /// `x, y, z, w = #operation, #n..., s, t, r, q`: one of the R600 family's
    /// [`TEXTURE_OPERATIONS`](super::TEXTURE_OPERATIONS), with the nine numbers of its intrinsic.
    Texture = "G_GPU_TEXTURE", Effect;
    /// `d = #attribute, #channel, #parameter, m0`: P0, P10 or P20 of a pixel shader's attribute.
    Parameter = "G_GPU_PARAMETER", Pure;
    /// `c =`: whether the lane started alive. A pixel shader that begins with this has helper lanes,
    /// which it must keep from doing anything that can be seen, and kill in the end.
    WholeQuads = "G_GPU_WHOLE_QUADS", Effect;

    // Across the lanes of a wavefront; GCN only.

    /// `d = a`: the s32 `a` of the first active lane.
    ReadFirstLane = "G_GPU_READ_FIRST_LANE", CrossLane;
    /// `d = a, lane`: the s32 `a` of a lane, whose number is uniform.
    ReadLane = "G_GPU_READ_LANE", CrossLane;
    /// `d = c`: a bit for each active lane in which `c` holds, as s32 or s64.
    Ballot = "G_GPU_BALLOT", CrossLane;
    /// `d = mask, a`: `a` plus the set bits of `mask`, taken as lanes 0 to 31, below this lane.
    MbcntLo = "G_GPU_MBCNT_LO", Pure;
    /// `d = mask, a`: `a` plus the set bits of `mask`, taken as lanes 32 to 63, below this lane.
    MbcntHi = "G_GPU_MBCNT_HI", Pure;

    /// `d... = "text", "constraints", a...`: inline assembly, with both strings as IR has them. In
/// legal code its operands are s32 or s64.
Assembly = "G_GPU_INLINE_ASSEMBLY", Effect;

// Operations of the hardware, which intrinsics and legalization make.

    /// `d = a, n`: a << (n modulo the width). At widths other than 32 and 64, this and the next
    /// two are the plain shifts.
    ShlMod = "G_GPU_SHL", Elementwise;
    /// `d = a, n`: a >> (n modulo the width), filled with zeros.
    LShrMod = "G_GPU_LSHR", Elementwise;
    /// `d = a, n`: a >> (n modulo the width), filled with the sign.
    AShrMod = "G_GPU_ASHR", Elementwise;
    /// `d = a, b`: a * b for s32 values that are both below 2^24; poison for others.
    Mul24 = "G_GPU_MUL24", Commutative;
    /// `d = mask, a, b`: (mask & a) | (!mask & b).
    BitSelect = "G_GPU_BIT_SELECT", Elementwise;
    /// `d = a`: the leading zeros of an s32; all ones if it is zero.
    FindHighBit = "G_GPU_FFBH", Elementwise;
    /// `d = a`: the trailing zeros of an s32; all ones if it is zero.
    FindLowBit = "G_GPU_FFBL", Elementwise;
    /// `d = a`: 1 / a, approximately.
    Rcp = "G_GPU_RCP", Elementwise;
    /// `d = a`: 1 / sqrt(a), approximately.
    Rsq = "G_GPU_RSQ", Elementwise;
    /// `d = a`: a - floor(a), but below 1.
    Fract = "G_GPU_FRACT", Elementwise;
    /// `d = a`: the sine of `a` turns, approximately. Legal code keeps `a` within ±0.5.
    SinTurns = "G_GPU_SIN", Elementwise;
    /// `d = a`: the cosine of `a` turns, approximately. Legal code keeps `a` within ±0.5.
    CosTurns = "G_GPU_COS", Elementwise;
    /// `d = a`: the half in the low bits of an s32, as a float.
    HalfToFloat = "G_GPU_HALF_TO_FLOAT", Elementwise;
    /// `d = a`: a float as a half, zero-extended to s32.
    FloatToHalf = "G_GPU_FLOAT_TO_HALF", Elementwise;
    /// `d... = base, offset, #displacement`: one to four s32 words, or one or two bytes
    /// zero-extended, as the memory operand says. `offset` is an s32. If `base` is an s64, the
    /// address is the sum of all three with `offset` unsigned; if it is `#0`, it is
    /// offset + displacement modulo 2^32.
    LoadWords = "G_GPU_LOAD", Load;
    /// `base, offset, #displacement, a...`: the store that matches [`LoadWords`](Self::LoadWords).
    StoreWords = "G_GPU_STORE", Effect;
}

static BY_NAME: LazyLock<FxHashMap<&str, Opcode>> =
    LazyLock::new(|| NAMES.iter().copied().collect());

impl Opcode {
    /// The operation with this name in MIR.
    pub fn from_name(name: &str) -> Option<Self> {
        BY_NAME.get(name).copied()
    }

    /// The name in MIR that is nearest to a mistyped one.
    pub fn suggest(typed: &str) -> Suggestion {
        Suggestion::new(typed, NAMES.iter().map(|&(name, _)| name).chain(["G_PHI"]))
    }

    /// Whether it may be moved, merged with an equal one, or deleted when unused.
    pub fn is_pure(self) -> bool {
        matches!(self.class(), Class::Elementwise | Class::Commutative | Class::Pure)
    }

    /// Whether it applies to each element of a vector.
    pub fn is_elementwise(self) -> bool {
        matches!(self.class(), Class::Elementwise | Class::Commutative)
    }

    /// Whether it is a branch or a return.
    pub fn is_terminator(self) -> bool {
        matches!(self, Self::Br | Self::BrCond | Self::Return)
    }

    /// Whether it is a jump or a return.
    pub(crate) fn never_falls_through(self) -> bool {
        matches!(self, Self::Br | Self::Return)
    }

    /// Whether it is an atomic read-modify-write.
    pub fn is_atomic(self) -> bool {
        (Self::AtomicXchg..=Self::AtomicCmpXchgWithSuccess).contains(&self)
    }
}
