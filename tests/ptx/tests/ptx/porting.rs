//! Every Rust call in `docs/porting.md` compiles and assembles, and emits the instruction that its row gives.

use crate::{
    emitted::{Module, tools},
    targets::target,
};
use toolchain::Profile;

/// The names that the page's calls use.
const SETUP: &str = "
    let (p, s, f, h) = (cell.cast::<u32>(), cell.cast::<i32>(), cell.cast::<f32>(), cell.cast::<half::f16>());
    let (f4, wide, mbar) = (cell.cast::<[f32; 4]>(), cell.cast::<u128>(), out.cast::<u64>());
    let (a, af) = (Atomic::<u32>::from_ptr(p), Atomic::<f32>::from_ptr(f));
    let (lock, slots) = (<sync::Mutex<u32>>::from_ptr(cell.cast()), <sync::Semaphore>::from_ptr(cell.cast()));
    let (done, step) = (<sync::Latch>::from_ptr(cell.cast()), <sync::Barrier>::from_ptr(cell.cast()));
    let (bins, bar, phase): (Ptr<u32, Shared>, Ptr<u64, Shared>, mbarrier::Phase) = *input.cast();
    let [v, e, mask, rank]: [u32; 4] = *input.cast();
    let (i, x, policy): (i32, f32, CachePolicy) = *input.cast();";

#[test]
fn every_row_of_the_porting_guide_is_true() {
    let page = include_str!("../../../../docs/porting.md");
    let rows = page.lines().filter(|line| line.starts_with("| `")).map(|line| {
        let cells = Vec::from_iter(line.trim_matches(['|', ' ']).split(" | "));
        let [.., call, opcodes] = cells[..] else { panic!("{line}") };
        (call.trim_matches('`').replace("\\|", "|"), opcodes.trim_matches('`'))
    });
    let (calls, expected): (Vec<_>, Vec<_>) = rows.unzip();
    assert!(calls.len() > 50);
    let statements =
        Vec::from_iter(calls.iter().map(|call| format!("{SETUP} core::ptr::write_volatile(out.cast(), {call});")));
    let module = Module::compile(&statements, 1, &target("sm_100a", 87), Profile::Release);
    tools().assemble(&module.ptx, "sm_100a").unwrap();
    for (index, (call, expected)) in calls.iter().zip(expected).enumerate() {
        let opcodes = module.accesses(index);
        match expected.strip_suffix("`, and more") {
            Some(one) => assert!(opcodes.len() > 1 && opcodes.contains(&one), "{call}: {opcodes:?}"),
            None => assert_eq!(opcodes.join("; "), expected, "{call}"),
        }
    }
}
