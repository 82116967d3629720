//! The rows of vertex-fetch and texture operations.

use FetchFormat::{Memory, Texture, Vertex};

use super::{all, before_evergreen, from_evergreen, not_r600, table};

/// The encoding of an instruction in a fetch clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchFormat {
    /// A read of a buffer.
    Vertex,
    /// A texture operation.
    Texture,
    /// An access to scratch memory or the global data share, whose fields are not modelled.
    Memory,
}

impl FetchOp {
    /// Its encoding.
    pub fn format(self) -> FetchFormat {
        self.row().traits
    }

    /// Whether it reads its source in the other lanes of the quad.
    pub fn takes_derivatives(self) -> bool {
        use FetchOp::*;
        let samples = matches!(self, Sample | SampleLb | SampleC | SampleCLb);
        samples || matches!(self, GetLod | GetGradientsH | GetGradientsV | KeepGradients)
    }
}

table! {
    /// An operation of a fetch clause.
    pub enum FetchOp: FetchFormat {
        // Buffer reads.
        Vfetch           "VFETCH"             all(0x00),            Vertex, [
            "VTX_READ_8_eg", "VTX_READ_16_eg", "VTX_READ_32_eg", "VTX_READ_64_eg",
            "VTX_READ_128_eg", "VTX_READ_8_cm", "VTX_READ_16_cm", "VTX_READ_32_cm",
            "VTX_READ_64_cm", "VTX_READ_128_cm", "TEX_VTX_CONSTBUF", "TEX_VTX_TEXBUF"
        ];
        Semantic         "SEMANTIC"           all(0x01),            Vertex, [];
        GetBufferResinfo "GET_BUFFER_RESINFO" from_evergreen(0x0E), Vertex, [];

        // Scratch memory and the global data share.
        Mem "MEM" not_r600(all(0x02)), Memory, [];

        // Texture queries and state.
        Ld                 "LD"                    all(0x03),              Texture, ["TEX_LD", "TEX_LDPTR"];
        GetTextureResinfo  "GET_TEXTURE_RESINFO"   all(0x04),              Texture, ["TEX_GET_TEXTURE_RESINFO"];
        GetNumberOfSamples "GET_NUMBER_OF_SAMPLES" all(0x05),              Texture, [];
        GetLod             "GET_LOD"               all(0x06),              Texture, [];
        GetGradientsH      "GET_GRADIENTS_H"       all(0x07),              Texture, ["TEX_GET_GRADIENTS_H"];
        GetGradientsV      "GET_GRADIENTS_V"       all(0x08),              Texture, ["TEX_GET_GRADIENTS_V"];
        GetLerp            "GET_LERP"              before_evergreen(0x09), Texture, [];
        SetTextureOffsets  "SET_TEXTURE_OFFSETS"   from_evergreen(0x09),   Texture, [];
        KeepGradients      "KEEP_GRADIENTS"        not_r600(all(0x0A)),    Texture, [];
        SetGradientsH      "SET_GRADIENTS_H"       all(0x0B),              Texture, ["TEX_SET_GRADIENTS_H"];
        SetGradientsV      "SET_GRADIENTS_V"       all(0x0C),              Texture, ["TEX_SET_GRADIENTS_V"];
        Pass               "PASS"                  all(0x0D),              Texture, [];
        SetCubemapIndex    "SET_CUBEMAP_INDEX"     before_evergreen(0x0E), Texture, [];
        Fetch4             "FETCH4"                before_evergreen(0x0F), Texture, [];

        // Texture samples.
        Sample     "SAMPLE"        all(0x10),              Texture, ["TEX_SAMPLE"];
        SampleL    "SAMPLE_L"      all(0x11),              Texture, ["TEX_SAMPLE_L"];
        SampleLb   "SAMPLE_LB"     all(0x12),              Texture, ["TEX_SAMPLE_LB"];
        SampleLz   "SAMPLE_LZ"     all(0x13),              Texture, [];
        SampleG    "SAMPLE_G"      all(0x14),              Texture, ["TEX_SAMPLE_G"];
        SampleGL   "SAMPLE_G_L"    before_evergreen(0x15), Texture, [];
        Gather4    "GATHER4"       from_evergreen(0x15),   Texture, [];
        SampleGLb  "SAMPLE_G_LB"   all(0x16),              Texture, [];
        SampleGLz  "SAMPLE_G_LZ"   before_evergreen(0x17), Texture, [];
        Gather4O   "GATHER4_O"     from_evergreen(0x17),   Texture, [];
        SampleC    "SAMPLE_C"      all(0x18),              Texture, ["TEX_SAMPLE_C"];
        SampleCL   "SAMPLE_C_L"    all(0x19),              Texture, ["TEX_SAMPLE_C_L"];
        SampleCLb  "SAMPLE_C_LB"   all(0x1A),              Texture, ["TEX_SAMPLE_C_LB"];
        SampleCLz  "SAMPLE_C_LZ"   all(0x1B),              Texture, [];
        SampleCG   "SAMPLE_C_G"    all(0x1C),              Texture, ["TEX_SAMPLE_C_G"];
        SampleCGL  "SAMPLE_C_G_L"  before_evergreen(0x1D), Texture, [];
        Gather4C   "GATHER4_C"     from_evergreen(0x1D),   Texture, [];
        SampleCGLb "SAMPLE_C_G_LB" all(0x1E),              Texture, [];
        SampleCGLz "SAMPLE_C_G_LZ" before_evergreen(0x1F), Texture, [];
        Gather4CO  "GATHER4_C_O"   from_evergreen(0x1F),   Texture, [];
    }
}
