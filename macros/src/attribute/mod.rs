//! `#[nvptx_atomics]`: walks an item's tokens, and rewrites each `#[op]` and `#[when]` in it.
//!
//! Only the `no_std` crate knows the device's features. An item that depends on them goes to that crate's
//! `__with_features!`, which comes back to [`resume`] with the list.

mod op;
mod options;
mod when;

use nvptx_atomics_spec::{Level, Table};
use options::Options;
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::{
    Error, bracketed,
    parse::{ParseStream, Parser},
};

pub fn expand(table: &Table, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let (options, mut errors) = Options::parse(table, arguments.clone());
    errors.extend(check_placement(&item).err());
    if errors.is_empty() && (!options.requires.is_empty() || mentions_when(item.clone())) {
        let path = &options.path;
        return quote!(#path::__with_features! { [#arguments] #item });
    }
    Walk { table, options, level: None, errors, has_bad_condition: false }.finish(item)
}

/// Takes `[features] [arguments] item`.
pub fn resume(table: &Table, input: TokenStream) -> syn::Result<TokenStream> {
    let parts = |input: ParseStream<'_>| {
        let (features, arguments);
        bracketed!(features in input);
        bracketed!(arguments in input);
        Ok((features.parse::<TokenStream>()?, arguments.parse()?, input.parse()?))
    };
    let (features, arguments, item) = parts.parse2(input)?;
    let level = table.level(features.clone().into_iter().map(|name| name.to_string()));
    let level = level.map_err(|message| Error::new_spanned(features, message))?;
    let (options, mut errors) = Options::parse(table, arguments);
    errors.extend(when::require(&options.requires, &level).err());
    Ok(Walk { table, options, level: Some(level), errors, has_bad_condition: false }.finish(item))
}

fn check_placement(item: &TokenStream) -> syn::Result<()> {
    // A function with no body is not a `syn::Item`, so look for the keyword.
    let keyword = |token| matches!(token, TokenTree::Ident(word) if word == "mod" || word == "fn" || word == "impl");
    if item.clone().into_iter().any(keyword) {
        return Ok(());
    }
    Err(Error::new(proc_macro2::Span::call_site(), "`#[nvptx_atomics]` goes on a `mod`, a `fn` or an `impl`"))
}

fn mentions_when(tokens: TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens);
    let nested = |token: &TokenTree| matches!(token, TokenTree::Group(group) if mentions_when(group.stream()));
    (0..tokens.len()).any(|at| attribute(&tokens[at..]).is_some_and(|(name, _)| name == "when") || nested(&tokens[at]))
}

/// The name of the attribute that `tokens` start with, less any path, and the tokens after that name.
fn attribute(tokens: &[TokenTree]) -> Option<(Ident, TokenStream)> {
    let [TokenTree::Punct(hash), TokenTree::Group(group), ..] = tokens else { return None };
    if hash.as_char() != '#' || group.delimiter() != Delimiter::Bracket {
        return None;
    }
    let parts = |input: ParseStream<'_>| Ok((syn::Path::parse_mod_style(input)?, input.parse()?));
    let (path, arguments) = parts.parse2(group.stream()).ok()?;
    let name = path.segments.last()?.ident.clone();
    (path.segments.len() == 1 || name == "nvptx_atomics").then_some((name, arguments))
}

/// The number of tokens in the item that `tokens` start with: up to its body or its `;`.
fn item_length(tokens: &[TokenTree]) -> usize {
    let ends = |at: usize| match &tokens[at] {
        TokenTree::Punct(punct) => punct.as_char() == ';',
        // Braces before `>` or `,` are a const argument.
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            !matches!(tokens.get(at + 1), Some(TokenTree::Punct(next)) if matches!(next.as_char(), '>' | ','))
        }
        _ => false,
    };
    (0..tokens.len()).find(|&at| ends(at)).map_or(tokens.len(), |last| last + 1)
}

struct Walk<'t> {
    table: &'t Table,
    options: Options,
    level: Option<Level>,
    errors: Vec<Error>,
    has_bad_condition: bool,
}

impl Walk<'_> {
    fn finish(mut self, item: TokenStream) -> TokenStream {
        // After a mistake that may affect any body, stubs keep the item's names alive and raise no further errors.
        let mut stubbed = !self.errors.is_empty();
        let mut rewritten = self.rewrite(item.clone(), stubbed);
        let errors = std::mem::take(&mut self.errors);
        if self.has_bad_condition && !stubbed {
            (rewritten, stubbed) = (self.rewrite(item, true), true);
        }
        let errors = errors.into_iter().map(Error::into_compile_error);
        let quiet = stubbed.then(|| quote!(#[allow(unused)]));
        quote!(#(#errors)* #quiet #rewritten)
    }

    fn rewrite(&mut self, tokens: TokenStream, stubbed: bool) -> TokenStream {
        let tokens = Vec::from_iter(tokens);
        let (mut rest, mut output) = (&tokens[..], TokenStream::new());
        while let Some(first) = rest.first() {
            let used = match (attribute(rest), first) {
                (Some((name, arguments)), _) if name == "when" => {
                    output.extend(self.when(&name, arguments));
                    2
                }
                (Some((name, arguments)), _) if name == "op" => {
                    let length = item_length(rest);
                    let item = self.rewrite(rest[2..length].iter().cloned().collect(), false);
                    let (function, error) = op::expand(self.table, &self.options, &name, arguments, item, stubbed);
                    self.errors.extend(error);
                    output.extend(function);
                    length
                }
                // It runs after this one, and must not lose an ordering or a scope that this one sets.
                (Some((name, arguments)), _) if name == "nvptx_atomics" && !stubbed => {
                    let length = item_length(rest);
                    output.extend([first.clone(), self.options.bequeath(&rest[1], arguments)]);
                    output.extend(rest[2..length].iter().cloned());
                    length
                }
                (_, TokenTree::Ident(word))
                    if stubbed && word == "fn" && can_stub(&tokens, tokens.len() - rest.len()) =>
                {
                    let length = item_length(rest);
                    output.extend(rest[..length - 1].iter().cloned().chain(quote!({ loop {} })));
                    length
                }
                (_, TokenTree::Group(group)) => {
                    let mut rewritten = Group::new(group.delimiter(), self.rewrite(group.stream(), stubbed));
                    rewritten.set_span(group.span());
                    output.extend([TokenTree::Group(rewritten)]);
                    1
                }
                _ => {
                    output.extend([first.clone()]);
                    1
                }
            };
            rest = &rest[used..];
        }
        output
    }

    fn when(&mut self, name: &Ident, arguments: TokenStream) -> TokenStream {
        let (holds, error) = when::evaluate(self.table, self.level.as_ref(), name, arguments);
        self.has_bad_condition |= error.is_some();
        self.errors.extend(error);
        if holds { quote!() } else { quote!(#[cfg(false)]) }
    }
}

/// Whether the `fn` at `tokens[at]` has a body that `loop {}` can stand in for. A constant would wait for it, and
/// `impl Trait` takes its type from it.
fn can_stub(tokens: &[TokenTree], at: usize) -> bool {
    let has =
        |tokens: &[TokenTree], keyword| tokens.iter().any(|it| matches!(it, TokenTree::Ident(word) if word == keyword));
    let (qualifiers, function) = (&tokens[at.saturating_sub(2)..at], &tokens[at..at + item_length(&tokens[at..])]);
    matches!(function, [_, TokenTree::Ident(_), .., TokenTree::Group(_)])
        && !has(qualifiers, "const")
        && !has(function, "impl")
}
