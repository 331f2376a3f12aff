//! `#[derive(Value)]`. The macro refuses the shapes that it can see, and writes constants that check the layout.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Attribute, Data, DataEnum, DeriveInput, Error, Fields, Meta, Path, Token, parse_quote, punctuated::Punctuated,
    spanned::Spanned,
};

/// The helper attribute. Plain `value` is clap's.
const OPTIONS: &str = "atomic_value";

/// The sizes that an atomic instruction can access.
const SIZES: [usize; 5] = [1, 2, 4, 8, 16];

const INTEGERS: [&str; 12] = ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

/// The part of the expansion that depends on the kind of type.
struct Shape {
    /// A constant expression for how many of its bytes are not padding.
    filled: TokenStream,
    padding_cure: &'static str,
    /// Constant statements, for once the layout is known to be right.
    checks: TokenStream,
    /// The body of `Derived::expose`.
    expose: TokenStream,
}

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut path = parse_quote!(::nvptx_atomics);
    let shape = read_options(&input.attrs, &mut path).and_then(|()| shape(input, &path));
    // A refused type still gets the impl, so that its uses add no errors.
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let (bits, filled, expose, verdict) = match shape {
        Ok(shape) => (
            quote!(<[::core::primitive::u8; #path::__private::width::<#name>()] as #path::__private::Width>::Bits),
            shape.filled.clone(),
            shape.expose.clone(),
            check_layout(name, &shape, &path),
        ),
        Err(error) => (quote!(::core::primitive::u8), quote!(1), TokenStream::new(), error.into_compile_error()),
    };
    let bounds = bounds.into_iter().flat_map(|clause| &clause.predicates);
    let is_copy = (!input.generics.params.is_empty()).then(|| quote!(Self: ::core::marker::Copy));
    quote! {
        #verdict

        #[automatically_derived]
        unsafe impl #generics #path::__private::Derived for #name #arguments where #(#bounds,)* #is_copy {
            type Bits = #bits;
            type Checked = Self;

            const FILLED: ::core::primitive::usize = #filled;

            #[inline(always)]
            fn expose(&mut self) {
                #expose
            }
        }
    }
}

/// Reads `#[atomic_value(crate = path)]`.
fn read_options(attributes: &[Attribute], path: &mut Path) -> syn::Result<()> {
    let mut is_given = false;
    attributes.iter().filter(|attribute| attribute.path().is_ident(OPTIONS)).try_for_each(|attribute| {
        attribute.parse_nested_meta(|option| {
            let malformed = || Error::new_spanned(&option.path, "expected `crate = path`, with no quotes");
            if !option.path.is_ident("crate") {
                return Err(malformed());
            }
            if std::mem::replace(&mut is_given, true) {
                return Err(option.error("`crate` is given twice; remove one"));
            }
            *path = option.value().and_then(|value| value.call(Path::parse_mod_style)).map_err(|_| malformed())?;
            Ok(())
        })
    })
}

fn shape(input: &DeriveInput, path: &Path) -> syn::Result<Shape> {
    if let Some(parameter) = input.generics.params.first() {
        let message = "a generic type's layout cannot be checked; derive `Value` for a type with no parameters";
        return Err(Error::new_spanned(parameter, message));
    }
    let hints = layout_hints(&input.attrs);
    if let Some(packed) = hints.iter().find(|&hint| hint == "packed") {
        return Err(Error::new(packed.span(), "a `Value` is aligned to its size; replace `packed` with `align(..)`"));
    }
    match &input.data {
        Data::Struct(data) => {
            refuse_options(data.fields.iter().flat_map(|field| &field.attrs))?;
            Ok(of_struct(&data.fields, path))
        }
        Data::Enum(data) => {
            refuse_options(data.variants.iter().flat_map(|variant| &variant.attrs))?;
            of_enum(&input.ident, data, &hints, path)
        }
        Data::Union(data) => {
            let message = "a union's bytes may be uninitialised; derive `Value` for a struct that holds the bits";
            Err(Error::new(data.union_token.span, message))
        }
    }
}

