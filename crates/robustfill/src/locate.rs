//! Finds tokens, landmarks and positions in a string, with the reference interpreter's oddities.

use std::ops::Range;

use crate::{Boundary, Landmark, Operation, Pattern, Type};

impl Type {
    /// Whether a token of this type can hold the character.
    #[inline]
    pub fn admits(self, c: u8) -> bool {
        match self {
            Self::Number | Self::Digit => c.is_ascii_digit(),
            Self::Word | Self::PropCase => c.is_ascii_alphabetic(),
            Self::Alphanum => c.is_ascii_alphanumeric(),
            Self::AllCaps => c.is_ascii_uppercase(),
            Self::Lower => c.is_ascii_lowercase(),
            Self::Char => true,
        }
    }

    /// The tokens of this type, from left to right.
    pub fn matches(self, text: &[u8]) -> impl Iterator<Item = Range<usize>> + Clone {
        Pattern::Type(self).matches(text)
    }
}

impl Pattern {
    /// The greedy, non-overlapping matches, from left to right.
    pub fn matches(self, text: &[u8]) -> impl Iterator<Item = Range<usize>> + Clone {
        let mut at = 0;
        std::iter::from_fn(move || {
            let found = self.first_match(&text[at..])?;
            let found = at + found.start..at + found.end;
            at = found.end;
            Some(found)
        })
    }

    #[inline]
    fn first_match(self, text: &[u8]) -> Option<Range<usize>> {
        let (start, tail) = match self {
            Self::Delimiter(d) => (text.iter().position(|&c| c == d)?, None),
            Self::Type(Type::PropCase) => {
                let opens = |w: &[u8]| w[0].is_ascii_uppercase() && w[1].is_ascii_lowercase();
                (text.windows(2).position(opens)?, Some(Type::Lower))
            }
            Self::Type(kind) => {
                let repeats = !matches!(kind, Type::Digit | Type::Char);
                (text.iter().position(|&c| kind.admits(c))?, repeats.then_some(kind))
            }
        };
        let rest = text[start + 1..].iter();
        Some(
            start..start + 1 + tail.map_or(0, |kind| rest.take_while(|&&c| kind.admits(c)).count()),
        )
    }
}

/// The match that `index` names, if it is there.
pub(crate) fn nth<T>(mut matches: impl Iterator<Item = T> + Clone, index: i8) -> Option<T> {
    let size = usize::from(index.unsigned_abs());
    let place = if index > 0 { size - 1 } else { matches.clone().count().checked_sub(size)? };
    matches.nth(place)
}

/// Where `word`, which is not empty, first occurs in `text`.
pub(crate) fn first_occurrence(text: &[u8], word: &[u8]) -> Option<Range<usize>> {
    let start = text.windows(word.len()).position(|w| w[0] == word[0] && w == word)?;
    Some(start..start + word.len())
}

impl Landmark {
    /// The offset in `text`, or `None` if the pattern has no match.
    pub fn locate(self, text: &[u8]) -> Option<usize> {
        let matches = self.pattern.matches(text);
        match (nth(matches.clone(), self.index), self.boundary) {
            (Some(found), Boundary::Start) => Some(found.start),
            (Some(found), Boundary::End) => Some(found.end),
            // Past the last match, the reference takes that match's number for an offset.
            (None, _) => {
                matches.count().checked_sub(1).map(|last| if self.index > 0 { last } else { 0 })
            }
        }
    }
}

/// The character that a `SubStr` position names. It may lie outside the string.
fn position(k: i8, length: usize) -> isize {
    isize::from(k) + if k > 0 { -1 } else { length as isize }
}

/// The slice between two located landmarks; empty if either is missing or they are reversed.
pub fn between(start: Option<usize>, end: Option<usize>) -> Range<usize> {
    start.zip(end).filter(|(start, end)| start < end).map_or(0..0, |(start, end)| start..end)
}

impl Operation {
    /// The part of `text` that a substring operation takes, or `None` for the other kinds.
    pub fn window(self, text: &[u8]) -> Option<Range<usize>> {
        let length = text.len();
        let first_end = |pattern: Pattern| pattern.first_match(text).map(|found| found.end);
        Some(match self {
            Self::SubStr(k1, k2) => {
                let (p1, p2) = (position(k1, length), position(k2, length));
                let cut = |p: isize| match usize::try_from(p) {
                    Ok(p) => p.min(length),
                    Err(_) => length.saturating_add_signed(p),
                };
                if p1 < p2 { between(Some(cut(p1)), Some(cut(p2 + 1))) } else { 0..0 }
            }
            Self::GetSpan(start, end) => between(start.locate(text), end.locate(text)),
            Self::GetToken(kind, index) => nth(kind.matches(text), index).unwrap_or(0..0),
            Self::GetUpto(pattern) => between(Some(0), first_end(pattern)),
            Self::GetFrom(pattern) => between(first_end(pattern), Some(length)),
            _ => return None,
        })
    }
}
