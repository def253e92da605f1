//! The examples' votes on arguments: which landmarks lie at an alignment's ends, and which
//! tokens it loses or keeps.

use std::array::from_fn;
use std::ops::Range;

use sad_domain::Token;

use super::ROWS;
use super::align::{Fate, Path};
use super::poll::Poll;
use super::view::{Mark, Row, View, mean, one, share};
use crate::ids::{self, Argument, of};
use crate::locate::{first_occurrence, nth};
use crate::{Boundary, Case, DELIMITERS, INDICES, Operation, Type};

/// Votes on the next argument of a constant or substring operation.
pub fn on_substring<'a>(view: &View, operation: Token, chosen: &'a [Token]) -> Poll<'a> {
    let ends_after = |marks: &[Mark], start: &[Token]| {
        let start = marks.iter().find(|mark| mark.ids.starts_with(start));
        view.end_votes(start.map_or([0; ROWS], |mark| mark.offsets))
    };
    let first_ends = || {
        let first_end = [1i8.id(), Boundary::End.id()];
        view.landmarks.iter().filter(move |mark| mark.ids[1..] == first_end)
    };
    let mut poll = Poll::new(chosen);
    match operation {
        ids::CONST => {
            let firsts = view.rows.iter().filter_map(|row| row.goal.first());
            poll.count(&firsts.map(|c| c.id()).collect::<Vec<_>>());
        }
        ids::SUB_STR | ids::GET_SPAN => {
            // A `SubStr` ends after the character that it names.
            let (marks, width, shift) = match operation {
                ids::SUB_STR => (&view.positions, 1, 1),
                _ => (&view.landmarks, 3, 0),
            };
            if chosen.len() < width {
                marks.iter().for_each(|mark| poll.enter(&mark.ids, mark.start));
            } else {
                let ends = ends_after(marks, &chosen[..width]);
                poll = Poll::new(&chosen[width..]);
                marks.iter().for_each(|mark| poll.enter(&mark.ids, mark.end(&ends, shift)));
            }
        }
        ids::GET_TOKEN => {
            let of_types =
                view.landmarks.chunks(2).filter(|ends| ends[0].ids[0] >= ids::FIRST_TYPE);
            for ends in of_types {
                let at_end = mean(|e| {
                    let (start, end) = (ends[0].offsets[e], ends[1].offsets[e]);
                    let reached = start + view.rows[e].alignment.run(start, 0);
                    one(start < end) * (0.7 * one(reached >= end) + 0.3 * one(reached == end))
                });
                poll.enter(&ends[0].ids[..2], 0.65 * ends[0].start + 0.35 * at_end);
            }
        }
        ids::GET_FROM => first_ends().for_each(|mark| poll.enter(&mark.ids, mark.start)),
        _ => {
            let ends = from_fn(|e| view.rows[e].whole.end_votes());
            first_ends().for_each(|mark| poll.enter(&mark.ids, mark.end(&ends, 0)));
        }
    }
    poll
}

/// The stretch of one input that a modification works on, and what became of its characters.
pub struct Stretch<'a> {
    pub start: usize,
    pub text: &'a [u8],
    /// `None` for a character that the inner operation already accounts for.
    pub fates: Vec<Option<Fate>>,
    /// The goal character that is due when each input character is reached.
    pub due: Vec<Option<u8>>,
    /// Whether the characters accounted for are removed, so that indices skip their tokens.
    skips: bool,
}

impl<'a> Stretch<'a> {
    /// The stretch that a modification sees after `inner`, or as the first operation.
    pub fn new(row: &'a Row, inner: Option<Operation>) -> Self {
        let input = &row.input[..];
        let window = inner.and_then(|inner| inner.window(input)).unwrap_or(0..input.len());
        let mut this = match window.start {
            0 => Self::along(row, &row.whole, window),
            start => Self::along(row, &row.alignment.path(start), window),
        };
        let fates = &mut this.fates;
        let mut account_for = |found: Range<usize>| fates[found].fill(None);
        use Operation::*;
        match inner {
            Some(Remove(kind, index) | Substitute(kind, index, _)) => {
                let found = nth(kind.matches(input), index);
                found.and_then(|w| first_occurrence(input, &input[w])).map(account_for);
            }
            Some(RemoveAll(kind) | SubstituteAll(kind, _)) => {
                kind.matches(input).for_each(account_for);
            }
            Some(Replace(old, _)) => {
                crate::Pattern::Delimiter(old).matches(input).for_each(account_for);
            }
            Some(GetAll(kind) | GetFirst(kind, _)) => {
                let others = (0..input.len()).filter(|&p| !kind.admits(input[p]));
                others.for_each(|p| account_for(p..p + 1));
            }
            Some(ToCase(_)) => {
                let recased = fates.iter_mut().filter(|fate| **fate == Some(Fate::Recased));
                recased.for_each(|fate| *fate = Some(Fate::Kept));
            }
            _ => {}
        }
        this.skips = matches!(inner, Some(Remove(..) | RemoveAll(_) | GetAll(_) | GetFirst(..)));
        this
    }

