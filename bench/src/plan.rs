//! What to measure, and in which order.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::cases::CASES;
use crate::layout::Layout::{self, Bins, Few, InOrder, One, Scattered, Whole};
use crate::source::Shape;
use crate::{aims, whole};

/// The layouts that differ most come first.
const TELLING: [Layout; 5] = [Few, InOrder, One, Scattered, Bins];

/// One kernel in one layout.
#[derive(Serialize, Deserialize)]
pub struct Task {
    /// The case's. A whole kernel's starts with `whole_`, so that a filter can pick them all.
    pub name: String,
    /// Its place in [`CASES`], or in [`whole::KERNELS`].
    pub number: usize,
    pub layout: Layout,
}

/// The tasks for the kernels that the target `has`. Those of a single aim come first, and then one layout after another.
pub fn tasks(has: &BTreeSet<String>) -> Vec<Task> {
    let mut tasks = Vec::new();
    for (number, case) in CASES.iter().enumerate().filter(|(_, case)| has.contains(&case.kernel.name)) {
        let layouts = case.row.layouts.iter().filter(|&&layout| case.kernel.shape != Shape::Shared || layout <= Bins);
        tasks.extend(layouts.map(|&layout| Task { name: case.name.clone(), number, layout }));
    }
    let whole = whole::KERNELS.iter().enumerate().filter(|(_, (name, ..))| has.contains(*name));
    tasks.extend(whole.map(|(number, (name, ..))| Task { name: format!("whole_{name}"), number, layout: Whole }));
    tasks.sort_by_key(|it| (!aims::singles_out(&it.name, it.layout), TELLING.iter().position(|&one| one == it.layout)));
    tasks
}

/// The name of every kernel that has a case.
pub fn kernel_names() -> BTreeSet<String> {
    CASES.iter().map(|case| &*case.kernel.name).chain(whole::KERNELS.map(|it| it.0)).map(String::from).collect()
}

#[test]
fn every_aim_names_tasks_that_exist_and_those_come_first() {
    let tasks = tasks(&kernel_names());
    let first = Vec::from_iter(tasks.iter().take_while(|task| aims::singles_out(&task.name, task.layout)));
    let names = aims::AIMS.iter().flat_map(|aim| aim.kernels.unwrap_or_default().iter().map(move |name| (aim, name)));
    for (aim, name) in names {
        let is_first = |&layout: &Layout| first.iter().any(|task| task.name == *name && task.layout == layout);
        assert!(aim.layouts.iter().all(is_first), "{name}");
    }
}
