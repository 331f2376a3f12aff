use nvptx_atomics::nvptx_atomics;

macro_rules! declare {
    ($item:item, $block:block) => {
        #[nvptx_atomics(order = strong)]
        pub mod ops {
            #[op(add)]
            $item

            pub fn other() -> u32 $block
        }
    };
}

declare!(pub unsafe fn bump(cell: *mut u32, by: u32);, { missing });

fn main() {}