    fn along(row: &'a Row, path: &Path, window: Range<usize>) -> Self {
        // A swap comes first in its gap, but may stand for any of the gap's characters.
        let due = window.clone().scan(None, |swapped, p| {
            let next = row.goal.get(path.cursors[p]).copied();
            match path.fates[p] {
                Fate::Swapped => *swapped = next,
                Fate::Dropped => {}
                _ => *swapped = None,
            }
            Some(swapped.or(next))
        });
        Self {
            due: due.collect(),
            start: window.start,
            text: &row.input[window.clone()],
            fates: path.fates[window].iter().copied().map(Some).collect(),
            skips: false,
        }
    }

    fn tokens(&self, kind: Type) -> Vec<Range<usize>> {
        let remains = |w: &Range<usize>| self.fates[w.clone()].iter().any(Option::is_some);
        let mut tokens = Vec::with_capacity(self.text.len());
        tokens.extend(kind.matches(self.text).filter(|w| !self.skips || remains(w)));
        tokens
    }

    /// Where a substitution or removal of one token would strike.
    fn struck(&self, tokens: &[Range<usize>], index: i8) -> Option<Range<usize>> {
        first_occurrence(self.text, &self.text[nth(tokens.iter(), index)?.clone()])
    }

    pub fn is_lost(&self, p: usize) -> bool {
        self.fates.get(p).is_some_and(|fate| fate.is_some_and(|fate| !fate.survives()))
    }

    fn is_kept(&self, p: usize) -> bool {
        self.fates.get(p).is_some_and(|fate| fate.is_some_and(Fate::survives))
    }

    /// How many characters of the tokens are lost and kept.
    fn tally(&self, tokens: &[Range<usize>]) -> (usize, usize) {
        let characters = tokens.iter().cloned().flatten();
        characters.fold((0, 0), |(lost, kept), p| {
            (lost + usize::from(self.is_lost(p)), kept + usize::from(self.is_kept(p)))
        })
    }

    /// How far the tokens coincide with the lost characters, or else with the kept ones.
    fn overlap(&self, tokens: &[Range<usize>], with_lost: bool) -> f32 {
        let pick = |(lost, kept)| if with_lost { (lost, kept) } else { (kept, lost) };
        let (hits, misses) = pick(self.tally(tokens));
        let (all, _) = pick(self.tally(std::slice::from_ref(&(0..self.text.len()))));
        match (hits + misses, all) {
            (0, 0) => 0.8,
            (0, _) => 0.2,
            // Of the two, hits count for more: another operation may explain the rest.
            _ => 0.65 * share(hits, hits + misses) + 0.35 * share(hits, all),
        }
    }

    /// The share of the tokens that hold exactly one swap. It tells DIGIT from NUMBER.
    fn swaps(&self, tokens: &[Range<usize>]) -> f32 {
        let has_one = |token: &&Range<usize>| {
            let fates = self.fates[token.start..token.end].iter();
            fates.filter(|&&fate| fate == Some(Fate::Swapped)).count() == 1
        };
        share(tokens.iter().filter(has_one).count(), tokens.len())
    }

    /// How much one token, and just that, looks lost.
    fn loss(&self, token: Option<Range<usize>>) -> f32 {
        let Some(token) = token else { return 0.3 };
        let (lost, kept) = self.tally(std::slice::from_ref(&token));
        let neighbours = [token.start.wrapping_sub(1), token.end].map(|p| one(!self.is_lost(p)));
        share(lost, lost + kept).powi(2) * (0.6 + 0.2 * (neighbours[0] + neighbours[1]))
    }
}

