//! Runs expressions. Nothing fails, and no result but a constant is longer than its input.

use crate::locate::{first_occurrence, nth};
use crate::{Case, Expression, Operation, Text, Type};

impl Expression {
    /// The result on one input.
    pub fn evaluate(&self, input: &Text) -> Text {
        let apply = |operation: Operation, text: &[u8]| {
            let mut result = Vec::with_capacity(text.len());
            operation.apply(text, &mut result);
            Text(result)
        };
        let inner = apply(self.inner, input);
        match self.outer {
            Some(outer) => apply(outer, &inner),
            None => inner,
        }
    }
}

impl Operation {
    /// Overwrites `result` with the result on `text`.
    pub fn apply(self, text: &[u8], result: &mut Vec<u8>) {
        result.clear();
        match self {
            Self::Const(c) => result.push(c),
            Self::SubStr(..)
            | Self::GetSpan(..)
            | Self::GetToken(..)
            | Self::GetUpto(_)
            | Self::GetFrom(_) => {
                result.extend_from_slice(&text[self.window(text).expect("these take substrings")]);
            }
            Self::ToCase(case) => result.extend(text.iter().enumerate().map(|(at, c)| {
                let is_upper = case == Case::AllCaps || case == Case::Proper && at == 0;
                if is_upper { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }
            })),
            Self::Replace(old, new) => {
                result.extend(text.iter().map(|&c| if c == old { new } else { c }));
            }
            Self::Trim => result.extend_from_slice(text.trim_ascii()),
            Self::GetFirst(kind, index) => {
                let size = usize::from(index.unsigned_abs());
                let count =
                    if index > 0 { size } else { kind.matches(text).count().saturating_sub(size) };
                join(kind, count, text, result);
            }
            Self::GetAll(kind) => join(kind, usize::MAX, text, result),
            Self::Substitute(kind, index, c) => {
                swap(nth(kind.matches(text), index), Some(c), text, result);
            }
            Self::SubstituteAll(kind, c) => swap(kind.matches(text), Some(c), text, result),
            Self::Remove(kind, index) => swap(nth(kind.matches(text), index), None, text, result),
            Self::RemoveAll(kind) => swap(kind.matches(text), None, text, result),
        }
    }
}

fn join(kind: Type, count: usize, text: &[u8], result: &mut Vec<u8>) {
    kind.matches(text).take(count).for_each(|found| result.extend_from_slice(&text[found]));
}

/// As in the reference, each match's *text* is replaced where it first occurs in the current
/// string, which need not be where it matched.
fn swap(
    matches: impl IntoIterator<Item = std::ops::Range<usize>>,
    new: Option<u8>,
    text: &[u8],
    result: &mut Vec<u8>,
) {
    result.extend_from_slice(text);
    for found in matches {
        let Some(mut old) = first_occurrence(result, &text[found]) else { continue };
        if let Some(new) = new {
            result[old.start] = new;
            old.start += 1;
        }
        result.drain(old);
    }
}
