//! The methods and `warp` functions that are not one of [`calls::METHODS`].

use calls::{Call, Method, input};
use nvptx_atomics_spec::{Class, Order, Scope, Space, Type};

/// A call that takes the types, orderings and gate of the method that it is `like`, or fewer types.
pub struct Compound {
    pub name: &'static str,
    like: &'static str,
    pub kind: Kind,
    only: Filter,
    /// In terms of its `NAME`, the `CELL` or a slice of `CELLS`, `FIRST`, `SECOND`, a `COUNT` and the `ORDER`.
    rust: &'static str,
}

type Filter = fn(Type) -> bool;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One use of the method.
    Alias,
    /// Several steps, on any target.
    Sequence,
    /// The method, relaxed, by one lane for each cell.
    Aggregate,
    /// A reduction across lanes, which has no cell.
    Reduction,
    /// A method of `ExactSum`, which leaves nothing to choose.
    Sum,
}

/// The methods of `Atomic` that make no atomic access.
pub const PLAIN: [&str; 11] = [
    "new",
    "new_sys",
    "from_mut",
    "from_mut_slice",
    "from_ptr",
    "from_raw_parts",
    "with_scope",
    "as_ptr",
    "ptr",
    "get_mut",
    "into_inner",
];

const CAS: &str = "compare_exchange";
const ANY: Filter = |_| true;
const BOOL: Filter = |ty| ty.class() == Class::Bool;
const POINTER: Filter = |ty| ty.class() == Class::Pointer;
const REDUCIBLE: Filter = |ty| ty.elements() == 1 && matches!(ty.bytes(), 4 | 8) && !POINTER(ty);
const COMBINABLE: Filter = |ty| REDUCIBLE(ty) || ty.class() == Class::Float;
const COUNTER: Filter = |ty| REDUCIBLE(ty) && ty.class() != Class::Float;

const fn row(name: &'static str, like: &'static str, kind: Kind, only: Filter, rust: &'static str) -> Compound {
    Compound { name, like, kind, only, rust }
}

#[rustfmt::skip]
pub const COMPOUNDS: &[Compound] = {
    use Kind::*;
    &[
        row("compare_exchange_weak", CAS, Alias, ANY, "CELL.NAME(FIRST, SECOND, ORDER, Relaxed).unwrap_or_else(|found| found)"),
        row("update", CAS, Sequence, ANY, "CELL.NAME(ORDER, Relaxed, |_| FIRST)"),
        row("try_update", CAS, Sequence, ANY, "CELL.NAME(ORDER, Relaxed, |_| Some(FIRST)).unwrap_or_else(|found| found)"),
        row("fetch_update", CAS, Sequence, ANY, "CELL.NAME(ORDER, Relaxed, |_| Some(FIRST)).unwrap_or_else(|found| found)"),
        row("wait_until", "wait", Alias, ANY, "CELL.NAME(|value| value == FIRST, ORDER)"),
        row("wait_with_backoff", "wait", Alias, ANY, "CELL.NAME(FIRST, COUNT as u32, ORDER)"),
        row("wait_until_with_backoff", "wait", Alias, ANY, "CELL.NAME(|value| value == FIRST, COUNT as u32, ORDER)"),
        row("fetch_not", "fetch_xor", Alias, BOOL, "CELL.NAME(ORDER)"),
        row("fetch_ptr_add", "swap", Alias, POINTER, "CELL.NAME(COUNT, ORDER)"),
        row("fetch_ptr_sub", "swap", Alias, POINTER, "CELL.NAME(COUNT, ORDER)"),
        row("fetch_byte_add", "swap", Alias, POINTER, "CELL.NAME(COUNT, ORDER)"),
        row("fetch_byte_sub", "swap", Alias, POINTER, "CELL.NAME(COUNT, ORDER)"),
        row("store_add_at", "store_add", Alias, ANY, "CELLS.NAME(COUNT % 1024, FIRST, ORDER)"),
        row("warp::store_add", "store_add", Aggregate, COMBINABLE, "NAME(CELL, FIRST)"),
        row("warp::store_min", "store_min", Aggregate, COMBINABLE, "NAME(CELL, FIRST)"),
        row("warp::store_max", "store_max", Aggregate, COMBINABLE, "NAME(CELL, FIRST)"),
        row("warp::store_and", "store_and", Aggregate, COMBINABLE, "NAME(CELL, FIRST)"),
        row("warp::store_or", "store_or", Aggregate, COMBINABLE, "NAME(CELL, FIRST)"),
        row("warp::fetch_add", "fetch_add", Aggregate, COMBINABLE, "NAME(CELL, FIRST)"),
        row("warp::fetch_increment", "fetch_add", Aggregate, COUNTER, "NAME(CELL)"),
        row("warp::reduce_add", "fetch_add", Reduction, REDUCIBLE, "NAME(FIRST, u32::MAX)"),
        row("warp::reduce_min", "fetch_min", Reduction, REDUCIBLE, "NAME(FIRST, u32::MAX)"),
        row("warp::reduce_max", "fetch_max", Reduction, REDUCIBLE, "NAME(FIRST, u32::MAX)"),
        row("warp::reduce_and", "fetch_and", Reduction, REDUCIBLE, "NAME(FIRST, u32::MAX)"),
        row("warp::reduce_or", "fetch_or", Reduction, REDUCIBLE, "NAME(FIRST, u32::MAX)"),
        row("warp::reduce_xor", "fetch_xor", Reduction, REDUCIBLE, "NAME(FIRST, u32::MAX)"),
        row("ExactSum::add", "store_add", Sum, ANY, "NAME(ExactSum::from_ptr(cell.cast()), FIRST)"),
        row("ExactSum::total", "load", Sum, ANY, "NAME(ExactSum::from_ptr(cell.cast()))"),
    ]
};

