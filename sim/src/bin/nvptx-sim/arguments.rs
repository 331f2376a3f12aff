//! A kernel's arguments as the command line spells them, and its buffers as they are printed.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use nvptx_atomics_sim::Device;
use serde_json::Value;

pub type Dimensions = (u32, u32, u32);

pub fn dimensions(text: &str) -> Result<Dimensions> {
    match text.split(',').map(|extent| extent.trim().parse()).collect::<Result<Vec<_>, _>>().as_deref() {
        Ok(&[x]) => Ok((x, 1, 1)),
        Ok(&[x, y]) => Ok((x, y, 1)),
        Ok(&[x, y, z]) => Ok((x, y, z)),
        _ => bail!("expected a count, or up to three as X,Y,Z"),
    }
}

#[derive(Clone, Copy)]
pub struct Type {
    name: &'static str,
    size: usize,
    parse: fn(&str) -> Option<Vec<u8>>,
    show: fn(&[u8]) -> Value,
}

macro_rules! types {
    ($($ty:ident: $parse:expr, $show:expr;)*) => {
        [$(Type {
            name: stringify!($ty),
            size: size_of::<$ty>(),
            parse: |text| $parse(text).map(|value: $ty| value.to_le_bytes().to_vec()),
            show: |bytes| $show(bytemuck::pod_read_unaligned::<$ty>(bytes)),
        }),*]
    };
}

const TYPES: [Type; 10] = types! {
    u8: integer, Value::from;
    u16: integer, Value::from;
    u32: integer, Value::from;
    u64: integer, Value::from;
    i8: integer, Value::from;
    i16: integer, Value::from;
    i32: integer, Value::from;
    i64: integer, Value::from;
    f32: |text: &str| text.parse().ok(), |value: f32| float(value.into());
    f64: |text: &str| text.parse().ok(), float;
};

fn integer<T: TryFrom<i128>>(text: &str) -> Option<T> {
    text.strip_prefix("0x").map_or(text.parse(), |digits| i128::from_str_radix(digits, 16)).ok()?.try_into().ok()
}

/// JSON has no number for `inf`, `-inf` or `NaN`, so those are strings.
fn float(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}

impl Type {
    fn named(name: &str) -> Result<Self> {
        let known = || TYPES.map(|ty| ty.name).join(", ");
        TYPES
            .into_iter()
            .find(|ty| ty.name == name)
            .with_context(|| format!("`{name}` is not a type; use one of {}", known()))
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        (self.parse)(text.trim()).with_context(|| format!("`{text}` is not a value of type {}", self.name))
    }

    pub fn values(self, bytes: &[u8]) -> impl Iterator<Item = Value> {
        bytes.chunks_exact(self.size).map(self.show)
    }

    pub fn summary(self, bytes: &[u8]) -> String {
        const SHOWN: usize = 32;
        let mut values: Vec<_> =
            self.values(bytes).take(SHOWN).map(|value| value.to_string().replace('"', "")).collect();
        let len = bytes.len() / self.size;
        values.extend((len > SHOWN).then(|| format!("… {len} in all; --json prints them")));
        format!("[{}]", values.join(", "))
    }
}

pub struct Argument {
    pub ty: Type,
    pub bytes: Vec<u8>,
    pub is_buffer: bool,
}

impl Argument {
    pub fn parse(text: &str) -> Result<Self> {
        const FORMS: &str = "write one as u32:7, buffer:u32:1,2,3, zeros:u32:64 or file:PATH";
        let (kind, rest) = text.split_once(':').context(FORMS)?;
        let (ty, bytes) = match kind {
            "file" => (Type::named("u8")?, crate::read_file(Path::new(rest), Device::MOST_BUFFER_BYTES)?),
            "buffer" | "zeros" => {
                let (name, values) = rest.split_once(':').context(FORMS)?;
                let ty = Type::named(name)?;
                (ty, if kind == "zeros" { zeros(ty, values)? } else { listed(ty, values)? })
            }
            name => {
                let ty = Type::named(name)?;
                return Ok(Self { ty, bytes: ty.encode(rest)?, is_buffer: false });
            }
        };
        Ok(Self { ty, bytes, is_buffer: true })
    }
}

fn listed(ty: Type, values: &str) -> Result<Vec<u8>> {
    Ok(values.split_terminator(',').map(|value| ty.encode(value)).collect::<Result<Vec<_>>>()?.concat())
}

fn zeros(ty: Type, count: &str) -> Result<Vec<u8>> {
    let count: usize = count.parse().with_context(|| format!("`{count}` is not a count"))?;
    let (size, limit) = (count.saturating_mul(ty.size), Device::MOST_BUFFER_BYTES);
    ensure!(size <= limit, "a buffer is over the limit of {} MiB; use a smaller one", limit >> 20);
    Ok(vec![0; size])
}
