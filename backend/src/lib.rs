//! wavesim's compiler: LLVM MIR and IR in, R600-family and GCN machine code out.