impl Compound {
    pub fn named(name: &str) -> Option<&'static Self> {
        COMPOUNDS.iter().find(|compound| compound.name == name)
    }

    pub fn method(&self) -> &'static Method {
        Method::named(self.like).expect("each row is like a method")
    }

    pub fn takes(&self, ty: Type) -> bool {
        (self.only)(ty) && self.method().takes(ty)
    }

    pub fn call(&self, ty: Type, space: Space, scope: Scope, order: Order) -> Call {
        let (value, cell) = (Method::value_type(ty), Method::cell_type(ty, space, scope));
        let words = [
            ("NAME", self.name.to_owned()),
            ("CELLS", format!("<{cell}>::from_raw_parts(cell as *mut {value}, 1024)")),
            ("CELL", format!("<{cell}>::from_ptr(cell as *mut {value})")),
            ("FIRST", input(0, &value)),
            ("SECOND", input(1, &value)),
            ("COUNT", input(1, "usize")),
            ("ORDER", order.to_string()),
        ];
        let expression = words.iter().fold(self.rust.to_owned(), |rust, (word, text)| rust.replace(word, text));
        Call { expression, result: (!self.method().is_store()).then_some(value) }
    }
}

#[test]
fn each_call_compiles_for_the_first_and_last_type_that_it_takes() -> anyhow::Result<()> {
    let statements = COMPOUNDS.iter().flat_map(|compound| {
        let taken = Vec::from_iter(Type::all().filter(|&ty| compound.takes(ty)));
        let ends =
            if compound.kind == Kind::Sum { ["f32".parse().unwrap(); 2] } else { [taken[0], taken[taken.len() - 1]] };
        ends.map(|ty| compound.call(ty, Space::Global, Scope::Gpu, Order::Relaxed).statement())
    });
    let source = calls::PRELUDE.to_owned() + &calls::kernel("all", &String::from_iter(statements));
    let target = toolchain::Target::new("sm_90")?.with_ptx(86);
    toolchain::Toolchain::pinned()?.compile(&source, &target, toolchain::Profile::Release).map(drop)
}
