//! The two impls behind a function's `Has` bound: "PTX has this form" and "the features allow it".

use super::{declare_immediate, function::Generics, function_path, marker};
use crate::ident;
use nvptx_atomics_spec::Function;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// The trait that the function's value types implement.
pub fn operand_trait(function: Function<'_>) -> Ident {
    format_ident!("{}_operand", function.path().replace("::", "_"))
}

/// A class of rows, with its tuples of choices.
#[derive(Clone)]
pub struct ClassOf {
    pub class: TokenStream,
    pub spaces: TokenStream,
    pub orders: TokenStream,
    pub scopes: TokenStream,
}

/// Checks each choice against the call's class, and looks up what the features lack.
///
/// A function with no type has one class, `only`. For the others, the type picks it.
pub fn gated(function: Function<'_>, only: Option<ClassOf>) -> TokenStream {
    let (path, immediate) = (function_path(function), declare_immediate(function));
    let [_, space, order, scope] = Generics::of(function).choices.map(|choice| choice.is_some());
    let operand = operand_trait(function);
    let mut bounds = Vec::from_iter(only.is_none().then(|| quote!(T: #operand)));
    let ClassOf { class, spaces, orders, scopes } = only.unwrap_or_else(|| {
        let class = quote!(<T as #operand>::Class);
        let [spaces, orders, scopes] =
            ["Spaces", "Orders", "Scopes"].map(ident).map(|set| quote!(<#class as Class>::#set));
        ClassOf { class, spaces, orders, scopes }
    });
    let axes = [
        (space, quote!(A), quote!(SpaceIn<#spaces, #path, T>)),
        (order, quote!(O), quote!(OrderIn<#orders, #path>)),
        (scope, quote!(S), quote!(ScopeIn<#scopes, #path>)),
    ];
    let checks = axes.map(|(present, name, check)| {
        bounds.extend(present.then(|| quote!(#name: #check)));
        present.then(|| quote!(<#name as #check>))
    });
    let checked = checks.clone().map(|check| check.map(|check| quote!(#check::Checked)));
    let choices = checked.iter().map(|choice| choice.clone().unwrap_or_else(|| quote!(())));
    let gate = quote!(Gate<#(#choices),*>);
    let need = checks.iter().flatten().fold(quote!(<#class as #gate>::Need), |need, check| quote!(#check::Then<#need>));
    let [_, order, scope] = checked;
    let (order, scope) = (order.unwrap_or_else(|| marker("Relaxed")), scope.unwrap_or_else(|| marker("Gpu")));
    quote! {
        impl<#immediate T, A, O, S> Gated<T, A, O, S> for #path where #(#bounds,)* #class: #gate {
            type Need = #need;
            type Order = #order;
            type Scope = #scope;
        }
    }
}

/// Requires that nothing is lacking, and emits the form.
pub fn has(function: Function<'_>) -> TokenStream {
    let (path, immediate) = (function_path(function), declare_immediate(function));
    let Generics { mut declared, mut subject, bound, choices } = Generics::of(function);
    let mut given = choices.clone().map(|choice| choice.unwrap_or_else(|| quote!(())));
    if choices[0].is_some() {
        given[0] = quote!(<T as crate::Value>::Checked);
    }
    let gated = quote!(Gated<#(#given),*>);
    let enabled = match Vec::from_iter(choices.iter().flatten())[..] {
        [] => quote!(Enabled<#path>),
        ref used => quote!(EnabledWith<#path, (#(#used),*)>),
    };
    let deferred = declared.is_empty().then(|| quote!(for<'call>));
    if declared.is_empty() {
        (declared, subject) = (vec![quote!(U: Unit)], quote!(U));
    }
    let [value, space, ..] = choices;
    let (value, space) = (value.unwrap_or_else(|| quote!(u32)), space.unwrap_or_else(|| marker("Generic")));
    quote! {
        #[doc(hidden)]
        impl<#immediate #(#declared),*> #bound for #subject
        where
            #path: #gated,
            #deferred <#path as #gated>::Need: #enabled,
        {
            #[inline(always)]
            unsafe fn emit(crate::form::Operands(operands): crate::form::Operands<'_>) -> u128 {
                unsafe {
                    <#path as crate::form::Lower>::lower::<
                        #value, #space, <#path as #gated>::Order, <#path as #gated>::Scope,
                    >(operands)
                }
            }
        }
    }
}
