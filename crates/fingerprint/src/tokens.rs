//! Records a file's tokens, without documentation and with the files that they embed.
//!
//! This works on tokens rather than syntax, so that it also sees into macros and attributes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Token};

use crate::record::Record;
use crate::source::Reader;

/// Adds `stream`, which comes from a file in `dir`, to `record`.
pub fn add(
    record: &mut Record,
    stream: TokenStream,
    dir: &Path,
    reader: &mut Reader,
) -> Result<()> {
    Recorder { record, reader }.stream(stream, Some(dir))
}

struct Recorder<'a, 'b> {
    record: &'a mut Record,
    reader: &'a mut Reader<'b>,
}

impl Recorder<'_, '_> {
    /// `dir` is `None` in a macro's definition, where paths are relative to whoever calls it.
    fn stream(&mut self, stream: TokenStream, dir: Option<&Path>) -> Result<()> {
        let tokens = Vec::from_iter(stream);
        let mut rest = tokens.as_slice();
        let mut defining = false;
        while let [token, after @ ..] = rest {
            if let Some(after) = skip_documentation(rest) {
                rest = after;
                continue;
            }
            match token {
                TokenTree::Group(group) => {
                    self.record.add("(", opening(group));
                    self.stream(group.stream(), dir.filter(|_| !defining))?;
                    self.record.add(")", "");
                    defining = false;
                }
                TokenTree::Ident(word) => {
                    let word = word.to_string();
                    defining |= word == "macro_rules";
                    self.follow(&word, after, dir)?;
                    self.record.add("w", word);
                }
                TokenTree::Punct(punct) => {
                    let label = if punct.spacing() == Spacing::Joint { "j" } else { "p" };
                    self.record.add(label, [punct.as_char() as u8]);
                }
                TokenTree::Literal(literal) => self.record.add("l", literal.to_string()),
            }
            rest = after;
        }
        Ok(())
    }

    /// Records what `word`, followed by `after`, brings in from outside the file.
    fn follow(&mut self, word: &str, after: &[TokenTree], dir: Option<&Path>) -> Result<()> {
        let arguments = match after {
            [bang, TokenTree::Group(arguments), ..] if is(bang, '!') => Some(arguments),
            _ => None,
        };
        match (word, arguments) {
            ("include_str" | "include_bytes", Some(arguments)) => {
                let path = self.included_path(word, arguments, dir)?;
                self.record.add("embedded", self.reader.bytes(&path)?);
            }
            ("include", Some(arguments)) => {
                let path = self.included_path(word, arguments, dir)?;
                self.record.add_all("included", self.reader.source(&path, None)?);
            }
            ("include_str" | "include_bytes", None) => {
                bail!("cannot follow `{word}!` unless it is called directly, by that name")
            }
            (_, Some(_)) if word.starts_with("include_") => {
                bail!("cannot tell which files `{word}!` reads: use `include_str!` on each")
            }
            ("env" | "option_env", Some(arguments)) => {
                let package = self.reader.package;
                match variable(arguments.stream()).as_deref() {
                    Some("CARGO_PKG_VERSION") => self.record.add("version", &package.version),
                    Some("CARGO_PKG_NAME" | "CARGO_MANIFEST_DIR") => {}
                    _ => ensure!(
                        package.build_script.is_some(),
                        "`{word}!{arguments}` depends on the environment of the build"
                    ),
                }
            }
            // Modules that the syntax tree showed have a body by now.
            ("mod", _) => {
                let end =
                    after.iter().take(3).find(|t| is(t, ';') || matches!(t, TokenTree::Group(_)));
                ensure!(!end.is_some_and(|end| is(end, ';')), "cannot follow a `mod` in a macro");
            }
            _ => {}
        }
        Ok(())
    }

    fn included_path(&self, name: &str, arguments: &Group, dir: Option<&Path>) -> Result<PathBuf> {
        let path = self.evaluate(arguments.stream()).map(PathBuf::from);
        let path = path
            .and_then(|path| if path.is_absolute() { Some(path) } else { Some(dir?.join(path)) });
        path.with_context(|| {
            format!(
                "cannot tell which file `{name}!{arguments}` reads: give a string literal (outside \
                 `macro_rules!`) or `concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/path\")`"
            )
        })
    }

    /// Joins a list of string literals, `concat!`s and the package's directory.
    fn evaluate(&self, list: TokenStream) -> Option<String> {
        let part = |expression| match expression {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            Expr::Macro(call) if call.mac.path.is_ident("concat") => self.evaluate(call.mac.tokens),
            Expr::Macro(call) if call.mac.path.is_ident("env") => {
                let dir = self.reader.package.dir.to_str()?;
                (variable(call.mac.tokens)? == "CARGO_MANIFEST_DIR").then(|| dir.to_owned())
            }
            _ => None,
        };
        let parts = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(list).ok()?;
        parts.into_iter().map(part).collect()
    }
}

/// The name that the arguments of `env!` ask for.
fn variable(arguments: TokenStream) -> Option<String> {
    let name = arguments.into_iter().next()?;
    syn::parse2::<syn::LitStr>(name.into()).ok().map(|name| name.value())
}

/// What follows the `#[doc …]` or `#![doc …]` that `tokens` start with, if they do.
fn skip_documentation(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let (body, after) = match tokens {
        [hash, TokenTree::Group(body), after @ ..] if is(hash, '#') => (body, after),
        [hash, bang, TokenTree::Group(body), after @ ..] if is(hash, '#') && is(bang, '!') => {
            (body, after)
        }
        _ => return None,
    };
    let first = body.stream().into_iter().next()?;
    let is_doc = matches!(first, TokenTree::Ident(word) if word == "doc");
    (is_doc && body.delimiter() == Delimiter::Bracket).then_some(after)
}

fn is(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

fn opening(group: &Group) -> &'static str {
    match group.delimiter() {
        Delimiter::Parenthesis => "(",
        Delimiter::Brace => "{",
        Delimiter::Bracket => "[",
        Delimiter::None => "",
    }
}
