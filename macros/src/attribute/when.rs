//! `#[when(..)]` and `requires(..)`: conditions on the features of `nvptx-atomics`.

use crate::listing;
use nvptx_atomics_spec::{Level, Table};
use proc_macro2::{Ident, TokenStream};
use syn::{
    Error, Token, parenthesized,
    parse::{ParseStream, Parser},
    token::Paren,
};

pub fn check_feature(table: &Table, feature: &Ident) -> syn::Result<()> {
    let name = feature.to_string();
    let features = Vec::from_iter(table.cargo_features().into_iter().map(|(known, _)| known));
    if features.contains(&name) {
        return Ok(());
    }
    let prefix = if name.starts_with("ptx") { "ptx_" } else { "sm_" };
    let alike = Vec::from_iter(features.into_iter().filter(|known| known.starts_with(prefix))).join(", ");
    let message = format!("unknown feature `{name}`; expected `sm_NN` or `ptx_NN`, such as: {alike}");
    Err(Error::new(feature.span(), message))
}

pub fn require(features: &[Ident], level: &Level) -> syn::Result<()> {
    let missing = Vec::from_iter(features.iter().filter(|feature| !level.has(&feature.to_string())));
    let Some(first) = missing.first() else { return Ok(()) };
    let (names, list) = (listing(&missing, "and"), Vec::from_iter(missing.iter().map(|name| format!("\"{name}\""))));
    let message = format!(
        "this item requires {names}, but nvptx-atomics is built for sm_{} and PTX {}; add `features = [{}]` to that dependency in Cargo.toml",
        level.sm,
        level.ptx,
        list.join(", "),
    );
    Err(Error::new(first.span(), message))
}

/// Whether the condition of a `#[when]` holds, and the mistake in it if there is one.
///
/// An unknown feature is off, so that one of a pair of arms remains. With no level, after another mistake, all are.
pub fn evaluate(table: &Table, level: Option<&Level>, name: &Ident, arguments: TokenStream) -> (bool, Option<Error>) {
    let mut condition = Condition { table, level, unknown: None };
    match (|input: ParseStream<'_>| condition.single(name, input)).parse2(arguments) {
        Ok(holds) => (holds, condition.unknown),
        Err(error) => (true, Some(error)),
    }
}

struct Condition<'a> {
    table: &'a Table,
    level: Option<&'a Level>,
    unknown: Option<Error>,
}

impl Condition<'_> {
    fn single(&mut self, name: &Ident, input: ParseStream<'_>) -> syn::Result<bool> {
        match self.list(name, input)?[..] {
            [holds] => Ok(holds),
            _ => Err(Error::new(
                name.span(),
                format!("`{name}` takes one condition; join several with `all(..)` or `any(..)`"),
            )),
        }
    }

    fn list(&mut self, name: &Ident, input: ParseStream<'_>) -> syn::Result<Vec<bool>> {
        if !input.peek(Paren) {
            return Err(Error::new(name.span(), format!("expected a condition, as in `{name}(sm_80)`")));
        }
        let list;
        parenthesized!(list in input);
        let mut values = Vec::new();
        while !list.is_empty() {
            values.push(self.condition(&list)?);
            if !list.is_empty() {
                list.parse::<Token![,]>()?;
            }
        }
        Ok(values)
    }

    fn condition(&mut self, input: ParseStream<'_>) -> syn::Result<bool> {
        let expected = "expected a feature such as `sm_80`, or `not(..)`, `all(..)` or `any(..)`";
        let word: Ident = input.parse().map_err(|error| Error::new(error.span(), expected))?;
        match word.to_string().as_str() {
            "not" => Ok(!self.single(&word, input)?),
            "all" => Ok(!self.list(&word, input)?.contains(&false)),
            "any" => Ok(self.list(&word, input)?.contains(&true)),
            _ if !input.is_empty() && !input.peek(Token![,]) => Err(Error::new(word.span(), expected)),
            name => {
                self.unknown = self.unknown.take().or(check_feature(self.table, &word).err());
                Ok(self.level.is_some_and(|level| level.has(name)))
            }
        }
    }
}
