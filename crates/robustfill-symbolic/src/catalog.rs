//! Lists operations, leaving out those sure to act like a listed one on the given inputs.

use rustc_hash::FxHashSet;
use sad_robustfill::{Case, DELIMITERS, FARTHEST, INDICES, Landmark, Operation, Pattern, Type};

/// A landmark, and its offset in each input.
pub type Located = (Landmark, Vec<Option<usize>>);

fn typed_indices() -> impl Iterator<Item = (Type, i8)> {
    INDICES.into_iter().flat_map(|index| Type::ALL.map(|kind| (kind, index)))
}

/// The substring operations that name one token.
pub fn tokens() -> impl Iterator<Item = Operation> {
    let sides = Pattern::all().flat_map(|r| [Operation::GetUpto(r), Operation::GetFrom(r)]);
    typed_indices().map(|(kind, index)| Operation::GetToken(kind, index)).chain(sides)
}

/// Every `SubStr` whose positions are within `reach` of either end.
pub fn sub_strs(reach: usize) -> impl Iterator<Item = Operation> {
    let reach = reach.min(FARTHEST as usize) as i8;
    (-reach..=reach).flat_map(move |k1| (-reach..=reach).map(move |k2| Operation::SubStr(k1, k2)))
}

/// The landmarks with distinct offsets.
pub fn landmarks(inputs: &[&[u8]]) -> Vec<Located> {
    let mut seen = FxHashSet::default();
    let is_present = |r: &Pattern| inputs.iter().any(|input| r.matches(input).next().is_some());
    let landmarks = Pattern::all().filter(is_present).flat_map(Pattern::landmarks);
    landmarks
        .map(|mark| (mark, inputs.iter().map(|input| mark.locate(input)).collect::<Vec<_>>()))
        .filter(|(_, offsets)| seen.insert(offsets.clone()))
        .collect()
}

/// The modifications that write no character of their own.
pub fn plain_modifications() -> impl Iterator<Item = Operation> {
    let whole = Type::ALL.into_iter().flat_map(|t| [Operation::GetAll(t), Operation::RemoveAll(t)]);
    let indexed =
        typed_indices().flat_map(|(t, i)| [Operation::GetFirst(t, i), Operation::Remove(t, i)]);
    [Operation::Trim]
        .into_iter()
        .chain(Case::ALL.map(Operation::ToCase))
        .chain(whole)
        .chain(indexed)
}

/// A modification that still lacks the character to write.
#[derive(Clone, Copy)]
pub enum Writer {
    Replace(u8),
    Substitute(Type, i8),
    SubstituteAll(Type),
}

impl Writer {
    /// Those that could change one of the inputs or a part of one.
    pub fn all(inputs: &[&[u8]]) -> impl Iterator<Item = Self> {
        let present = DELIMITERS.iter().filter(|c| inputs.iter().any(|input| input.contains(c)));
        (present.copied().map(Self::Replace))
            .chain(Type::ALL.map(Self::SubstituteAll))
            .chain(typed_indices().map(|(kind, index)| Self::Substitute(kind, index)))
    }

    /// `None` if it cannot write that character.
    pub fn writing(self, c: u8) -> Option<Operation> {
        match self {
            Self::Replace(old) => {
                (!c.is_ascii_alphanumeric()).then_some(Operation::Replace(old, c))
            }
            Self::Substitute(kind, index) => Some(Operation::Substitute(kind, index, c)),
            Self::SubstituteAll(kind) => Some(Operation::SubstituteAll(kind, c)),
        }
    }
}
