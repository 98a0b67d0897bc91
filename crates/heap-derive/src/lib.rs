//! `#[derive(Trace)]`. Use it through `tenure-heap`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, GenericParam, Lifetime, parse_macro_input, parse_quote};

/// Lets a struct or enum live on the heap. It has at most one lifetime, and all its fields are `Trace`.
#[proc_macro_derive(Trace)]
pub fn derive_trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream, Error> {
    let name = &input.ident;
    if let Some(second) = input.generics.lifetimes().nth(1) {
        return Err(Error::new_spanned(second, "a type on the heap has at most one lifetime: its session's"));
    }
    let variants: Vec<(TokenStream, &Fields)> = match &input.data {
        Data::Struct(data) => vec![(quote!(Self), &data.fields)],
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|syn::Variant { ident, fields, .. }| (quote!(Self::#ident), fields))
            .collect(),
        Data::Union(data) => return Err(Error::new_spanned(data.union_token, "a union cannot be traced")),
    };

    let mut generics = input.generics.clone();
    let declared = input.generics.lifetimes().next().map(|parameter| parameter.lifetime.clone());
    let gc = declared.unwrap_or_else(|| {
        generics.params.insert(0, parse_quote!('gc));
        Lifetime::new("'gc", Span::call_site())
    });
    let trace = quote!(::tenure_heap::Trace<#gc>);
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#trace)));
    let (impl_generics, ..) = generics.split_for_impl();
    let (_, type_generics, where_clause) = input.generics.split_for_impl();

    let rebranded = input.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(_) => quote!('other_session),
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(<#ident as #trace>::Of<'other_session>),
        GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident),
    });
    let types = variants.iter().flat_map(|(_, fields)| fields.iter().map(|field| &field.ty));
    let arms = variants.iter().map(|(path, fields)| {
        let (members, types) = (fields.members(), fields.iter().map(|field| &field.ty));
        let bindings: Vec<_> = (0..fields.len()).map(|index| format_ident!("field_{index}")).collect();
        quote!(#path { #(#members: ref mut #bindings),* } => { #(<#types as #trace>::trace(#bindings, visitor);)* })
    });
    // Only a struct's references lie at the same offsets in every value.
    let offsets = matches!(input.data, Data::Struct(_)).then(|| {
        let (members, types) = (variants[0].1.members(), variants[0].1.iter().map(|field| &field.ty));
        let named = members.clone();
        quote! {
            const FIELDS: &'static [(&'static str, usize)] =
                &[#((::core::stringify!(#named), ::core::mem::offset_of!(Self, #named))),*];

            fn offsets(base: usize, offsets: &mut ::std::vec::Vec<usize>) -> bool {
                true #(&& <#types as #trace>::offsets(base + ::core::mem::offset_of!(Self, #members), offsets))*
            }
        }
    });

    Ok(quote! {
        #[automatically_derived]
        unsafe impl #impl_generics #trace for #name #type_generics #where_clause {
            type Of<'other_session> = #name<#(#rebranded),*>;
            const HOLDS: ::tenure_heap::Holds = ::tenure_heap::Holds::together(&[#(<#types as #trace>::HOLDS),*]);

            fn trace(&mut self, visitor: &mut ::tenure_heap::Visitor<'_>) {
                match *self { #(#arms)* }
            }

            #offsets
        }
    })
}
