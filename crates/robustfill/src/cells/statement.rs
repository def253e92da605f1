//! The synthesizer's spelling and hints.
//!
//! A label is the inner operation's ids, then the outer one's or [`ALONE`]. With the inner one
//! first, hints for the outer one know whether it works on all of the input.

use std::array::from_fn;

use sad_domain::{EOS, Hint, PAD, Token};

use super::align::Fate;
use super::names::{NAMES, Stretch, for_modification, for_substring};
use super::view::View;
use super::{ROWS, cell};
use crate::ids::{self, Place, signature};
use crate::{Expression, Operation};

/// Says that no outer operation follows. It takes the id that `Compose` no longer needs.
const ALONE: Token = ids::COMPOSE;

pub const VOCABULARY: usize = ids::VOCABULARY as usize;
/// `GetSpan`, `Substitute`, their arguments and EOS.
pub const LONGEST_LABEL: usize = 12;

const END_SLOT: usize = 0;
/// The first of the slots for the inner operation, one for each set of [`Edits`].
const INNER_SLOTS: usize = 1;
/// Likewise for the outer one: after a substring, then after a modification.
const OUTER_SLOTS: usize = INNER_SLOTS + Edits::SETS;
const ARGUMENT_SLOTS: usize = OUTER_SLOTS + 2 * Edits::SETS;
/// The arguments of all operations together.
const ARGUMENTS: usize = 27;
pub const SLOTS: usize = ARGUMENT_SLOTS + ARGUMENTS * (ROWS + 1);

pub fn spell(expression: &Expression) -> Vec<Token> {
    [expression.inner.ids(), expression.outer.map_or(vec![ALONE], Operation::ids)].concat()
}

pub fn read(tokens: &[Token]) -> Option<Expression> {
    match tokens.split_at_checked(1 + signature(*tokens.first()?).len())? {
        (inner, [ALONE]) => Expression::from_ids(inner),
        (inner, outer @ [first, ..]) if outer.len() == 1 + signature(*first).len() => {
            Expression::from_ids(&[&[ids::COMPOSE], outer, inner].concat())
        }
        _ => None,
    }
}

pub fn hint(view: &View, prefix: &[Token]) -> Hint {
    let only = |token| Hint {
        allowed: [token].into_iter().collect(),
        slot: END_SLOT as u16,
        ..Hint::default()
    };
    let Some((&first, rest)) = prefix.split_first() else { return operation(view, None) };
    let Some(rest) = rest.get(signature(first).len()..) else {
        return argument(view, false, first, rest);
    };
    let is_cut = !Place::Outer.accepts(first);
    match rest {
        [] if first == ids::CONST => only(ALONE),
        [] => operation(view, Some(is_cut)),
        [outer, chosen @ ..] if chosen.len() < signature(*outer).len() => {
            argument(view, is_cut, *outer, chosen)
        }
        _ => only(EOS),
    }
}

fn stretches(view: &View, is_cut: bool) -> [Stretch<'_>; ROWS] {
    from_fn(|e| Stretch::new(view, e, is_cut))
}

/// Points at the first character lost, in the first example that loses one.
fn first_loss(stretches: &[Stretch; ROWS]) -> Option<u16> {
    stretches.iter().enumerate().find_map(|(e, s)| cell(e, s.runs(true).next()?.start))
}

/// How many examples show each kind of edit.
#[derive(Default)]
struct Edits {
    lost: usize,
    recased: usize,
    /// A delimiter for a delimiter.
    replaced: usize,
    swapped: usize,
    /// Losses in more than one place.
    scattered: usize,
    /// A space lost at either end.
    trimmed: usize,
    /// The last character lost.
    cut_short: usize,
}

impl Edits {
    const SETS: usize = 24;

