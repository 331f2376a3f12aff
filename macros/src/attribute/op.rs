//! `#[op(..)]`: gives a declared function the body that calls an intrinsic.

use super::options::{Choice, Choices, Options, each_key};
use crate::listing;
use nvptx_atomics_spec::{Function, Order, Scope, Space, Table};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Attribute, Error, FnArg, Pat, ReturnType, Signature, Token, Type, Visibility, parenthesized,
    parse::{Parse, ParseStream, Parser},
    spanned::Spanned,
};

/// `pub unsafe fn relax(dist: *mut u32, candidate: u32) -> u32;`
struct Declaration {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
    end: TokenStream,
}

impl Parse for Declaration {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        Ok(Self { attributes, visibility: input.parse()?, signature: input.parse()?, end: input.parse()? })
    }
}

/// The function, and the mistake if there is one. It is then a stub, so that its callers still compile.
pub fn expand(
    table: &Table,
    options: &Options,
    name: &Ident,
    arguments: TokenStream,
    item: TokenStream,
    stubbed: bool,
) -> (TokenStream, Option<Error>) {
    let Ok(declaration) = syn::parse2::<Declaration>(item.clone()) else {
        let message = "`#[op]` goes on a function with no body, such as `unsafe fn bump(cell: *mut u32, by: u32);`";
        return (item, Some(Error::new(name.span(), message)));
    };
    let Declaration { attributes, visibility, signature, .. } = &declaration;
    let header = quote!(#(#attributes)* #visibility #signature);
    match body(table, options, name, arguments, &declaration) {
        Ok(body) if !stubbed => {
            let inline = attributes.iter().all(|attribute| !attribute.path().is_ident("inline"));
            let inline = inline.then(|| quote!(#[inline(always)]));
            (quote!(#inline #header { #body }), None)
        }
        outcome => (quote!(#[allow(unused)] #header { loop {} }), outcome.err()),
    }
}

fn body(
    table: &Table,
    options: &Options,
    name: &Ident,
    arguments: TokenStream,
    declaration: &Declaration,
) -> syn::Result<TokenStream> {
    let mut choices = options.defaults.clone();
    let op = (|input: ParseStream<'_>| parse_arguments(name, input, &mut choices)).parse2(arguments)?;
    let function = resolve(table, &op, &declaration.signature)?;
    let operands = check_signature(function, &op, declaration)?;

    // Errors from the intrinsic's bounds then land on the op's name.
    let span = op.span();
    let path = respan(options.path.to_token_stream(), span);
    let (Choices { space, scope, order }, instruction) = (&choices, function.instruction);
    let space = allowed(function, &op, space, &instruction.spaces(), Space::keyword)?;
    let scope = allowed(function, &op, scope, &instruction.scopes(), Scope::keyword)?;
    let order = allowed(function, &op, order, &instruction.orders(), Order::keyword)?;
    let segments = Vec::from_iter(function.path().split("::").map(|segment| Ident::new(segment, span)));
    let (pointer, values) = (&operands[0], &operands[1..]);
    let call = quote_spanned! {span=>
        #path #(::#segments)*(#path::#space::ptr(#pointer), #(#values,)* #path::#order, #path::#scope)
    };
    if instruction.output.is_none() {
        return Ok(quote!(unsafe { #call }));
    }
    // Bound first, so that a wrong return type cannot also put the operands in the wrong.
    let result = Ident::new("result", Span::mixed_site().located_at(declaration.signature.output.span()));
    Ok(quote!(let #result = unsafe { #call }; #result))
}

fn parse_arguments(name: &Ident, input: ParseStream<'_>, choices: &mut Choices) -> syn::Result<Ident> {
    let missing = || Error::new(name.span(), "expected an op first, as in `#[op(add, scope = cta)]`");
    if !input.peek(syn::token::Paren) {
        return Err(missing());
    }
    let arguments;
    parenthesized!(arguments in input);
    let op = arguments.parse().ok().filter(|_| !arguments.peek(Token![=])).ok_or_else(missing)?;
    if !arguments.is_empty() {
        arguments.parse::<Token![,]>()?;
    }
    each_key(&arguments, &Choices::KEYS, |key, input| choices.set(key, input))?;
    Ok(op)
}

fn returns_value(signature: &Signature) -> bool {
    matches!(&signature.output, ReturnType::Type(_, ty) if !matches!(&**ty, Type::Tuple(unit) if unit.elems.is_empty()))
}

/// The intrinsic of that name whose result matches the declaration's: `atom` with one, `red` without.
fn resolve<'t>(table: &'t Table, op: &Ident, signature: &Signature) -> syn::Result<Function<'t>> {
    let offered = table.functions().filter_map(|function| {
        let path = function.path();
        let name = path.strip_prefix("atom::").or(path.strip_prefix("red::")).unwrap_or(&path);
        let accesses = function.instruction.pointer().is_some() && !function.instruction.orders().is_empty();
        (accesses && !name.contains("::")).then(|| (name.to_owned(), function))
    });
    let offered = Vec::from_iter(offered);
    let mut named = offered.iter().filter(|(name, _)| op == name).map(|(_, function)| *function).peekable();
    if named.peek().is_none() {
        let names = std::collections::BTreeSet::from_iter(offered.iter().map(|(name, _)| name));
        return Err(Error::new(op.span(), format!("unknown op `{op}`; expected {}", listing(names, "or"))));
    }
    let returns = returns_value(signature);
    named.find(|function| function.instruction.output.is_some() == returns).ok_or_else(|| match returns {
        true => Error::new_spanned(&signature.output, format!("`{op}` has no result; remove the return type")),
        false => Error::new(
            signature.ident.span(),
            format!("`{op}` always has a result; add the value's type as the return type"),
        ),
    })
}

/// The names of the parameters, which are as many as the intrinsic's operands.
fn check_signature(function: Function<'_>, op: &Ident, declaration: &Declaration) -> syn::Result<Vec<Ident>> {
    let Declaration { signature, end, attributes, .. } = declaration;
    if let Some(second) = attributes.iter().find(|attribute| attribute.path().is_ident("op")) {
        return Err(Error::new_spanned(second, "a function has one `#[op]`; remove this one"));
    }
    if syn::parse2::<Token![;]>(end.clone()).is_err() {
        return Err(Error::new(end.span(), "`#[op]` writes the body; replace this one with `;`"));
    }
    if let Some(keyword) = signature.constness.map(|it| it.span).or(signature.asyncness.map(|it| it.span)) {
        return Err(Error::new(keyword, "an `#[op]` function can be neither `const` nor `async`; remove this"));
    }
    if signature.unsafety.is_none() {
        return Err(Error::new(
            signature.fn_token.span,
            "this function accesses memory through a raw pointer; declare it `unsafe fn`",
        ));
    }
    let operands = Vec::from_iter(function.instruction.inputs.iter().map(|input| input.name.as_str()));
    if signature.inputs.len() != operands.len() {
        let message = format!("`{op}` takes `({})`; declare exactly these parameters", operands.join(", "));
        return Err(Error::new(signature.paren_token.span.join(), message));
    }
    if let Some(FnArg::Typed(first)) = signature.inputs.first() {
        let writable = match &*first.ty {
            Type::Ptr(pointer) => pointer.mutability.is_some(),
            Type::Reference(reference) => reference.mutability.is_some(),
            _ => true,
        };
        if !writable {
            return Err(Error::new_spanned(&first.ty, "the first parameter is the location; make it a `*mut` pointer"));
        }
    }
    let name = |input: &FnArg| match input {
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(pattern) => Ok(pattern.ident.clone()),
            pattern => Err(Error::new_spanned(pattern, "give this parameter a plain name")),
        },
        FnArg::Receiver(_) => Err(Error::new_spanned(input, "an `#[op]` function takes a `*mut` pointer, not `self`")),
    };
    signature.inputs.iter().map(name).collect()
}

/// The marker of a choice, if the intrinsic has it.
fn allowed<T: Copy + PartialEq + ToString>(
    function: Function<'_>,
    op: &Ident,
    choice: &Choice<T>,
    valid: &[T],
    keyword: fn(T) -> String,
) -> syn::Result<Ident> {
    if valid.contains(&choice.value) {
        return Ok(Ident::new(&choice.value.to_string(), op.span()));
    }
    let (path, given) = (function.path(), keyword(choice.value));
    let cure = if path.starts_with("red::") { ", or add a return type to get `atom`" } else { "" };
    let message =
        format!("`{path}` has no `{given}`; use {}{cure}", listing(valid.iter().map(|&it| keyword(it)), "or"));
    Err(Error::new(choice.token.as_ref().unwrap_or(op).span(), message))
}

/// Moves a path to `span` for diagnostics, and keeps what its names resolve to.
fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = tokens.into_iter().map(|mut token| {
        token.set_span(token.span().located_at(span));
        token
    });
    moved.collect()
}
