//! Chips, instruction tables, encodings, listings and object files of AMD's R600-family and GCN GPUs.
