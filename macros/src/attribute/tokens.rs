//! Reading tokens that syn cannot parse as items: a macro's definition, or a function with no body.
//!
//! What a `macro_rules!` substitutes for `$item`, `$meta` and their kin arrives in a group with no delimiters.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::{
    Expr, Path,
    parse::{ParseStream, Parser},
};

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(found) if found == word)
}

pub fn is_punct(token: &TokenTree, any_of: &str) -> bool {
    matches!(token, TokenTree::Punct(found) if any_of.contains(found.as_char()))
}

pub fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// `group`, with other contents.
pub fn regroup(group: &Group, contents: TokenStream) -> TokenTree {
    let mut changed = Group::new(group.delimiter(), contents);
    changed.set_span(group.span());
    changed.into()
}

/// The tokens as if they had been written in place of a macro's variables.
pub fn flatten(tokens: TokenStream) -> TokenStream {
    let flat = tokens.into_iter().map(|token| match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        TokenTree::Group(group) => regroup(group, flatten(group.stream())).into(),
        _ => token.into(),
    });
    flat.collect()
}

/// Whether the tokens use a variable of the macro that they help to define.
pub fn has_variable(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_variable(group.stream()),
        _ => is_punct(&token, "$"),
    })
}

/// The path that the contents of an attribute start with, and what follows it.
pub fn split_meta(meta: TokenStream) -> Option<(Path, TokenStream)> {
    let parts = |input: ParseStream<'_>| Ok((Path::parse_mod_style(input)?, input.parse()?));
    parts.parse2(flatten(meta)).ok()
}

/// The parts of a list, between its commas.
pub fn split_list(list: TokenStream) -> Vec<TokenStream> {
    let list = Vec::from_iter(list);
    let parts = list.split(|token| is_punct(token, ",")).filter(|part| !part.is_empty());
    parts.map(|part| part.iter().cloned().collect()).collect()
}

/// The number of tokens in the item that `tokens` start with: up to its body or its `;`.
pub fn item_length(tokens: &[TokenTree]) -> usize {
    let ends = |at: usize| match flatten(tokens[at].clone().into()).into_iter().last() {
        // Braces before `>` or `,` are a const argument.
        Some(last) if as_group(&last, Delimiter::Brace).is_some() => {
            !tokens.get(at + 1).is_some_and(|next| is_punct(next, ">,"))
        }
        last => last.is_some_and(|last| is_punct(&last, ";")),
    };
    (0..tokens.len()).find(|&at| ends(at)).map_or(tokens.len(), |last| last + 1)
}

/// Joins tokens, with parentheses around each `$expr` that needs them. rustc ignores the invisible ones in a group
/// that a procedural macro has put together, and would read `$sum * 2` as `a + b * 2`.
pub fn join(tokens: &[TokenTree]) -> TokenStream {
    let guarded = tokens.iter().enumerate().map(|(at, token)| {
        let Some(group) = as_group(token, Delimiter::None) else { return token.clone() };
        let is_postfix = |next: &TokenTree| {
            is_punct(next, ".?")
                || as_group(next, Delimiter::Parenthesis).or(as_group(next, Delimiter::Bracket)).is_some()
        };
        let binds_loosely = match syn::parse2(group.stream()) {
            Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_) | Expr::Closure(_)) => true,
            // Elsewhere these may be a type or a const argument.
            Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::RawAddr(_)) => tokens.get(at + 1).is_some_and(is_postfix),
            _ => false,
        };
        if binds_loosely { Group::new(Delimiter::Parenthesis, token.clone().into()).into() } else { token.clone() }
    });
    guarded.collect()
}
