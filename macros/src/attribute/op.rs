//! `#[op(..)]`: checks a declaration, and gives it a body.

use super::{call::Call, layers::Layered, tokens};
use nvptx_atomics_spec::Table;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Attribute, Error, FnArg, Path, Signature, Token, Visibility,
    parse::{Parse, ParseStream, Parser},
    spanned::Spanned,
};

/// `pub unsafe fn relax(dist: *mut u32, candidate: u32) -> u32;`
#[derive(Clone)]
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

impl Declaration {
    fn header(&self) -> TokenStream {
        let Self { attributes, visibility, signature, .. } = self;
        quote!(#(#attributes)* #visibility #signature)
    }

    /// The first condition on a parameter, and the declaration as it is when that holds and when it does not.
    fn alternatives(&self) -> Option<(TokenStream, [Self; 2])> {
        let (mut holds, mut fails) = (self.clone(), self.clone());
        for (index, input) in holds.signature.inputs.iter_mut().enumerate() {
            let FnArg::Typed(parameter) = input else { continue };
            let is_condition = |it: &Attribute| it.path().is_ident("cfg") || it.path().is_ident("cfg_attr");
            let Some(at) = parameter.attrs.iter().position(is_condition) else { continue };
            let attribute = parameter.attrs.remove(at);
            let mut parts = tokens::split_list(attribute.meta.require_list().ok()?.tokens.clone()).into_iter();
            let condition = parts.next()?;

            let remains = attribute.path().is_ident("cfg_attr").then(|| FnArg::Typed(parameter.clone()));
            let inputs = self.signature.inputs.iter().cloned().enumerate();
            fails.signature.inputs = inputs
                .filter_map(|(other, input)| if other == index { remains.clone() } else { Some(input) })
                .collect();
            parameter.attrs.extend(Attribute::parse_outer.parse2(quote!(#(#[#parts])*)).ok()?);
            return Some((condition, [holds, fails]));
        }
        None
    }

    /// Removes any further `#[op]`, and reports what no intrinsic could make right.
    fn check(&mut self) -> syn::Result<()> {
        let is_op = |attribute: &mut Attribute| {
            let (path, arguments) = tokens::split_meta(attribute.meta.to_token_stream())?;
            Layered::from_deferred(&path, arguments).filter(|deferred| deferred.name == "op")
        };
        if let Some(second) = self.attributes.extract_if(.., |attribute| is_op(attribute).is_some()).last() {
            return Err(Error::new(second.bracket_token.span.join(), "a function has one `#[op]`; remove this one"));
        }
        if syn::parse2::<Token![;]>(self.end.clone()).is_err() {
            return Err(Error::new(self.end.span(), "`#[op]` writes the body; replace this one with `;`"));
        }
        let Signature { constness, asyncness, unsafety, fn_token, .. } = &self.signature;
        if let Some(keyword) = constness.map(|it| it.span).or(asyncness.map(|it| it.span)) {
            return Err(Error::new(keyword, "an `#[op]` function can be neither `const` nor `async`; remove this"));
        }
        if unsafety.is_none() {
            let message = "this function accesses memory through a raw pointer; declare it `unsafe fn`";
            return Err(Error::new(fn_token.span, message));
        }
        Ok(())
    }
}

/// The function. After a mistake it is a stub, so that its callers still compile.
pub fn expand(table: &Table, path: &Path, attribute: &Layered, item: TokenStream) -> TokenStream {
    let Ok(mut declaration) = syn::parse2::<Declaration>(tokens::flatten(item.clone())) else {
        let message = "`#[op]` goes on a function with no body, such as `unsafe fn bump(cell: *mut u32, by: u32);`";
        let error = Error::new(attribute.name.span(), message).into_compile_error();
        return quote!(#error #item);
    };
    // rustc resolves a function's own `cfg` before its other attributes, but not a parameter's.
    if let Some((condition, alternatives)) = declaration.alternatives() {
        let again = attribute.defer(path);
        let [holds, fails] = alternatives.map(|declaration| {
            let (header, end) = (declaration.header(), declaration.end);
            quote!(#[#again] #header #end)
        });
        return quote!(#[cfg(#condition)] #holds #[cfg(not(#condition))] #fails);
    }
    let checked = declaration.check().and_then(|()| Call::new(table, attribute, &declaration.signature));
    let header = declaration.header();
    if let Err(error) = checked {
        let error = error.into_compile_error();
        return quote!(#[allow(unused)] #header { #error loop {} });
    }
    let inline = declaration.attributes.iter().all(|attribute| !attribute.path().is_ident("inline"));
    let (inline, body) = (inline.then(|| quote!(#[inline(always)])), attribute.body(path, &declaration.signature));
    quote!(#inline #header { #body })
}
