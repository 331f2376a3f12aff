//! One call, and what it should do.

use calls::Call;
use launch::model::Op;
use nvptx_atomics_spec::{Scope, Space, Type};
use serde::{Deserialize, Serialize};

use crate::layout::Place;

/// What a call returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    Nothing,
    /// The cell's previous value.
    Old,
    /// Whether a CAS matched.
    Matched,
    /// The cell's value, loaded after the call.
    Reloaded,
}

/// Who makes a call together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Team {
    /// Each thread for itself.
    Thread,
    /// Any lanes, which combine their updates.
    Aggregate,
    /// The lanes of the mask in the second operand, which combine the first. There is no cell.
    Reduction,
    /// The lanes of the mask in the second operand. Each stores the first to its cell, and after `warp::sync` returns
    /// the cell that is as many bytes away as the second operand's next 32 bits say.
    Barrier,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    /// Rust, in terms of `cell`, `input` and `out`.
    pub statement: String,
    #[serde(with = "serde_with::As::<serde_with::DisplayFromStr>")]
    pub ty: Type,
    pub op: Op,
    pub output: Output,
    pub team: Team,
    /// The widest set of threads that may share the cell.
    #[serde(with = "serde_with::As::<serde_with::DisplayFromStr>")]
    pub scope: Scope,
    pub places: Vec<Place>,
    /// Whether to run it under contention too.
    pub contended: bool,
    /// Whether a reduction takes its operands' magnitudes.
    pub magnitudes: bool,
    /// The forms of the table that it checks. A method has none.
    pub forms: Vec<String>,
    pub(crate) traits: Vec<String>,
    /// The place, if the compiler is to know it.
    pub(crate) fixed: Option<Place>,
}

impl Case {
    /// An uncontended case for one thread, in each place that an instruction of `space` can reach.
    pub(crate) fn new(name: String, call: &Call, ty: Type, op: Op, space: Space, scope: Scope) -> Self {
        let places = match space {
            Space::Generic => vec![Place::Global, Place::Shared],
            Space::Shared => vec![Place::Shared],
            Space::SharedCluster => vec![Place::Remote],
            _ => vec![Place::Global],
        };
        Self {
            name,
            statement: call.statement(),
            ty,
            op,
            output: if call.result.is_some() { Output::Old } else { Output::Nothing },
            team: Team::Thread,
            scope,
            fixed: (places == [Place::Remote]).then_some(Place::Remote),
            places,
            contended: false,
            magnitudes: false,
            forms: Vec::new(),
            traits: Vec::new(),
        }
    }

    /// A `Generic` cell of `Atomic` may be on the stack too.
    pub(crate) fn or_on_stack(mut self, space: Space) -> Self {
        self.places.extend((space == Space::Generic).then_some(Place::Stack));
        self
    }

    /// A mask may name lanes that have exited. They do so at once only in a kernel that has no barrier.
    pub(crate) fn under_mask(self, team: Team) -> Self {
        Self { team, fixed: Some(Place::Global), ..self }
    }

    /// The same call, where the compiler can tell the place.
    pub(crate) fn fixed_in(&self, place: Place) -> Self {
        let name = format!("{}, known to be {place:?}", self.name);
        let traits = vec![format!("{:?} of {} bytes in {place:?}", self.op, self.ty.bytes())];
        let contended = place == Place::Remote;
        Self { name, fixed: Some(place), places: vec![place], contended, traits, ..self.clone() }
    }
}

/// Whether a contended cell in `space` should have `scope`: one that lets the most threads share it.
pub(crate) fn suits_contention(space: Option<Space>, scope: Option<Scope>) -> bool {
    match (space, scope) {
        (Some(Space::Global), Some(scope)) => scope >= Scope::Gpu,
        (Some(Space::SharedCluster), Some(scope)) => scope >= Scope::Cluster,
        _ => true,
    }
}

pub(crate) fn type_named(name: &str) -> Type {
    name.parse().expect("the table has the type")
}