/// Votes on the next argument of a modification.
pub fn on_modification<'a>(
    stretches: &[Stretch; ROWS],
    operation: Token,
    chosen: &'a [Token],
) -> Poll<'a> {
    let mut poll = Poll::new(chosen);
    // The goal characters that stand where the given input characters were.
    let stand_ins = |places: &dyn Fn(&Stretch) -> Vec<usize>| -> Vec<Token> {
        let named = stretches.iter().flat_map(|s| places(s).into_iter().filter_map(|p| s.due[p]));
        named.map(Argument::id).collect()
    };
    match (operation, chosen) {
        (ids::TO_CASE, _) => {
            for case in Case::ALL {
                poll.enter(&[case.id()], mean(|e| in_case(&stretches[e], case)));
            }
        }
        (ids::REPLACE, []) => {
            for &old in DELIMITERS.iter().filter(|d| stretches.iter().any(|s| s.text.contains(d))) {
                let vote = |s: &Stretch| {
                    let places = (0..s.text.len()).filter(|&p| s.text[p] == old);
                    let is_replaced = |&p: &usize| {
                        s.is_lost(p) && s.due[p].is_some_and(|c| !c.is_ascii_alphanumeric())
                    };
                    match places.clone().count() {
                        0 => 0.3,
                        all => 0.1 + 0.9 * share(places.filter(is_replaced).count(), all),
                    }
                };
                poll.enter(&[old.id()], mean(|e| vote(&stretches[e])));
            }
        }
        (ids::REPLACE, &[old]) => {
            let old: u8 = of(old);
            let mut named =
                stand_ins(&|s| (0..s.text.len()).filter(|&p| s.text[p] == old).collect());
            named.retain(|&id| ids::Place::Delimiter.accepts(id));
            poll.count(&named);
        }
        (ids::SUBSTITUTE, &[kind, index]) => poll.count(&stand_ins(&|s| {
            s.struck(&s.tokens(of(kind)), of(index)).map(|w| w.start).into_iter().collect()
        })),
        (ids::SUBSTITUTE_ALL, &[kind]) => {
            poll.count(&stand_ins(&|s| s.tokens(of(kind)).iter().map(|w| w.start).collect()));
        }
        _ => {
            for kind in Type::ALL {
                if poll.wants(kind.id()) {
                    on_tokens(stretches, operation, kind, &mut poll);
                }
            }
        }
    }
    poll
}

fn in_case(stretch: &Stretch, case: Case) -> f32 {
    let letters = (0..stretch.text.len())
        .filter(|&p| stretch.is_kept(p) && stretch.text[p].is_ascii_alphabetic());
    let fits = |&p: &usize| {
        let is_upper = stretch.due[p].is_some_and(|c| c.is_ascii_uppercase());
        is_upper == (case == Case::AllCaps || case == Case::Proper && p == 0)
    };
    share(1 + letters.clone().filter(fits).count(), 1 + letters.count())
}

/// Enters the votes for one type, and for each index if the operation takes one.
fn on_tokens(stretches: &[Stretch; ROWS], operation: Token, kind: Type, poll: &mut Poll) {
    let tokens: [_; ROWS] = from_fn(|e| stretches[e].tokens(kind));
    if tokens.iter().all(Vec::is_empty) {
        return;
    }
    // How many examples have the same goal character due at these places.
    let accord = |places: [Option<usize>; ROWS]| {
        let due: [_; ROWS] = from_fn(|e| stretches[e].due[places[e]?]);
        let votes = |c: &u8| due.iter().filter(|other| **other == Some(*c)).count();
        share(due.iter().flatten().map(votes).max().unwrap_or(0), ROWS)
    };
    if !ids::signature(operation).contains(&ids::Place::Index) {
        let mut score = mean(|e| stretches[e].overlap(&tokens[e], operation != ids::GET_ALL));
        if operation == ids::SUBSTITUTE_ALL {
            let firsts = accord(from_fn(|e| tokens[e].first().map(|w| w.start)));
            score = 0.6 * score + 0.25 * firsts + 0.15 * mean(|e| stretches[e].swaps(&tokens[e]));
        }
        return poll.enter(&[kind.id()], score);
    }
    for index in INDICES {
        let score = if operation == ids::GET_FIRST {
            mean(|e| {
                // The last token taken is kept, as are those before it, and the next is not.
                let (stretch, tokens) = (&stretches[e], &tokens[e]);
                let size = usize::from(index.unsigned_abs());
                let count = if index > 0 { size } else { tokens.len().saturating_sub(size) };
                let (taken, left) = tokens.split_at(count.min(tokens.len()));
                let stops = left.first().is_none_or(|w| stretch.is_lost(w.start));
                one(!taken.is_empty()) * (0.85 * stretch.overlap(taken, false) + 0.15 * one(stops))
            })
        } else {
            let struck: [_; ROWS] = from_fn(|e| stretches[e].struck(&tokens[e], index));
            let loss = mean(|e| stretches[e].loss(struck[e].clone()));
            match operation {
                ids::REMOVE => loss,
                _ => 0.6 * loss + 0.4 * accord(struck.map(|w| w.map(|w| w.start))),
            }
        };
        poll.enter(&[kind.id(), index.id()], score);
    }
}
