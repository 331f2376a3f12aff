//! Splits a line into its columns, and words the errors.

use std::fmt::{self, Display};

/// A mistake in a table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Error {
    /// Its line, counted from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "table.def:{}: {}", self.line, self.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn unknown(noun: &str, text: &str, choices: impl IntoIterator<Item: Display>) -> String {
    let choices = Vec::from_iter(choices.into_iter().map(|choice| choice.to_string()));
    format!("unknown {noun} `{text}`; expected one of: {}", choices.join(", "))
}

/// The columns of a line: words and quoted strings, up to a `#`.
pub(crate) fn columns(line: &str) -> Result<Vec<&str>, String> {
    let mut columns = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with('#') {
        let (column, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').ok_or("this quote is never closed")?,
            None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        columns.push(column);
        rest = after.trim_start();
    }
    Ok(columns)
}

/// A column's text, with `-` as nothing.
pub(crate) fn optional(column: &str) -> Option<&str> {
    (column != "-").then_some(column)
}

/// Every word that a pattern such as `atomicAdd{,_block}` stands for.
pub(crate) fn expand_braces(pattern: &str) -> Result<Vec<String>, String> {
    let Some((head, rest)) = pattern.split_once('{') else {
        return Ok(vec![pattern.to_owned()]);
    };
    let (choices, tail) = rest.split_once('}').ok_or("this brace is never closed")?;
    let tails = expand_braces(tail)?;
    Ok(choices.split(',').flat_map(|choice| tails.iter().map(move |tail| format!("{head}{choice}{tail}"))).collect())
}

/// A name that can become a Rust identifier.
pub(crate) fn identifier(name: &str) -> Result<String, String> {
    let valid = name.starts_with(|first: char| !first.is_ascii_digit())
        && name != "_"
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    valid.then(|| name.to_owned()).ok_or_else(|| format!("`{name}` is not a name; use letters, digits and `_`"))
}
