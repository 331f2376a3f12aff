//! Tokens, and a cursor over them.

use logos::{FilterResult, Lexer, Logos};

use super::Span;
use crate::error::Refusal;
use crate::types::{Format, Type};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
#[logos(skip "\u{feff}")]
pub enum Kind {
    /// A name, or an opcode with its modifiers.
    #[regex(r"[A-Za-z_$%][A-Za-z0-9_$.]*", qualified)]
    Word,
    #[regex(r"\.[A-Za-z_][A-Za-z0-9_]*")]
    Directive,
    #[regex(r"[0-9][0-9A-Za-z.]*", signed_exponent)]
    Number,
    #[token("\"", text)]
    Text,
    #[regex(r"[-+,;:=!@|<>(){}\[\]]")]
    Punctuation,
    /// Never a token: comments are skipped.
    #[token("//", |lexer| comment(lexer, "\n"))]
    #[token("/*", |lexer| comment(lexer, "*/"))]
    Comment,
    End,
}

/// Takes in modifiers such as `shared::cta`. A single colon ends a label.
fn qualified(lexer: &mut Lexer<Kind>) {
    while let Some(rest) = lexer.remainder().strip_prefix("::") {
        lexer.bump(2 + rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte)).count());
    }
}

fn signed_exponent(lexer: &mut Lexer<Kind>) {
    let is_decimal = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if lexer.slice().strip_suffix(['e', 'E']).is_some_and(is_decimal)
        && let Some(rest) = lexer.remainder().strip_prefix(['+', '-'])
    {
        lexer.bump(1 + rest.bytes().take_while(u8::is_ascii_digit).count());
    }
}

fn text(lexer: &mut Lexer<Kind>) -> Option<()> {
    let end = lexer.remainder().find(['"', '\n'])?;
    lexer.remainder()[end..].starts_with('"').then(|| lexer.bump(end + 1))
}

fn comment(lexer: &mut Lexer<Kind>, end: &str) -> FilterResult<(), ()> {
    match lexer.remainder().find(end) {
        Some(length) => lexer.bump(length + end.len()),
        None if end == "\n" => lexer.bump(lexer.remainder().len()),
        None => return FilterResult::Error(()),
    }
    FilterResult::Skip
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(u64),
    /// Kept as bits, so that a NaN keeps its own.
    F32(u32),
    F64(f64),
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let integer = |digits: &str, radix| u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok();
        match text.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => integer(digits, 16).map(Self::Integer),
            Some(("0b" | "0B", digits)) => integer(digits, 2).map(Self::Integer),
            Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Self::F32),
            Some(("0d" | "0D", digits)) => integer(digits, 16).map(|bits| Self::F64(f64::from_bits(bits))),
            _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Self::F64),
            _ => integer(text, if text.starts_with('0') { 8 } else { 10 }).map(Self::Integer),
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::Integer(value) => Self::Integer(value.wrapping_neg()),
            Self::F32(bits) => Self::F32(bits ^ 1 << 31),
            Self::F64(value) => Self::F64(-value),
        }
    }

    /// Its bits as an operand of type `ty`.
    pub fn bits(self, ty: Type) -> u64 {
        let bits = match (self, ty.format()) {
            (Self::Integer(value), _) if ty == Type::PREDICATE => u64::from(value != 0),
            (Self::Integer(value), Some(Format::F32)) => (value as i64 as f32).to_bits().into(),
            (Self::Integer(value), Some(Format::F64)) => (value as i64 as f64).to_bits(),
            (Self::Integer(value), _) => value,
            (Self::F32(bits), Some(Format::F64)) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::F32(bits), _) => bits.into(),
            (Self::F64(value), _) if ty.bits == 32 => (value as f32).to_bits().into(),
            (Self::F64(value), _) => value.to_bits(),
        };
        bits & ty.mask()
    }
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub at: u32,
}

