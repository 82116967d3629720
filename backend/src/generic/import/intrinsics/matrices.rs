//! The intrinsics for matrix products: MFMA, WMMA and their sparse forms.

use wavesim_isa::gcn::{Element, MatrixKind, MatrixShape, Op};
use wavesim_mir::gcn::{Field, Machine, SourceBits};

use super::Call;
use crate::gcn::Request;
use crate::generic::Values;

fn letters(name: &str) -> String {
    name.replace(['.', '_'], "").to_ascii_lowercase()
}

/// Whether each sum fills half a register, and the other half keeps what C has there.
fn keeps_halves(shape: MatrixShape) -> bool {
    shape.kind == MatrixKind::ReplicatedWmma && shape.result.bits() == 16
}

impl Call<'_, '_> {
    /// The intrinsic's name is that of its instruction, which has more underscores in places, and
    /// then perhaps its types.
    pub(super) fn matrix_product(&mut self) -> Option<Values> {
        let name = self.full_name().strip_prefix("llvm.amdgcn.")?;
        let wanted = letters(name);
        let named = Op::all().filter_map(|op| {
            let Op::Matrix(matrix) = op else { return None };
            let own = letters(&op.to_string()[1..]);
            wanted.starts_with(&own).then_some((own.len(), op, *matrix.shape()))
        });
        let (_, op, shape) = named.max_by_key(|&(length, op, _)| (length, self.has(op)))?;
        let lanes = self.target.wave().lanes();
        let spelled = |name: String| Machine::from_name(&name).map(Request::new);
        match shape.kind {
            _ if shape.factors[0] == Element::Chosen => None,
            MatrixKind::Mfma => {
                let request = self.with_fields(op, &[Field::Cbsz, Field::Abid, Field::Blgp], 3)?;
                let sources = [self.value(0)?, self.value(1)?, self.value(2)?];
                self.request(request, "=&v,v,v,v", &sources)
            }
            MatrixKind::Smfmac => {
                let request = self.with_fields(op, &[Field::Cbsz, Field::Abid], 4)?;
                let sources = [self.value(0)?, self.value(1)?, self.value(3)?, self.value(2)?];
                self.request(request, "=v,v,v,v,v", &sources)
            }
            MatrixKind::ReplicatedWmma => {
                let form = if keeps_halves(shape) { "twoaddr" } else { "threeaddr" };
                self.wave_product(spelled(format!("{op}_{form}_w{lanes}"))?, shape)
            }
            MatrixKind::Wmma => {
                self.wave_product(spelled(format!("{op}_w{lanes}_threeaddr"))?, shape)
            }
            MatrixKind::Swmmac => {
                self.wave_product(spelled(format!("{op}_w{lanes}_twoaddr"))?, shape)
            }
        }
    }

    /// `op`, with the arguments from `first` on as its `fields`.
    fn with_fields(&self, op: Op, fields: &[Field], first: usize) -> Option<Request> {
        let mut fields = fields.iter().zip(first..);
        fields.try_fold(Request::new(op), |request, (&field, index)| {
            Some(request.with(field, self.number(index)?))
        })
    }

    /// The arguments are A, B, C, any indices, and any switch. An integer factor follows the
    /// switch that says whether it is signed.
    fn wave_product(&mut self, mut request: Request, shape: MatrixShape) -> Option<Values> {
        let is_integer = shape.result == Element::I32;
        let [a, b, sum] = if is_integer { [1, 3, 4] } else { [0, 1, 2] };
        let mut sources: Values = [self.value(a)?, self.value(b)?, self.value(sum)?][..].into();
        if shape.is_sparse() {
            sources.push(self.value(sum + 1)?);
        }
        let is_switched = self.number(sum + sources.len() - 2).is_some_and(|switch| switch != 0);
        if is_integer {
            request = request.with(Field::Clamp, is_switched.into());
            for (field, factor) in [(Field::Src0Mods, a), (Field::Src1Mods, b)] {
                let mut bits = SourceBits::OP_SEL_HI;
                bits.set(SourceBits::NEG, self.number(factor - 1)? != 0);
                request = request.with(field, bits.bits());
            }
        } else if is_switched {
            // Sums of 16 bits lie in the high halves.
            request =
                request.with(Field::Src2Mods, (SourceBits::OP_SEL | SourceBits::OP_SEL_HI).bits());
        }
        let constraints = match () {
            () if shape.is_sparse() => "=v,v,v,v,v",
            () if keeps_halves(shape) => "=v,v,v,0",
            () => "=&v,v,v,v",
        };
        self.request(request, constraints, &sources)
    }
}