fn refuse_options<'a>(mut attributes: impl Iterator<Item = &'a Attribute>) -> syn::Result<()> {
    match attributes.find(|attribute| attribute.path().is_ident(OPTIONS)) {
        Some(misplaced) => Err(Error::new_spanned(misplaced, "`#[atomic_value(..)]` goes on the type")),
        None => Ok(()),
    }
}

/// The first word of each argument of `#[repr(..)]`. rustc reports a malformed one.
fn layout_hints(attributes: &[Attribute]) -> Vec<Ident> {
    let reprs = attributes.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let hints = reprs.flat_map(|repr| repr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)).flatten();
    hints.filter_map(|hint| hint.path().get_ident().cloned()).collect()
}

fn of_struct(fields: &Fields, path: &Path) -> Shape {
    let types = fields.iter().map(|field| &field.ty);
    let exposures = fields.members().zip(types.clone()).map(|(member, ty)| {
        let expose = quote_spanned!(ty.span()=> <#ty as #path::__private::Field>::expose);
        quote!(#expose(&mut self.#member);)
    });
    Shape {
        filled: quote!(0 #(+ ::core::mem::size_of::<#types>())*),
        padding_cure: "fill the gaps with fields, or widen a field",
        checks: TokenStream::new(),
        expose: exposures.collect(),
    }
}

fn of_enum(name: &Ident, data: &DataEnum, hints: &[Ident], path: &Path) -> syn::Result<Shape> {
    if let Some(variant) = data.variants.iter().find(|variant| !variant.fields.is_empty()) {
        let message =
            "a variant with fields leaves padding in the others; use a struct of a fieldless enum and the data";
        return Err(Error::new_spanned(&variant.fields, message));
    }
    let filled = match hints.iter().find(|&hint| INTEGERS.iter().any(|integer| hint == integer)) {
        Some(integer) => quote!(::core::mem::size_of::<::core::primitive::#integer>()),
        // Nothing tells how much of such an enum is its tag.
        None if hints.iter().any(|hint| hint == "align") => quote!(0),
        None => quote!(::core::mem::size_of::<#name>()),
    };
    let variants = data.variants.iter().map(|variant| &variant.ident);
    let has_zero = quote!(false #(|| unsafe { #path::__private::is_zero(&#name::#variants {}) })*);
    let problem = "has no variant 0, which cleared memory and `Atomic::default` hold; give one variant `= 0`";
    Ok(Shape {
        filled,
        padding_cure: "set its size with an integer, as in `#[repr(u32)]`, and not with `align`",
        checks: require(name, &has_zero, problem),
        expose: TokenStream::new(),
    })
}

/// One constant, which stops at the first fault. `cargo check` evaluates it.
fn check_layout(name: &Ident, Shape { padding_cure, checks, .. }: &Shape, path: &Path) -> TokenStream {
    let (size, alignment) = (quote!(::core::mem::size_of::<#name>()), quote!(::core::mem::align_of::<#name>()));
    let fits = require(name, &quote!(#size <= 16), "is over 16 bytes, the widest atomic; shrink it, or share an index");
    let problem = format!("has padding, which a compare-exchange would compare; {padding_cure}");
    let is_filled = require(name, &quote!(#size == <#name as #path::__private::Derived>::FILLED), &problem);
    let problem = "is not 1, 2, 4, 8 or 16 bytes; add fields up to the next of those, or give an enum `#[repr(u8)]`";
    let is_whole = require(name, &quote!(#size.is_power_of_two()), problem);
    let is_aligned = SIZES.map(|bytes| {
        let problem = format!("is less aligned than its size of {bytes} bytes; add `#[repr(align({bytes}))]`");
        require(name, &quote!(#size != #bytes || #alignment == #bytes), &problem)
    });
    quote! {
        #[allow(deprecated)]
        const _: () = { #fits #is_filled #is_whole #(#is_aligned)* #checks };
    }
}

/// A statement that reports `problem` on the type's name unless `condition` holds.
fn require(name: &Ident, condition: &TokenStream, problem: &str) -> TokenStream {
    let message = format!("`{name}` {problem}");
    let refusal = quote_spanned!(name.span()=> ::core::panic!(#message));
    quote!(if !(#condition) { #refusal })
}
