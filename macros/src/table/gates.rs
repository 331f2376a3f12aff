//! The trait impls that decide, during type checking, whether a call has a form and whether the features allow it.
//!
//! A type picks a class: the rows that agree on their spaces, scopes, orderings and missing features. The class
//! checks each choice and names what is missing, which `Enabled` prints. See `intrinsics/src/gate.rs`.

use super::{
    Build,
    bounds::{self, ClassOf, operand_trait},
    marker, rust_type, takes_derived, type_name,
};
use crate::{ident, listing};
use nvptx_atomics_spec::{Function, Gate, Order, Row, Scope, Space, Takes};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::collections::{BTreeMap, BTreeSet};

type Choice = (Option<Space>, Option<Scope>, Option<Order>);

pub struct Gates<'b> {
    build: &'b Build<'b>,
    /// Each distinct list of missing features, and which of them a gate lacks.
    needs: Vec<Vec<Vec<String>>>,
    need_of: BTreeMap<Gate, usize>,
    classes: BTreeMap<Vec<(Choice, usize)>, ClassOf>,
    sets: BTreeSet<(&'static str, Vec<&'static str>)>,
    tokens: TokenStream,
}

impl<'b> Gates<'b> {
    pub fn new(build: &'b Build<'b>) -> Self {
        let (need_of, classes, sets) = Default::default();
        Self { build, needs: Vec::new(), need_of, classes, sets, tokens: TokenStream::new() }
    }

    pub fn add(&mut self, function: Function<'b>) {
        let only = function.rows().find(|row| row.ty.is_none()).map(|row| self.class(function, row));
        if only.is_none() {
            self.classify_types(function);
        }
        self.tokens.extend([bounds::gated(function, only), bounds::has(function)]);
    }

    /// Gives each type its class, through a trait of the function's own whose error lists them.
    fn classify_types(&mut self, function: Function<'b>) {
        let name = operand_trait(function);
        for (row, ty) in self.build.rows(function).filter_map(|row| Some((row, row.ty?))) {
            let class = self.class(function, row).class;
            let (generics, rust) = rust_type(ty);
            let packed = (ty.elements() > 1).then(|| {
                let (length, (_, element)) = (ty.elements(), rust_type(ty.element()));
                quote!(crate::Packed<#element, #length>)
            });
            for rust in [Some(rust), packed].into_iter().flatten() {
                self.tokens.extend(quote! {
                    #[diagnostic::do_not_recommend]
                    impl #generics #name for #rust { type Class = #class; }
                });
            }
        }
        if takes_derived(function) {
            self.tokens.extend(quote! {
                #[diagnostic::do_not_recommend]
                impl<T: crate::value::derived::Derived<Bits: #name>> #name for T {
                    type Class = <T::Bits as #name>::Class;
                }
            });
        }
        let message = format!("`{}` does not take `{{Self}}`", function.path());
        let types = function.rows().filter_map(|row| row.ty).map(type_name);
        let notes = [format!("it takes {}", listing(types, "or"))].into_iter().chain(self.siblings(function));
        let notes = notes.chain([format!("in generic code, bound the call with `Has<{}, ..>`", function.path())]);
        self.tokens.extend(quote! {
            #[diagnostic::on_unimplemented(message = #message, label = "no such instruction" #(, note = #notes)*)]
            pub trait #name { type Class: Class; }
        });
    }

