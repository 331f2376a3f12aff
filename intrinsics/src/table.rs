//! Everything that is generated from `spec/table.def`.
#![allow(non_camel_case_types, unused, missing_docs, reason = "what is used depends on the features and the target")]

nvptx_atomics_macros::table!();