    fn new(stretches: &[Stretch; ROWS]) -> Self {
        let mut edits = Self::default();
        for s in stretches {
            let (input, gaps) = (&s.row.input, s.runs(true).count());
            let last = s.places.end.wrapping_sub(1);
            let has = |fate| usize::from(s.with_fate(fate).next().is_some());
            let is_delimiter = |c: u8| !c.is_ascii_alphanumeric();
            let is_replaced =
                |p: usize| is_delimiter(input[p]) && s.due(p).is_some_and(is_delimiter);
            let is_trimmed = |p: usize| s.is_lost(p) && input[p] == b' ';
            edits.lost += usize::from(gaps > 0);
            edits.scattered += usize::from(gaps > 1);
            edits.recased += has(Fate::Recased);
            edits.swapped += has(Fate::Swapped);
            edits.replaced += usize::from(s.with_fate(Fate::Swapped).any(is_replaced));
            edits.trimmed += usize::from(is_trimmed(s.places.start) || is_trimmed(last));
            edits.cut_short += usize::from(s.is_lost(last));
        }
        edits
    }

    /// A coarse summary, below [`Edits::SETS`].
    fn set(&self) -> usize {
        let lost = usize::from(self.lost > 0) + usize::from(self.lost == ROWS);
        let flags = [self.recased, self.swapped, self.scattered].map(|n| usize::from(n > 1));
        lost * 8 + flags[0] * 4 + flags[1] * 2 + flags[2]
    }
}

/// `is_cut` is `None` for the inner operation. For the outer one, it says whether the inner one
/// takes a substring.
fn operation(view: &View, is_cut: Option<bool>) -> Hint {
    let stretches = stretches(view, is_cut == Some(true));
    let edits = Edits::new(&stretches);
    let mut hint = Hint::default();
    let signs = [
        (ids::TO_CASE, edits.recased > 0),
        (ids::TO_CASE, edits.recased > 2),
        (ids::REPLACE, edits.replaced > 0),
        (ids::REPLACE, edits.replaced > 2),
        (ids::TRIM, edits.trimmed > 0),
        (ids::SUBSTITUTE, edits.swapped > 0 && edits.scattered == 0),
        (ids::SUBSTITUTE, edits.swapped > 2),
        (ids::SUBSTITUTE_ALL, edits.swapped > 0 && edits.scattered > 0),
        (ids::REMOVE, edits.lost > 0 && edits.scattered == 0),
        (ids::REMOVE_ALL, edits.scattered > 0 && edits.swapped < 2),
        (ids::GET_FIRST, edits.cut_short == ROWS),
    ];
    for (copy, (id, is_seen)) in hint.copies.iter_mut().zip(signs) {
        *copy = if is_seen { id } else { PAD };
    }
    let slots = match is_cut {
        None => {
            hint.allowed = Place::Inner.ids().chain([ids::CONST]).collect();
            hint.cell = cell(0, view.likeliest[0].start);
            INNER_SLOTS
        }
        Some(is_cut) => {
            hint.allowed = Place::Outer.ids().chain([ALONE]).collect();
            hint.cell = first_loss(&stretches);
            if edits.lost + edits.recased == 0 {
                hint.copies[signs.len()] = ALONE;
            }
            OUTER_SLOTS + Edits::SETS * usize::from(is_cut)
        }
    };
    hint.slot = (slots + edits.set()) as u16;
    hint
}

fn argument(view: &View, is_cut: bool, operation: Token, chosen: &[Token]) -> Hint {
    let (names, cell): ([_; ROWS], _) = if Place::Outer.accepts(operation) {
        let stretches = stretches(view, is_cut);
        (from_fn(|e| for_modification(&stretches[e], operation, chosen)), first_loss(&stretches))
    } else {
        (from_fn(|e| for_substring(view, e, operation, chosen)), cell(0, view.likeliest[0].start))
    };
    let place = signature(operation)[chosen.len()];
    let offering = |id: Token| names.iter().filter(|names| names.contains(&id)).count();
    let offered = names.as_flattened().iter().filter(|&&id| place.accepts(id));
    let agreement = offered.map(|&id| offering(id)).max().unwrap_or(0);
    let earlier: usize = (ids::CONST..operation).map(|id| signature(id).len()).sum();
    let slot = ARGUMENT_SLOTS + (earlier + chosen.len()) * (ROWS + 1) + agreement;
    let mut hint =
        Hint { allowed: place.ids().collect(), slot: slot as u16, cell, ..Hint::default() };
    hint.copies[..ROWS * NAMES].copy_from_slice(names.as_flattened());
    hint
}