    /// Advice that names the same operation for other kinds of number.
    fn siblings(&self, function: Function<'_>) -> Vec<String> {
        let same = |other: &Function<'_>| {
            other.instruction.line == function.instruction.line
                && other.meaning().is_some_and(|it| Some(it) == function.meaning())
                && other.op().map(|op| &op.spelling) == function.op().map(|op| &op.spelling)
        };
        let others =
            self.build.table.functions().filter(same).filter_map(|other| Some((other.op()?.takes, other.path())));
        let others = others.filter(|(takes, _)| Some(*takes) != function.op().map(|op| op.takes));
        Vec::from_iter(others.map(|(takes, path)| match takes {
            Takes::Float => format!("for floats, use `{path}`"),
            _ => format!("for {takes} integers, use `{path}`"),
        }))
    }

    fn class(&mut self, function: Function<'_>, row: &Row) -> ClassOf {
        let forms = function.forms_of(row).into_iter();
        let needs = Vec::from_iter(forms.map(|form| ((form.space, form.scope, form.order), self.need(form.gate()))));
        if let Some(known) = self.classes.get(&needs) {
            return known.clone();
        }
        let name = format_ident!("Class{}", self.classes.len());
        let spaces = self.set("SpaceIn", needs.iter().filter_map(|(choice, _)| choice.0), Space::name);
        let scopes = self.set("ScopeIn", needs.iter().filter_map(|(choice, _)| choice.1), Scope::name);
        let orders = self.set("OrderIn", needs.iter().filter_map(|(choice, _)| choice.2), Order::name);
        self.tokens.extend(quote! {
            pub enum #name {}
            impl Class for #name { type Spaces = #spaces; type Scopes = #scopes; type Orders = #orders; }
        });
        // One impl serves every ordering, or every choice, when they all lack the same.
        let uniform = |group: &[(Choice, usize)]| group.iter().all(|(_, need)| *need == group[0].1);
        let all_alike = uniform(&needs);
        let groups = needs.chunk_by(|(a, _), (b, _)| all_alike || (a.0, a.1) == (b.0, b.1));
        for group in groups {
            let group_alike = uniform(group);
            for &((space, scope, order), need) in if group_alike { &group[..1] } else { group } {
                let named = |name: Option<&str>| name.map_or(quote!(()), marker);
                let [a, s, o] = [space.map(Space::name), scope.map(Scope::name), order.map(Order::name)].map(named);
                let header = match (all_alike, group_alike) {
                    (true, _) => quote!(<A, O, S> Gate<A, O, S>),
                    (_, true) => quote!(<O> Gate<#a, O, #s>),
                    _ => quote!(Gate<#a, #o, #s>),
                };
                let need = need_type(&self.needs[need]);
                self.tokens.extend(quote!(impl #header for #name { type Need = #need; }));
            }
        }
        let class = ClassOf { class: quote!(#name), spaces, orders, scopes };
        self.classes.insert(needs, class.clone());
        class
    }

    /// A tuple of markers, which `check` is implemented for and which its error prints.
    fn set<T: Ord + Copy>(
        &mut self,
        check: &'static str,
        members: impl Iterator<Item = T>,
        name: fn(T) -> &'static str,
    ) -> TokenStream {
        let names = Vec::from_iter(BTreeSet::from_iter(members).into_iter().map(name));
        let members = Vec::from_iter(names.iter().map(|name| marker(name)));
        let set = quote!((#(#members),*));
        if self.sets.insert((check, names)) {
            self.tokens.extend(members.iter().map(|member| passes(check, &set, member)));
        }
        set
    }

    fn need(&mut self, gate: Gate) -> usize {
        *self.need_of.entry(gate).or_insert_with_key(|gate| {
            let missing = self.build.table.missing(&self.build.level, gate);
            self.needs.iter().position(|known| *known == missing).unwrap_or_else(|| {
                self.needs.push(missing);
                self.needs.len() - 1
            })
        })
    }

    pub fn finish(mut self) -> TokenStream {
        let mut capabilities = TokenStream::new();
        for capability in self.build.table.capabilities() {
            let need = self.need(capability.gate.clone());
            let (name, need) = (ident(&capability.name), need_type(&self.needs[need]));
            capabilities.extend(quote!(pub type #name = #need;));
        }
        // From a marker's only impl, rustc would infer the set and report a mismatch in place of our message.
        let spaces = Space::ALL.iter().map(|space| ("SpaceIn", space.name()));
        let scopes = Scope::ALL.iter().map(|scope| ("ScopeIn", scope.name()));
        let decoys = spaces.chain(scopes).map(|(check, name)| passes(check, &quote!(Nothing), &marker(name)));
        let tokens = self.tokens;
        quote! {
            use crate::{feature::*, gate::*};
            #capabilities
            #(#decoys)*
            #tokens
        }
    }
}

fn passes(check: &str, set: &TokenStream, member: &TokenStream) -> TokenStream {
    let (context, check) = (if check == "SpaceIn" { quote!(F, T) } else { quote!(F) }, ident(check));
    quote! {
        #[diagnostic::do_not_recommend]
        impl<#context> #check<#set, #context> for #member { type Checked = Self; type Then<N: Need> = N; }
    }
}

/// `Nothing`, `sm_90`, `(sm_90, ptx_83)` or `OneOf<(sm_100a, sm_100f)>`.
fn need_type(missing: &[Vec<String>]) -> TokenStream {
    let parts = missing.iter().map(|alternatives| match Vec::from_iter(alternatives.iter().map(ident))[..] {
        [ref only] => quote!(#only),
        ref several => quote!(OneOf<(#(#several),*)>),
    });
    if missing.is_empty() { quote!(Nothing) } else { quote!((#(#parts),*)) }
}
