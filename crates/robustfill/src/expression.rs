//! The abstract syntax.

/// The legal indices of a match: from the left if positive, else from the right.
pub const INDICES: [i8; 10] = [1, -1, 2, -2, 3, -3, 4, -4, 5, -5];
/// The largest magnitude of a `SubStr` position.
pub const FARTHEST: i8 = 100;

/// One step of a program: an operation on the input, and perhaps a modification of its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Expression {
    pub inner: Operation,
    /// With this, the expression is `Compose(outer, inner)`, and `inner` is not a constant.
    pub outer: Option<Operation>,
}

impl From<Operation> for Expression {
    fn from(inner: Operation) -> Self {
        Self { inner, outer: None }
    }
}

/// A function from strings to strings. `u8` is a character and `i8` an index or position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Const(u8),
    SubStr(i8, i8),
    GetSpan(Landmark, Landmark),
    GetToken(Type, i8),
    ToCase(Case),
    Replace(u8, u8),
    Trim,
    GetUpto(Pattern),
    GetFrom(Pattern),
    GetFirst(Type, i8),
    GetAll(Type),
    Substitute(Type, i8, u8),
    SubstituteAll(Type, u8),
    Remove(Type, i8),
    RemoveAll(Type),
}

/// One end of a `GetSpan`: a boundary of a pattern's match.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Landmark {
    pub pattern: Pattern,
    pub index: i8,
    pub boundary: Boundary,
}

/// Something to look for in a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pattern {
    Type(Type),
    Delimiter(u8),
}

/// A kind of token in a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    /// `[0-9]+`
    Number,
    /// `[A-Za-z]+`
    Word,
    /// `[A-Za-z0-9]+`
    Alphanum,
    /// `[A-Z]+`
    AllCaps,
    /// `[A-Z][a-z]+`
    PropCase,
    /// `[a-z]+`
    Lower,
    /// `[0-9]`
    Digit,
    /// Any one character.
    Char,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Case {
    Proper,
    AllCaps,
    Lower,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Boundary {
    Start,
    End,
}

impl Type {
    pub const ALL: [Self; 8] = {
        use Type::*;
        [Number, Word, Alphanum, AllCaps, PropCase, Lower, Digit, Char]
    };
}

impl Case {
    pub const ALL: [Self; 3] = [Self::Proper, Self::AllCaps, Self::Lower];
}

impl Boundary {
    pub const ALL: [Self; 2] = [Self::Start, Self::End];
}

impl Pattern {
    /// The types, then the delimiters.
    pub fn all() -> impl Iterator<Item = Self> {
        let delimiters = crate::DELIMITERS.iter().copied().map(Self::Delimiter);
        Type::ALL.into_iter().map(Self::Type).chain(delimiters)
    }

    /// Every landmark of this pattern.
    pub fn landmarks(self) -> impl Iterator<Item = Landmark> {
        INDICES.into_iter().flat_map(move |index| {
            Boundary::ALL.map(|boundary| Landmark { pattern: self, index, boundary })
        })
    }
}
