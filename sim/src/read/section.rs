//! Debug sections, which PTX writes as lists of numbers and labels.

use rustc_hash::FxHashMap;

use super::Span;
use super::lexer::{Cursor, Kind};
use crate::error::Refusal;
use crate::types::Type;

/// The bytes of a section. A label in `labels` has that value; any other, such as a section's start, is 0.
pub fn assemble_section(source: &str, span: Span, labels: &FxHashMap<&str, u64>) -> Result<Vec<u8>, Refusal> {
    let (mut cursor, mut bytes) = (Cursor::new(source, span)?, Vec::new());
    while cursor.next.kind != Kind::End {
        let Some(ty) = cursor.next.text.strip_prefix('.').and_then(Type::named) else {
            cursor.name()?;
            cursor.expect(":")?;
            continue;
        };
        cursor.advance()?;
        loop {
            let mut value = term(&mut cursor, labels)?;
            if cursor.eat("+")? {
                value = value.wrapping_add(term(&mut cursor, labels)?);
            } else if cursor.eat("-")? {
                value = value.wrapping_sub(term(&mut cursor, labels)?);
            }
            bytes.extend(&u128::from(value).to_le_bytes()[..ty.bytes() as usize]);
            if !cursor.eat(",")? {
                break;
            }
        }
    }
    Ok(bytes)
}

fn term(cursor: &mut Cursor, labels: &FxHashMap<&str, u64>) -> Result<u64, Refusal> {
    match cursor.next.kind {
        Kind::Word | Kind::Directive => Ok(labels.get(cursor.advance()?.text).copied().unwrap_or(0)),
        _ => cursor.integer(),
    }
}
