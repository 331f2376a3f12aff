//! What a function does: one `asm!` per form on the device, and a call to its stand-in on the host.
//!
//! `lower` picks by type, and calls an `emitter` that picks by space, scope and ordering. Both match on a constant,
//! so only the chosen arm is compiled, in debug builds too. It is a named one, since rustc would check each inline
//! `const` as a function of its own.

use super::{Build, declare_immediate, emitter, function_path, immediate, type_id};
use crate::ident;
use nvptx_atomics_spec::{Form, Function, Instruction, Kind, Meaning, Order, Row, Scope, Space, Type};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeMap;

/// An instruction's line, its op and type as PTX has them, and the key of each form that the features allow.
type Spelling<'t> = (usize, Option<&'t str>, &'t str, Vec<usize>);

pub struct Lowerings<'b> {
    build: &'b Build<'b>,
    /// The name of the function for each spelling, which rows share.
    emitters: BTreeMap<Spelling<'b>, Ident>,
    tokens: TokenStream,
}

impl<'b> Lowerings<'b> {
    pub fn new(build: &'b Build<'b>) -> Self {
        Self { build, emitters: BTreeMap::new(), tokens: TokenStream::new() }
    }

    pub fn add(&mut self, function: Function<'b>) -> syn::Result<()> {
        let body = if self.build.device { self.on_device(function)? } else { on_host(function) };
        let (path, places, immediate) = (function_path(function), self.places(function), declare_immediate(function));
        self.tokens.extend(quote! {
            impl<#immediate> Lower for #path {
                const PLACES: Places = [#(#places),*];

                #[inline(always)]
                unsafe fn lower<T: Value, A: Space, O: Order, S: Scope>(operands: &[u128]) -> u128 {
                    unsafe { #body }
                }
            }
        });
        Ok(())
    }

    /// For each type, a bit for each space and scope in which the features allow every ordering.
    fn places(&self, function: Function<'b>) -> Vec<u32> {
        let mut places = vec![0; Type::all().count()];
        for row in self.build.rows(function) {
            let (open, closed): (Vec<_>, Vec<_>) =
                function.forms_of(row).into_iter().partition(|form| self.build.level.meets(&form.gate()));
            let [open, closed] = [open, closed].map(|forms| forms.iter().fold(0, |bits, form| bits | 1 << place(form)));
            match row.ty {
                Some(ty) => places[type_id(ty)] = open & !closed,
                None => places.fill(open & !closed),
            }
        }
        places
    }

    fn on_device(&mut self, function: Function<'b>) -> syn::Result<TokenStream> {
        let inputs = function.instruction.inputs.iter().enumerate();
        let inputs = inputs.map(|(index, input)| convert(function, input.kind, quote!(operands[#index])));
        let (mut arms, immediate) = (Vec::new(), Vec::from_iter(immediate(function)));
        for row in self.build.rows(function) {
            let pattern = pattern(row.ty.map(type_id));
            let emitter = self.emitter(function, row)?;
            arms.extend(emitter.map(|emitter| quote!(#pattern => #emitter::<#(#immediate,)* A, O, S>(operands),)));
        }
        Ok(quote! {
            let operands: &[u128] = &[#(#inputs),*];
            match T::TABLE_ID { #(#arms)* _ => no_such_form() }
        })
    }

    /// The function that emits a row's forms, unless the features allow none.
    fn emitter(&mut self, function: Function<'b>, row: &'b Row) -> syn::Result<Option<Ident>> {
        let mut forms = function.forms_of(row);
        forms.retain(|form| self.build.level.meets(&form.gate()));
        if forms.is_empty() {
            return Ok(None);
        }
        let op = function.op().map(|op| op.spelling.as_str());
        let spelling = (function.instruction.line, op, row.spelling.as_str(), Vec::from_iter(forms.iter().map(key)));
        if let Some(known) = self.emitters.get(&spelling) {
            return Ok(Some(known.clone()));
        }

        let forms = Vec::from_iter(forms.into_iter().filter_map(|form| Some((form, form.lower(&self.build.level)?))));
        let name = format_ident!("table_line_{}_{}", row.line, self.emitters.len());
        let source = emitter::source(&name.to_string(), &forms).parse::<TokenStream>().map_err(|error| {
            let line = function.instruction.line;
            syn::Error::new(Span::call_site(), format!("table.def:{line}: this template is not valid in Rust: {error}"))
        })?;
        self.tokens.extend(source);
        self.emitters.insert(spelling, name.clone());
        Ok(Some(name))
    }

    pub fn finish(self) -> TokenStream {
        let tokens = self.tokens;
        quote! {
            use crate::{Order, Scope, Space, Value, form::*};
            use core::arch::asm;
            #tokens
        }
    }
}

/// An input as the instruction takes it.
fn convert(function: Function<'_>, kind: Kind, bits: TokenStream) -> TokenStream {
    match kind {
        Kind::Address | Kind::Mbarrier => quote!(crate::space::address::<A>(#bits)),
        Kind::Source => quote!(crate::space::address::<crate::Shared>(#bits)),
        Kind::Value if function.meaning() == Some(Meaning::Add) => quote!(crate::value::addend::<T, A>(#bits)),
        Kind::Value if function.meaning() == Some(Meaning::Sub) => {
            quote!(crate::value::addend::<T, A>(crate::value::negate::<T>(#bits)))
        }
        Kind::Value | Kind::Pointer | Kind::Remote | Kind::Policy | Kind::Phase | Kind::Mask => bits,
        Kind::U32 | Kind::U64 | Kind::F32 | Kind::Bool | Kind::Predicate | Kind::Immediate => bits,
        Kind::Words | Kind::Site => bits,
    }
}

/// Only a stand-in that computes is given a meaning, so one that the table lists wrongly does not compile.
fn on_host(function: Function<'_>) -> TokenStream {
    let Instruction { host, computes, .. } = function.instruction;
    let meaning = function.meaning().filter(|_| !computes.is_empty()).map(|meaning| ident(meaning.name()));
    let (host, meaning) = (ident(host), Vec::from_iter(meaning));
    quote!(crate::host::#host::<T, O>(#(crate::value::Arithmetic::#meaning,)* operands))
}

/// As `form::place` computes it, with the choices that stand in where a function has none.
fn place(form: &Form<'_>) -> usize {
    form.space.unwrap_or(Space::Generic) as usize * Scope::ALL.len() + form.scope.unwrap_or(Scope::Gpu) as usize
}

/// As `form::Choices` computes it.
pub fn key(form: &Form<'_>) -> usize {
    place(form) * Order::ALL.len() + form.order.unwrap_or(Order::Relaxed) as usize
}

fn pattern(id: Option<usize>) -> TokenStream {
    id.map(Literal::usize_unsuffixed).map_or(quote!(_), |id| quote!(#id))
}
