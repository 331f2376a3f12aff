//! `cargo xtask explain`

mod compounds;

use std::collections::BTreeSet as Set;

use anyhow::{Context, Error, Result, bail, ensure};
use calls::{Call, METHODS, Method, PRELUDE, independent_lanes};
use compounds::{COMPOUNDS, Compound, Kind, PLAIN};
use nvptx_atomics_spec::{Function, Gate, Order, Scope, Space, Table, Type};
use toolchain::{Profile, Target, Toolchain};

/// Show what one operation needs, and the PTX and SASS that it becomes
#[derive(clap::Args)]
pub struct Args {
    /// A method of Atomic, such as fetch_max, or a function, such as warp::store_add or atom::umax
    name: String,
    /// The value's type, such as f32, ptr or "[f16;2]"
    #[arg(value_name = "TYPE")]
    ty: Option<String>,
    /// The target, such as 80 or 90a
    #[arg(long, default_value = "90")]
    sm: String,
    /// The PTX version, such as 83 [default: the lowest that gives the target's best form]
    #[arg(long)]
    ptx: Option<String>,
    /// relaxed, acquire, release, acq_rel or seq_cst [default: the weakest]
    #[arg(long)]
    order: Option<String>,
    /// cta, cluster, gpu or sys [default: gpu]
    #[arg(long)]
    scope: Option<String>,
    /// global, shared, shared_cluster, generic or multimem [default: global]
    #[arg(long)]
    space: Option<String>,
}

/// A flag's name, and its value if it is given.
type Flag<'a> = (&'a str, &'a Option<String>);
type Axes = (Option<Space>, Option<Scope>, Option<Order>);

/// An operation with every choice made.
struct Subject {
    call: Call,
    gate: Gate,
    /// From where it is one instruction.
    native_gate: Option<Gate>,
    /// A constant expression for whether it is so in this build, where the crate has one.
    is_native: Option<String>,
    /// From where lanes combine their calls, if they ever do.
    combining_gate: Option<Gate>,
}

pub fn run(args: Args) -> Result<()> {
    let table = Table::builtin();
    ensure!(!PLAIN.contains(&&*args.name), "`{}` makes no atomic access; explain the method that does", args.name);
    let (method, compound) = (Method::named(&args.name), Compound::named(&args.name));
    let Subject { call, gate, native_gate, is_native, combining_gate } = match (method, compound) {
        (Some(method), _) => args.method(method, None)?,
        (_, Some(compound)) => args.method(compound.method(), Some(compound))?,
        _ => args.intrinsic(table.function(&args.name).with_context(|| unknown_name(table, &args.name))?)?,
    };

    let target = Target::from_flag(&args.sm)?;
    let version = match &args.ptx {
        Some(text) => table.level([format!("ptx_{}", text.replace('.', ""))]).map_err(Error::msg)?.ptx,
        None => {
            let sm = target.level()?.sm;
            let within_reach = native_gate.iter().chain(&combining_gate).filter(|better| better.sm <= sm);
            within_reach.fold(gate.ptx, |ptx, better| ptx.max(better.ptx))
        }
    };
    let target = target.with_ptx(version.number());
    let level = target.level()?;
    let missing = Vec::from_iter(table.missing(&level, &gate).iter().map(|any| any.join(" or ")));
    ensure!(missing.is_empty(), "`{}` needs {gate} here; raise --sm or --ptx to {}", args.name, missing.join(" and "));

    let tools = Toolchain::pinned()?;
    let is_native = is_native.unwrap_or_else(|| native_gate.iter().any(|gate| level.meets(gate)).to_string());
    let probe = format!("core::arch::asm!(\"// native {{}}\", const ({is_native}) as u8);");
    let source = PRELUDE.to_owned() + &calls::kernel("explained", &(probe + &call.statement()));
    let ptx = tools.compile(&source, &target, Profile::Release)?;

    println!("Call:    {}\nTarget:  {}, PTX {}\nGate:    {gate}", call.expression, target.name(), level.ptx);
    match (ptx.contains("// native 1"), native_gate) {
        (true, _) => println!("Native:  yes"),
        (false, Some(native)) if !level.meets(&native) => println!("Native:  no, emulated until {native}"),
        (false, _) => println!("Native:  no, emulated"),
    }
    match combining_gate {
        Some(gate) if level.meets(&gate) => println!("Lanes:   combine, and one makes that atomic for each cell"),
        Some(gate) => println!("Lanes:   each makes that atomic, until {gate}"),
        None => {}
    }
    println!("\nPTX:");
    let body = ptx.lines().skip_while(|line| *line != "{").skip(1).take_while(|line| *line != "}");
    for line in body.filter(|line| !["", "//", ".reg"].contains(&line.split_whitespace().next().unwrap_or(""))) {
        let words = Vec::from_iter(line.split_whitespace()).join(" ");
        println!("{}{words}", if line.ends_with(':') { "  " } else { "    " });
    }
    if !target.assembles() {
        println!("\nSASS: none, since the pinned ptxas does not read PTX {}", level.ptx);
        return Ok(());
    }
    let sass = &tools.disassemble(&tools.assemble(&ptx, target.name())?)?["explained"];
    println!("\nSASS, {} instructions{}:", sass.len(), if sass.loops() { " with a loop" } else { "" });
    sass.iter().for_each(|instruction| println!("    {}", instruction.text));
    Ok(())
}

