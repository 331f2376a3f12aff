#[op(add)]
pub unsafe fn bump(cell: *mut u32, by: u32);
