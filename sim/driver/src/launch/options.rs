//! The options of one launch. Each is declared here and nowhere else.

use std::collections::BTreeMap;

use clap::Arg;
use wavesim_isa::Family;
use wavesim_isa::image::Shape;

use super::Spec;
use super::spec::Bare;
use crate::Part;
use crate::options::{Choice, Value, ValueError, by_name, options, repeated, single};

options! {
    /// One dispatch of one kernel. What is left out is chosen to suit the kernel.
    pub struct Launch in "Launch" {
        /// The function to run.
        kernel: Option<String> = single("kernel", "NAME");
        /// Work-items in the grid, in one to three dimensions.
        grid: Vec<u32> = sizes("grid");
        /// Work-items in a work-group.
        group: Vec<u32> = sizes("group");
        /// OpenCL's global offset.
        offset: Vec<u32> = sizes("offset");
        /// Dynamic local memory for each work-group, as HIP's third launch parameter.
        local_bytes: Option<u32> = single("local-bytes", "N");
        /// The kernel's arguments, in order: `u32=7`, `u32:256`, `u32:256=iota`,
        /// `f32:64=random(-1,1)`, `u32@FILE`, `{i32=1,f32=2}`, `local:1024`, `image@FILE`,
        /// `sampler:linear`.
        args: Vec<Spec> = repeated("arg", "SPEC");
        /// A live-in register, such as `vgpr4=iota` or `t1_x=f32=1.5`.
        regs: BTreeMap<String, Spec> = repeated("reg", "NAME=SPEC");
        /// The lanes of each wavefront that start active.
        exec: Option<u64> = single("exec", "MASK");
        /// Bind a shader's constant buffer.
        cbufs: BTreeMap<u32, Spec> = repeated("cbuf", "N=SPEC") => |_| R600_ONLY;
        /// Bind a shader's fetch buffer.
        resources: BTreeMap<u32, Spec> = repeated("resource", "N=SPEC") => |_| R600_ONLY;
        /// The distance between the elements of a fetch buffer; by default, as far as its fetches
        /// reach.
        strides: BTreeMap<u32, u32> = repeated("stride", "N=BYTES") => |_| R600_ONLY;
        /// Bind a buffer or an `image@FILE` to a random-access target.
        rats: BTreeMap<u32, Spec> = repeated("rat", "N=SPEC") => |_| R600_ONLY;
        /// Bind a shader's texture: `wall.png`, `wall.png,mips`, `sky.png,shape=cube`,
        /// `dump.raw,size=64x64,format=5_6_5_unorm`.
        images: BTreeMap<u32, Bare<true>> = repeated("image", "N=FILE");
        /// Bind a shader's sampler: `linear`, `nearest,repeat`, `linear,mip=linear,border`.
        samplers: BTreeMap<u32, Bare<false>> = repeated("sampler", "N=SPEC");
        /// Run a pixel shader over a rectangle of this size, in quads.
        pixels: Vec<u32> = single("pixels", "W,H").value_delimiter(',');
        /// A pixel shader's attribute: 4 values, or 4 for each of the top left, top right and
        /// bottom left corners.
        attributes: BTreeMap<u32, Spec> = repeated("attribute", "N=SPEC");
        /// With --undeclared-memory, the shape of an image whose instruction does not state it.
        #[serde(with = "by_name")]
        image_shape: Option<Shape> = single("image-shape", "SHAPE");
    }
}

const R600_ONLY: [Part; 1] = [Part::Family(Family::R600)];

fn sizes(long: &'static str) -> Arg {
    single(long, "X[,Y[,Z]]").value_delimiter(',')
}

impl Choice for Shape {
    const ALL: &[Self] = &Self::ALL;

    fn name(self) -> &'static str {
        Shape::name(self)
    }
}

impl<const IS_IMAGE: bool> Value for Bare<IS_IMAGE> {
    fn parse(word: &str) -> Result<Self, ValueError> {
        Ok(word.parse()?)
    }

    fn word(&self) -> String {
        self.clone().into()
    }
}

impl Launch {
    /// Binds an image or a sampler to a number, as `--image` and `--sampler` do.
    pub fn bind(&mut self, number: u32, spec: Spec) {
        match spec {
            Spec::Sampler(_) => drop(self.samplers.insert(number, Bare(spec))),
            _ => drop(self.images.insert(number, Bare(spec))),
        }
    }

    pub(super) fn specs_mut(&mut self) -> impl Iterator<Item = &mut Spec> {
        let bound = self.cbufs.values_mut().chain(self.resources.values_mut());
        let images = self.images.values_mut().map(|Bare(spec)| spec);
        let bound =
            bound.chain(self.rats.values_mut()).chain(self.attributes.values_mut()).chain(images);
        self.args.iter_mut().chain(self.regs.values_mut()).chain(bound)
    }
}
