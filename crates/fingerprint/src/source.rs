//! Walks a crate's module tree as rustc does, leaving out what only tests compile.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ImplItem, Item, ItemMod, Lit, Meta, Token, TraitItem};

use crate::formatting::Canonical;
use crate::manifest::{Package, real_path};
use crate::record::Record;
use crate::tokens;

/// A digest of the package's library and build script. Adds each file read to `watched`.
pub fn digest(package: &Package, watched: &mut BTreeSet<PathBuf>) -> Result<String> {
    let mut reader = Reader { package, watched, open: Vec::new() };
    let mut record = Record::default();
    record.add_all("library", reader.source(&package.library, None)?);
    if let Some(script) = &package.build_script {
        record.add_all("build script", reader.source(script, None)?);
    }
    Ok(record.digest())
}

pub struct Reader<'a> {
    pub package: &'a Package,
    watched: &'a mut BTreeSet<PathBuf>,
    /// The chain of files that led here, to catch one that includes itself.
    open: Vec<PathBuf>,
}

impl Reader<'_> {
    pub fn bytes(&mut self, path: &Path) -> Result<Vec<u8>> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        self.watched.insert(real_path(path)?);
        Ok(bytes)
    }

    /// The digest of a Rust file with its modules, or `None` if the whole file is for tests.
    /// `subdir` is `name` for a module in `name.rs`, whose own modules lie in that directory.
    pub fn source(&mut self, path: &Path, subdir: Option<String>) -> Result<Option<String>> {
        let bytes = self.bytes(path)?;
        let real = real_path(path)?;
        ensure!(!self.open.contains(&real), "{} includes itself", path.display());
        self.open.push(real);
        let dir = path.parent().expect("a file lies in a directory");
        let digest = self.parse(bytes, Place { dir: dir.to_owned(), subdir });
        self.open.pop();
        digest.with_context(|| format!("in {}", path.display()))
    }

    fn parse(&mut self, bytes: Vec<u8>, place: Place) -> Result<Option<String>> {
        // rustc does the same, even inside string literals.
        let text = String::from_utf8(bytes)?.replace("\r\n", "\n");
        let dir = place.dir.clone();
        let mut modules = Modules { reader: self, place, error: None };
        let stream = match syn::parse_file(&text) {
            Ok(file) if only_for_tests(&file.attrs) => return Ok(None),
            Ok(mut file) => {
                modules.visit_file_mut(&mut file);
                Canonical.visit_file_mut(&mut file);
                file.into_token_stream()
            }
            // `include!` also takes a file that is one expression.
            Err(error) => syn::parse_str::<Expr>(&text).map_err(|_| error)?.into_token_stream(),
        };
        if let Some(error) = modules.error {
            return Err(error);
        }
        let mut record = Record::default();
        tokens::add(&mut record, stream, &dir, self)?;
        Ok(Some(record.digest()))
    }
}

/// Where module files are looked for. A `#[path]` starts from `dir`, a plain name from `subdir`.
#[derive(Clone)]
struct Place {
    dir: PathBuf,
    subdir: Option<String>,
}

/// Erases test items, and turns each `mod name;` into `mod name { "digest of its file" }`.
struct Modules<'a, 'b> {
    reader: &'a mut Reader<'b>,
    place: Place,
    error: Option<anyhow::Error>,
}

impl Modules<'_, '_> {
    /// Returns whether the module is compiled outside tests.
    fn follow(&mut self, module: &mut ItemMod) -> Result<bool> {
        let name = module.ident.unraw().to_string();
        let path = path_attribute(&module.attrs)?.map(|path| self.place.dir.join(path));
        let dir = self.place.dir.join(self.place.subdir.as_deref().unwrap_or_default());
        if module.content.is_some() {
            let inner = Place { dir: path.unwrap_or_else(|| dir.join(name)), subdir: None };
            let outer = std::mem::replace(&mut self.place, inner);
            visit_mut::visit_item_mod_mut(self, module);
            self.place = outer;
            return Ok(true);
        }
        let (flat, nested) = (dir.join(format!("{name}.rs")), dir.join(&name).join("mod.rs"));
        let digest = match path {
            Some(path) => self.reader.source(&path, None)?,
            None if nested.is_file() && !flat.is_file() => self.reader.source(&nested, None)?,
            None => self.reader.source(&flat, Some(name))?,
        };
        module.content = Some((Default::default(), vec![Item::Verbatim(digest.to_token_stream())]));
        module.semi = None;
        Ok(digest.is_some())
    }
}

/// Whether `$node`, if it is one of these variants, is only for tests.
macro_rules! is_test {
    ($node:expr, $kind:ident: $($variant:ident)*) => {
        match &*$node {
            $($kind::$variant(inner) => only_for_tests(&inner.attrs),)*
            _ => false,
        }
    };
}

impl VisitMut for Modules<'_, '_> {
    fn visit_item_mut(&mut self, item: &mut Item) {
        let erase = is_test!(item, Item: Const Enum ExternCrate Fn ForeignMod Impl Macro Mod Static
            Struct Trait Type Union Use);
        if erase {
            *item = Item::Verbatim(TokenStream::new());
        } else if let Item::Mod(module) = item {
            match self.follow(module) {
                Ok(true) => {}
                Ok(false) => *item = Item::Verbatim(TokenStream::new()),
                Err(error) => self.error = Some(error),
            }
        } else {
            visit_mut::visit_item_mut(self, item);
        }
    }

    fn visit_impl_item_mut(&mut self, item: &mut ImplItem) {
        if is_test!(item, ImplItem: Const Fn Macro Type) {
            *item = ImplItem::Verbatim(TokenStream::new());
        }
        visit_mut::visit_impl_item_mut(self, item);
    }

    fn visit_trait_item_mut(&mut self, item: &mut TraitItem) {
        if is_test!(item, TraitItem: Const Fn Macro Type) {
            *item = TraitItem::Verbatim(TokenStream::new());
        }
        visit_mut::visit_trait_item_mut(self, item);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let subdir = self.place.subdir.take();
        visit_mut::visit_block_mut(self, block);
        self.place.subdir = subdir;
    }

    fn visit_use_rename_mut(&mut self, rename: &mut syn::UseRename) {
        if rename.ident == "include" {
            self.error = Some(anyhow!("cannot follow `include!` under another name"));
        }
    }
}

fn only_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("test")
            || attribute.path().is_ident("cfg") && attribute.parse_args().is_ok_and(needs_test)
    })
}

fn needs_test(condition: Meta) -> bool {
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|terms| terms.into_iter().any(needs_test)),
        _ => false,
    }
}

fn path_attribute(attributes: &[Attribute]) -> Result<Option<String>> {
    for attribute in attributes {
        match &attribute.meta {
            Meta::NameValue(pair) if pair.path.is_ident("path") => match &pair.value {
                Expr::Lit(syn::ExprLit { lit: Lit::Str(path), .. }) => {
                    return Ok(Some(path.value()));
                }
                _ => bail!("cannot follow a `#[path]` that is not a string literal"),
            },
            Meta::List(list) if list.path.is_ident("cfg_attr") => ensure!(
                !mentions_path(list.tokens.clone()),
                "cannot follow a `path` in `cfg_attr`: declare the module once for each `#[cfg]`"
            ),
            _ => {}
        }
    }
    Ok(None)
}

fn mentions_path(stream: TokenStream) -> bool {
    stream.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == "path",
        TokenTree::Group(group) => mentions_path(group.stream()),
        _ => false,
    })
}