impl Args {
    /// `method`, or a `compound` that is like it.
    fn method(&self, method: &Method, compound: Option<&Compound>) -> Result<Subject> {
        let kind = compound.map_or(Kind::Alias, |compound| compound.kind);
        let has_cell = !matches!(kind, Kind::Reduction | Kind::Sum);
        let takes = |&ty: &Type| kind != Kind::Sum && compound.map_or(method.takes(ty), |compound| compound.takes(ty));
        let spaces = Space::ALL.iter().copied().filter(|&space| has_cell && space != Space::Multimem);
        let scopes = Scope::ALL.iter().copied().filter(|_| has_cell);
        let orders = method.orders().iter().copied().filter(|_| has_cell && kind != Kind::Aggregate);

        // Only `ExactSum` has no type, and its terms are `f32`.
        let ty = self.ty(Type::all().filter(takes))?.or("f32".parse().ok()).context("the table has `f32`")?;
        let (space, scope, order) = self.axes(spaces.collect(), scopes.collect(), orders.collect())?;
        let (space, scope) = (space.unwrap_or(Space::Global), scope.unwrap_or(Scope::Gpu));
        let (order, cell) = (order.unwrap_or(Order::Relaxed), Method::cell_type(ty, space, scope));

        let plain = Subject {
            call: compound.map_or_else(|| method.call(ty, space, scope, order), |it| it.call(ty, space, scope, order)),
            gate: method.gate(ty, space, scope).context("no target has this")?,
            native_gate: method.native_gate(ty, space, scope),
            is_native: Some(format!("<{cell} as Supports<op::{}>>::NATIVE", method.op)),
            combining_gate: None,
        };
        Ok(match kind {
            Kind::Alias => plain,
            Kind::Sequence | Kind::Sum => Subject { native_gate: None, is_native: None, ..plain },
            Kind::Aggregate => {
                let finds_lanes = gate_of("warp::active_mask", None).context("the table has `active_mask`")?;
                Subject { combining_gate: Some(finds_lanes.and(independent_lanes())), ..plain }
            }
            Kind::Reduction => {
                let mut reductions = method.intrinsics.iter().map(|path| path.replace("atom::", "redux::"));
                let native_gate = reductions.find_map(|path| gate_of(&path, Some(ty)));
                Subject { gate: independent_lanes().clone(), native_gate, is_native: None, ..plain }
            }
        })
    }

    fn intrinsic(&self, function: Function<'_>) -> Result<Subject> {
        let ty = self.ty(function.rows().filter_map(|row| row.ty))?;
        let forms = || function.forms().filter(|form| form.row.ty == ty);
        let (spaces, scopes) = (forms().filter_map(|it| it.space), forms().filter_map(|it| it.scope));
        let (space, scope, order) =
            self.axes(spaces.collect(), scopes.collect(), forms().filter_map(|it| it.order).collect())?;
        let form = function.form(ty, space, scope, order).context("no target has this")?;
        let (call, gate) = (calls::intrinsic(&form), form.gate());
        Ok(Subject { call, native_gate: Some(gate.clone()), gate, is_native: None, combining_gate: None })
    }

    /// The choices, among those that are valid.
    fn axes(&self, spaces: Set<Space>, scopes: Set<Scope>, orders: Set<Order>) -> Result<Axes> {
        let space = choose(("space", &self.space), spaces, Space::keyword, Space::Global)?;
        let scope = choose(("scope", &self.scope), scopes, Scope::keyword, Scope::Gpu)?;
        Ok((space, scope, choose(("order", &self.order), orders, Order::keyword, Order::Relaxed)?))
    }

    /// The type, which must be given if the operation has any.
    fn ty(&self, valid: impl Iterator<Item = Type>) -> Result<Option<Type>> {
        let (valid, name) = (Vec::from_iter(valid), &self.name);
        let choices = Vec::from_iter(valid.iter().map(Type::to_string)).join(", ");
        match self.ty.as_ref().map(|text| (text, text.parse())) {
            None if valid.is_empty() => Ok(None),
            None => bail!("`{name}` needs a type; give one of: {choices}"),
            Some((_, Ok(ty))) if valid.contains(&ty) => Ok(Some(ty)),
            Some(_) if valid.is_empty() => bail!("`{name}` has no type; leave it out"),
            Some((text, _)) => bail!("`{name}` does not take `{text}`; give one of: {choices}"),
        }
    }
}

/// The gate of a function of the table that has no choice but its type.
fn gate_of(path: &str, ty: Option<Type>) -> Option<Gate> {
    Some(Table::builtin().function(path)?.form(ty, None, None, None)?.gate())
}

/// The given choice, else the usual one, else the first. `None` if the operation has no such choice.
fn choose<T: Copy + Ord>(option: Flag, valid: Set<T>, keyword: fn(T) -> String, usual: T) -> Result<Option<T>> {
    let (flag, given) = option;
    let Some(given) = given else { return Ok(valid.get(&usual).or(valid.first()).copied()) };
    ensure!(!valid.is_empty(), "this operation has no {flag}; leave out --{flag}");
    let choices = Vec::from_iter(valid.iter().map(|&choice| keyword(choice))).join(", ");
    let found = valid.into_iter().find(|&choice| keyword(choice) == *given);
    found.map(Some).with_context(|| format!("this operation has no {flag} `{given}`; give one of: {choices}"))
}

fn unknown_name(table: &Table, name: &str) -> String {
    let names = METHODS.iter().map(|method| method.name).chain(COMPOUNDS.iter().map(|compound| compound.name));
    let (others, methods): (Vec<_>, Vec<_>) = names.partition(|name| name.contains("::"));
    let (methods, others) = (methods.join(", "), others.join(", "));
    let public = table.functions().filter(|function| !function.instruction.is_internal());
    let intrinsics = Vec::from_iter(public.map(Function::path)).join(", ");
    format!(
        "unknown operation `{name}`\n\nMethods of Atomic: {methods}\n\nBuilt on it: {others}\n\nIntrinsics: {intrinsics}"
    )
}
