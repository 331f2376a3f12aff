//! The written part of the conformance kernels, which generated calls plug into.
//!
//! A device source includes by path those of the modules that its target has.
#![cfg_attr(target_arch = "nvptx64", no_std, feature(asm_experimental_arch))]

pub mod cluster;
pub mod harness;
pub mod litmus;
