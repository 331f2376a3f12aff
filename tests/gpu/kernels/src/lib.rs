//! The written part of the conformance kernels, which generated calls plug into.
//!
//! A module's source includes by path the files that it names, so each builds only for the targets that use it. No
//! file may have the name of a module of `nvptx_atomics`.
//!
//! A barrier of a target below sm_70 must be inlined, and so must a call whose space the compiler is to know.
#![no_std]
#![cfg(target_arch = "nvptx64")]
#![feature(asm_experimental_arch)]

pub mod arrays;
mod declare;
pub mod exchanges;
pub mod halves;
pub mod jobs;
pub mod layout;
pub mod litmus;
pub mod locks;
pub mod meetings;
pub mod phases;
pub mod plumbing;
pub mod remote;
pub mod sums;
pub mod twins;