pub struct Cursor<'a> {
    lexer: Lexer<'a, Kind>,
    pub next: Token<'a>,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str, span: Span) -> Result<Self, Refusal> {
        let mut lexer = Kind::lexer(&source[..span.end as usize]);
        lexer.bump(span.start as usize);
        let mut cursor = Self { lexer, next: Token { kind: Kind::End, text: "", at: span.start } };
        cursor.advance()?;
        Ok(cursor)
    }

    pub fn advance(&mut self) -> Result<Token<'a>, Refusal> {
        let (kind, at) = (self.lexer.next(), self.lexer.span().start as u32);
        let next = match kind {
            Some(Ok(kind)) => Token { kind, text: self.lexer.slice(), at },
            // The last token's line is more use than the blank lines after it.
            None => Token { kind: Kind::End, text: "", at: self.next.at },
            Some(Err(())) => {
                let message = match self.lexer.source()[at as usize..].chars().next().unwrap_or_default() {
                    '"' => "this string is never closed; is the file cut short?".to_owned(),
                    '/' if self.lexer.slice() == "/*" => {
                        "this comment is never closed; is the file cut short?".to_owned()
                    }
                    other => format!("unexpected character {other:?}"),
                };
                return Err(Refusal::new(at, message));
            }
        };
        Ok(std::mem::replace(&mut self.next, next))
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Result<T, Refusal> {
        let message = match self.next.kind {
            Kind::End => format!("expected {wanted}, but nothing follows; is the file cut short?"),
            _ => format!("expected {wanted}, found `{:.60}`", self.next.text),
        };
        Err(Refusal::new(self.next.at, message))
    }

    /// Passes `text` if it is next.
    pub fn eat(&mut self, text: &str) -> Result<bool, Refusal> {
        Ok(self.next.text == text && self.advance().map(|_| true)?)
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Refusal> {
        if self.eat(text)? { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    pub fn take(&mut self, kind: Kind, wanted: &str) -> Result<&'a str, Refusal> {
        if self.next.kind == kind { Ok(self.advance()?.text) } else { self.unexpected(wanted) }
    }

    pub fn name(&mut self) -> Result<&'a str, Refusal> {
        self.take(Kind::Word, "a name")
    }

    pub fn number(&mut self) -> Result<Number, Refusal> {
        let is_negative = self.eat("-")?;
        let Some(number) = Some(self.next.text).filter(|_| self.next.kind == Kind::Number).and_then(Number::parse)
        else {
            return self.unexpected("a number of at most 64 bits");
        };
        self.advance()?;
        Ok(if is_negative { number.negated() } else { number })
    }

    pub fn integer(&mut self) -> Result<u64, Refusal> {
        let at = self.next.at;
        match self.number()? {
            Number::Integer(value) => Ok(value),
            _ => Err(Refusal::new(at, "expected an integer, found a float")),
        }
    }

    /// The sum of any `+ 8` and `- 4` that follow.
    pub fn displacement(&mut self) -> Result<u64, Refusal> {
        let mut sum = 0u64;
        while self.eat("+")? || self.next.text == "-" {
            sum = sum.wrapping_add(self.integer()?);
        }
        Ok(sum)
    }

    /// Items with commas between them, up to and past `end`.
    pub fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Refusal>,
    ) -> Result<Vec<T>, Refusal> {
        let mut items = Vec::new();
        while !self.eat(end)? {
            if !items.is_empty() && !self.eat(",")? {
                return self.unexpected(&format!("`,` or `{end}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn skip_statement(&mut self) -> Result<(), Refusal> {
        while !matches!(self.next.text, ";" | "") {
            self.advance()?;
        }
        self.expect(";")
    }

    /// Passes a pair of braces, and gives what is between them.
    pub fn braces(&mut self) -> Result<Span, Refusal> {
        let start = self.next.at + 1;
        self.expect("{")?;
        let mut depth = 1;
        loop {
            match self.next.text {
                "" => return self.unexpected("`}`"),
                "{" if depth == crate::limits::NESTING => {
                    return Err(Refusal::new(self.next.at, format!("braces are nested past the limit of {depth}")));
                }
                "{" => depth += 1,
                "}" if depth == 1 => break,
                "}" => depth -= 1,
                _ => {}
            }
            self.advance()?;
        }
        Ok(start..self.advance()?.at)
    }
}
