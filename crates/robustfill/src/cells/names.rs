//! Copies for an argument: what the places that an alignment picks out are called.
//!
//! The places are where a piece starts and ends, and where characters are lost. A place's names
//! are its character, its position, and the type and index of the token that lies there.

use std::ops::Range;

use sad_domain::{PAD, Token};

use super::align::{Fate, Path};
use super::view::{Row, View};
use crate::ids::{self, Argument, Place, of};
use crate::locate::nth;
use crate::{Boundary, Pattern, Type};

/// Names offered by each example.
pub const NAMES: usize = 4;

/// The part of an input that a modification seems to work on.
pub struct Stretch<'a> {
    pub row: &'a Row,
    pub path: &'a Path,
    pub places: Range<usize>,
}

impl<'a> Stretch<'a> {
    /// After a substring operation it is what the likeliest alignment covers; else the whole input.
    pub fn new(view: &'a View, e: usize, is_cut: bool) -> Self {
        let (row, path) = (&view.rows[e], &view.likeliest[e]);
        match is_cut {
            true => Self { row, path, places: path.start..path.end },
            false => Self { row, path: &row.whole, places: 0..row.input.len() },
        }
    }

    pub fn is_lost(&self, p: usize) -> bool {
        self.places.contains(&p) && !self.path.fates[p].survives()
    }

    /// The runs of lost characters, or of kept ones.
    pub fn runs(&self, lost: bool) -> impl Iterator<Item = Range<usize>> {
        let mut end = self.places.start;
        let fates = &self.path.fates[self.places.clone()];
        fates.chunk_by(|a, b| a.survives() == b.survives()).filter_map(move |run| {
            end += run.len();
            (run[0].survives() != lost).then(|| end - run.len()..end)
        })
    }

    pub fn with_fate(&self, fate: Fate) -> impl Iterator<Item = usize> {
        self.places.clone().filter(move |&p| self.path.fates[p] == fate)
    }

    /// The goal character that is due when the input's character `p` is reached.
    pub fn due(&self, p: usize) -> Option<u8> {
        self.row.goal.get(self.path.cursors[p]).copied()
    }

    /// The narrowest and the widest type that has a token which passes `test`.
    fn types(&self, test: impl Fn(&Range<usize>) -> bool) -> [Token; 2] {
        use Type::*;
        let types = [Lower, AllCaps, PropCase, Number, Word, Alphanum].map(Argument::id);
        let mut types = types.into_iter().filter(|&kind| self.tokens(kind).iter().any(&test));
        [types.next(), types.next_back()].map(|kind| kind.unwrap_or(PAD))
    }

    fn tokens(&self, pattern: Token) -> Vec<Range<usize>> {
        let first = self.places.start;
        let tokens = of::<Pattern>(pattern).matches(&self.row.input[self.places.clone()]);
        tokens.map(|token| first + token.start..first + token.end).collect()
    }
}

/// One example's names for the next argument of a constant or a substring operation.
pub fn for_substring(view: &View, e: usize, operation: Token, chosen: &[Token]) -> [Token; NAMES] {
    let (row, whole) = (&view.rows[e], Stretch::new(view, e, false));
    let starts = [view.likeliest[e].start, view.runners_up[e]];
    let path = if operation == ids::GET_UPTO { &row.whole } else { &view.likeliest[e] };
    // A piece ends where its characters stop matching, or else where the alignment does.
    let ends = [path.start + row.alignment.run(path.start, 0), path.end];
    let at = |p: usize| character(row.input.get(p).copied());
    let around = |p: usize| [at(p.wrapping_sub(1)), at(p)];
    let position = |p: usize| ranks(Some(p).filter(|&p| p < row.input.len()), row.input.len());
    match (operation, chosen) {
        (ids::CONST, _) => [character(row.goal.first().copied()), PAD, PAD, PAD],
        (ids::SUB_STR, []) => both(starts.map(position)),
        (ids::SUB_STR, _) => both(ends.map(|end| position(end.wrapping_sub(1)))),
        (ids::GET_TOKEN, &[kind]) => {
            both(starts.map(|p| index(&whole.tokens(kind), |t| t.contains(&p))))
        }
        (ids::GET_TOKEN, _) => both([
            whole.types(|t| *t == (starts[0]..ends[0])),
            whole.types(|t| t.start == starts[0] && t.end < ends[0]),
        ]),
        (ids::GET_UPTO, _) => {
            both([ends.map(|p| at(p.wrapping_sub(1))), whole.types(|t| t.end == ends[0])])
        }
        (ids::GET_FROM, _) => {
            both([starts.map(|p| at(p.wrapping_sub(1))), whole.types(|t| t.end == starts[0])])
        }
        (_, []) => both(starts.map(around)),
        (_, [_, _, _]) => both(ends.map(around)),
        (_, [_, _, _, second @ ..]) => for_landmark(&whole, ends, second),
        (_, first) => for_landmark(&whole, starts, first),
    }
}

