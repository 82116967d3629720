//! The generator's samples and demotions, which need a pixel shader's helper lanes.
//!
//! A sample stands only outside all branches, and no lane is killed, so every quad is whole there.

use wavesim_driver::{Launch, Spec};
use wavesim_isa::Family;

use super::values::{Spread, Values};
use super::{Case, Instruction, Operand, Statement};

const SAMPLE: &str = "sample";
/// The parameters that a shader for GCN then has.
pub(super) const DESCRIPTORS: &str = ", <8 x i32> inreg %image, <4 x i32> inreg %sampler";

impl Values<'_> {
    /// Appends a sample whose level depends on the other lanes of the quad, and a use of it.
    pub fn sample(&mut self, out: &mut Vec<Statement>) {
        let mut text = String::new();
        // Up to a few texels apart, and clear of the edges between them.
        for (index, name) in ["s", "t"].into_iter().enumerate() {
            let bits = self.dice.pick(&[0x3_0000, 0xf_0000, 0x3f_0000]);
            text += &format!(
                "$r.{name}0 = and i32 ${index}, {bits}\n$r.{name}1 = or i32 $r.{name}0, 1065369600\n\
                 $r.{name} = bitcast i32 $r.{name}1 to float\n"
            );
        }
        let declaration = match self.abilities.target.family() {
            Family::Gcn => {
                let function = "float @llvm.amdgcn.image.sample.2d.f32.f32";
                text += &format!(
                    "$r.x = call {function}(i32 1, float $r.s, float $r.t, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)\n"
                );
                format!("declare {function}(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)")
            }
            Family::R600 => {
                let function = "<4 x float> @llvm.r600.tex";
                text += &format!(
                    "$r.a = insertelement <4 x float> zeroinitializer, float $r.s, i32 0\n\
                     $r.b = insertelement <4 x float> $r.a, float $r.t, i32 1\n\
                     $r.c = call {function}(<4 x float> $r.b{}{})\n$r.x = extractelement <4 x float> $r.c, i32 0\n",
                    ", i32 0".repeat(5),
                    ", i32 1".repeat(4)
                );
                format!("declare {function}(<4 x float>{})", ", i32".repeat(9))
            }
        };
        text += "$r = bitcast float $r.x to i32";
        let operands = [(); 2].map(|()| self.operand(Spread::Divergent));
        let result = self.fresh_variable();
        out.push(Statement::Compute(
            result,
            Box::new(Instruction::new(SAMPLE, text, &operands).declaring(declaration)),
        ));
        out.push(self.absorb(Operand::Variable(result)));
    }

    /// Makes helpers of one lane in four.
    pub fn demotion(&mut self) -> Statement {
        let function = "void @llvm.amdgcn.wqm.demote";
        let bits = 3 << self.dice.between(0..=8);
        let text = format!(
            "$r.bits = and i32 $0, {bits}\n$r.stays = icmp ne i32 $r.bits, 0\ncall {function}(i1 $r.stays)"
        );
        let demotion = Instruction::new("demote", text, &[self.operand(Spread::Divergent)]);
        Statement::Compute(
            self.fresh_variable(),
            Box::new(demotion.declaring(format!("declare {function}(i1)")).with_effect()),
        )
    }
}

impl Case {
    pub(super) fn samples(&self) -> bool {
        self.statements()
            .any(|statement| matches!(statement, Statement::Compute(_, it) if it.name == SAMPLE))
    }

    /// Gives `launch` the texture, if the case has any use for one. On GCN some lanes start as helpers.
    pub fn bind_texture(&self, launch: &mut Launch, family: Family) {
        if !self.samples() {
            return;
        }
        for spec in ["image:64x64,mips,data=u8:16384=random", "sampler:nearest,mip=nearest,repeat"]
        {
            launch.bind(0, spec.parse::<Spec>().expect("it is well formed"));
        }
        if family == Family::Gcn {
            launch.exec = Some((self.input_seed * 0x1_0000_0001) | 1);
        }
    }
}
