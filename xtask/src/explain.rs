//! `cargo xtask explain`

use anyhow::{Context, Error, Result, bail, ensure};
use calls::{Call, METHODS, Method, PRELUDE};
use nvptx_atomics_spec::{Function, Gate, Order, Scope, Space, Table, Type};
use toolchain::{Profile, Target, Toolchain};

/// Show what one operation needs, and the PTX and SASS that it becomes
#[derive(clap::Args)]
pub struct Args {
    /// A method of Atomic, such as fetch_max, or an intrinsic, such as atom::umax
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

/// An operation with every choice made.
struct Subject {
    call: Call,
    gate: Gate,
    /// From where it is one instruction.
    native_gate: Option<Gate>,
    /// A constant expression for whether it is so in this build.
    is_native: String,
}

pub fn run(args: Args) -> Result<()> {
    let table = Table::builtin();
    let Subject { call, gate, native_gate, is_native } = match Method::named(&args.name) {
        Some(method) => args.method(method)?,
        None => args.intrinsic(table.function(&args.name).with_context(|| unknown_name(table, &args.name))?)?,
    };

    let target = Target::from_flag(&args.sm)?;
    let version = match &args.ptx {
        Some(text) => table.level([format!("ptx_{}", text.replace('.', ""))]).map_err(Error::msg)?.ptx,
        None => {
            let sm = target.level()?.sm;
            native_gate.iter().filter(|native| native.sm <= sm).fold(gate.ptx, |ptx, native| ptx.max(native.ptx))
        }
    };
    let target = target.with_ptx(version.number());
    let level = target.level()?;
    let missing = Vec::from_iter(table.missing(&level, &gate).iter().map(|any| any.join(" or ")));
    ensure!(missing.is_empty(), "`{}` needs {gate} here; raise --sm or --ptx to {}", args.name, missing.join(" and "));

    let tools = Toolchain::pinned()?;
    let probe = format!("core::arch::asm!(\"// native {{}}\", const ({is_native}) as u8);");
    let source = PRELUDE.to_owned() + &calls::kernel("explained", &(probe + &call.statement()));
    let ptx = tools.compile(&source, &target, Profile::Release)?;

    println!("Call:    {}\nTarget:  {}, PTX {}\nGate:    {gate}", call.expression, target.name(), level.ptx);
    match (ptx.contains("// native 1"), native_gate) {
        (true, _) => println!("Native:  yes"),
        (false, Some(native)) if !level.meets(&native) => println!("Native:  no, emulated until {native}"),
        (false, _) => println!("Native:  no, emulated"),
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
    for instruction in &sass.instructions {
        println!("    {}", instruction.text);
    }
    Ok(())
}

impl Args {
    fn method(&self, method: &Method) -> Result<Subject> {
        let ty = self.ty(Type::all().filter(|&ty| method.takes(ty)))?;
        let spaces = Space::ALL.iter().copied().filter(|&space| space != Space::Multimem);
        let space = choose("space", self.space.as_deref(), spaces, Space::keyword, Space::Global)?;
        let scope = choose("scope", self.scope.as_deref(), Scope::ALL.iter().copied(), Scope::keyword, Scope::Gpu)?;
        let order =
            choose("order", self.order.as_deref(), method.orders().iter().copied(), Order::keyword, Order::Relaxed)?;
        let (((ty, space), scope), order) = ty.zip(space).zip(scope).zip(order).context("a method has every choice")?;
        Ok(Subject {
            call: method.call(ty, space, scope, order),
            gate: method.gate(ty, space, scope).context("no target has this")?,
            native_gate: method.native_gate(ty, space, scope),
            is_native: format!("<{} as Supports<op::{}>>::NATIVE", Method::cell_type(ty, space, scope), method.op),
        })
    }

    fn intrinsic(&self, function: Function<'_>) -> Result<Subject> {
        let ty = self.ty(function.rows().filter_map(|row| row.ty))?;
        let forms = Vec::from_iter(function.forms().filter(|form| form.row.ty == ty));
        let space = choose(
            "space",
            self.space.as_deref(),
            forms.iter().filter_map(|it| it.space),
            Space::keyword,
            Space::Global,
        )?;
        let scope =
            choose("scope", self.scope.as_deref(), forms.iter().filter_map(|it| it.scope), Scope::keyword, Scope::Gpu)?;
        let order = choose(
            "order",
            self.order.as_deref(),
            forms.iter().filter_map(|it| it.order),
            Order::keyword,
            Order::Relaxed,
        )?;
        let form = function.form(ty, space, scope, order).context("no target has this")?;
        Ok(Subject {
            call: calls::intrinsic(&form),
            gate: form.gate(),
            native_gate: None,
            is_native: "true".to_owned(),
        })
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

/// The given choice, else the usual one, else the first. `None` if the operation has no such choice.
fn choose<T: Copy + Ord>(
    flag: &str,
    given: Option<&str>,
    valid: impl Iterator<Item = T>,
    keyword: fn(T) -> String,
    usual: T,
) -> Result<Option<T>> {
    let valid = std::collections::BTreeSet::from_iter(valid);
    let Some(given) = given else { return Ok(valid.get(&usual).or(valid.first()).copied()) };
    ensure!(!valid.is_empty(), "this operation has no {flag}; leave out --{flag}");
    let choices = Vec::from_iter(valid.iter().map(|&choice| keyword(choice))).join(", ");
    let found = valid.into_iter().find(|&choice| keyword(choice) == given);
    found.map(Some).with_context(|| format!("this operation has no {flag} `{given}`; give one of: {choices}"))
}

fn unknown_name(table: &Table, name: &str) -> String {
    let methods = METHODS.map(|method| method.name).join(", ");
    let public = table.functions().filter(|function| !function.instruction.is_internal());
    let intrinsics = Vec::from_iter(public.map(Function::path)).join(", ");
    format!("unknown operation `{name}`\n\nMethods of Atomic: {methods}\n\nIntrinsics: {intrinsics}")
}