/// Names for the index or the boundary of one end of a `GetSpan`, given its pattern.
fn for_landmark(whole: &Stretch, places: [usize; 2], chosen: &[Token]) -> [Token; NAMES] {
    let tokens = whole.tokens(chosen[0]);
    let Some(&number) = chosen.get(1) else {
        let p = places[0];
        return both([index(&tokens, |t| t.start == p), index(&tokens, |t| t.end == p)]);
    };
    let Some(token) = nth(tokens.iter(), of(number)) else { return [PAD; NAMES] };
    let sides = [(Boundary::Start, token.start), (Boundary::End, token.end)];
    both(places.map(|p| sides.map(|(side, offset)| if offset == p { side.id() } else { PAD })))
}

/// One example's names for the next argument of a modification.
pub fn for_modification(stretch: &Stretch, operation: Token, chosen: &[Token]) -> [Token; NAMES] {
    let gaps = first_two(stretch.runs(true).map(|gap| gap.start));
    let swaps = first_two(stretch.with_fate(Fate::Swapped));
    let stand_in = |p: Option<usize>| character(p.and_then(|p| stretch.due(p)));
    match (operation, chosen, ids::signature(operation)[chosen.len()]) {
        (ids::REPLACE, [], _) => {
            both([swaps, gaps]).map(|p| character(p.map(|p| stretch.row.input[p])))
        }
        (.., Place::Character | Place::Delimiter) => both([swaps, gaps]).map(stand_in),
        (ids::GET_FIRST, &[kind], _) => {
            let tokens = stretch.tokens(kind);
            let leading = tokens.iter().take_while(|token| !stretch.is_lost(token.start)).count();
            let reached = tokens.iter().filter(|token| token.start < stretch.path.end).count();
            let counts = |n: usize| [n as i8, n as i8 - tokens.len() as i8].map(Argument::id);
            both([leading, reached].map(counts))
        }
        (_, &[kind], Place::Index) => {
            let tokens = stretch.tokens(kind);
            let lost = (0..tokens.len()).filter(|&t| stretch.is_lost(tokens[t].end - 1));
            both(first_two(lost).map(|t| ranks(t, tokens.len())))
        }
        (.., Place::Type) => {
            let runs = stretch.runs(!matches!(operation, ids::GET_ALL | ids::GET_FIRST));
            both(first_two(runs).map(|run| stretch.types(|token| Some(token) == run.as_ref())))
        }
        _ => [PAD; NAMES],
    }
}

fn character(c: Option<u8>) -> Token {
    c.map_or(PAD, Argument::id)
}

/// The index of the first token that passes `test`.
fn index(tokens: &[Range<usize>], test: impl Fn(&Range<usize>) -> bool) -> [Token; 2] {
    ranks(tokens.iter().position(test), tokens.len())
}

/// One of `count` things, numbered from the left and from the right.
fn ranks(place: Option<usize>, count: usize) -> [Token; 2] {
    place.map_or([PAD; 2], |place| [place as i8 + 1, place as i8 - count as i8].map(Argument::id))
}

fn first_two<T>(mut items: impl Iterator<Item = T>) -> [Option<T>; 2] {
    [items.next(), items.next()]
}

fn both<T>([[a, b], [c, d]]: [[T; 2]; 2]) -> [T; NAMES] {
    [a, b, c, d]
}
