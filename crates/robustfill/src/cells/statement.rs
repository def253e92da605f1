//! The synthesizer's spelling and hints.
//!
//! A label is the inner operation's ids, then the outer one's or [`ALONE`]. With the inner one
//! first, hints for the outer one know which stretch of the input it works on.

use std::array::from_fn;

use sad_domain::{EOS, Hint, Token};

use super::align::Fate;
use super::poll::Poll;
use super::view::View;
use super::votes::{Stretch, on_modification, on_substring};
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
pub const SLOTS: usize = ARGUMENT_SLOTS + ARGUMENTS * Poll::CONFIDENCES;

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
    let Some((arguments, rest)) = rest.split_at_checked(signature(first).len()) else {
        return argument(view, None, first, rest);
    };
    let inner = Some(Operation::from_ids(first, arguments));
    match rest {
        [] if first == ids::CONST => only(ALONE),
        [] => operation(view, inner),
        [outer, chosen @ ..] if chosen.len() < signature(*outer).len() => {
            argument(view, inner, *outer, chosen)
        }
        _ => only(EOS),
    }
}

fn stretches(view: &View, inner: Option<Operation>) -> [Stretch<'_>; ROWS] {
    from_fn(|e| Stretch::new(&view.rows[e], inner))
}

/// Points at the first character lost, in the first example that loses one.
fn first_loss(stretches: &[Stretch; ROWS]) -> Option<u16> {
    let mut rows = stretches.iter().enumerate();
    rows.find_map(|(e, s)| cell(e, s.start + (0..s.text.len()).find(|&p| s.is_lost(p))?))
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
            let (places, last) = (0..s.text.len(), s.text.len().wrapping_sub(1));
            let any = |test: &dyn Fn(usize) -> bool| usize::from(places.clone().any(test));
            let is_swapped = |p: usize| s.fates[p] == Some(Fate::Swapped);
            let is_delimiter = |c: u8| !c.is_ascii_alphanumeric();
            let gaps = places.clone().filter(|&p| s.is_lost(p) && !s.is_lost(p + 1)).count();
            edits.lost += usize::from(gaps > 0);
            edits.scattered += usize::from(gaps > 1);
            edits.recased += any(&|p| s.fates[p] == Some(Fate::Recased));
            edits.swapped += any(&is_swapped);
            edits.replaced += any(&|p| {
                is_swapped(p) && is_delimiter(s.text[p]) && s.due[p].is_some_and(is_delimiter)
            });
            edits.trimmed += any(&|p| (p == 0 || p == last) && s.text[p] == b' ' && s.is_lost(p));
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

fn operation(view: &View, inner: Option<Operation>) -> Hint {
    let stretches = stretches(view, inner);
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
        *copy = if is_seen { id } else { sad_domain::PAD };
    }
    let slots = match inner {
        None => {
            hint.allowed = Place::Inner.ids().chain([ids::CONST]).collect();
            hint.cell = cell(0, view.likeliest[0].start);
            // The operations whose first argument the examples all but agree on.
            let pointing = [ids::CONST, ids::SUB_STR, ids::GET_TOKEN, ids::GET_UPTO, ids::GET_FROM];
            for (copy, id) in hint.copies[signs.len()..].iter_mut().zip(pointing) {
                if on_substring(view, id, &[]).best() > 0.85 {
                    *copy = id;
                }
            }
            INNER_SLOTS
        }
        Some(inner) => {
            hint.allowed = Place::Outer.ids().chain([ALONE]).collect();
            hint.cell = first_loss(&stretches);
            if edits.lost + edits.recased == 0 {
                hint.copies[signs.len()] = ALONE;
            }
            OUTER_SLOTS + Edits::SETS * usize::from(inner.window(&[]).is_none())
        }
    };
    hint.slot = (slots + edits.set()) as u16;
    hint
}

fn argument(view: &View, inner: Option<Operation>, operation: Token, chosen: &[Token]) -> Hint {
    let (poll, cell) = if Place::Outer.accepts(operation) {
        let stretches = stretches(view, inner);
        (on_modification(&stretches, operation, chosen), first_loss(&stretches))
    } else {
        (on_substring(view, operation, chosen), cell(0, view.likeliest[0].start))
    };
    let earlier: usize = (ids::CONST..operation).map(|id| signature(id).len()).sum();
    let slot = ARGUMENT_SLOTS + (earlier + chosen.len()) * Poll::CONFIDENCES + poll.confidence();
    let allowed = signature(operation)[chosen.len()].ids().collect();
    let mut hint = Hint { allowed, slot: slot as u16, cell, ..Hint::default() };
    poll.write(&mut hint.copies);
    hint
}
