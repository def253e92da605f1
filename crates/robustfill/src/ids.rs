//! The token ids of ExeDec's files, and the grammar over them.

use sad_domain::Token;

use crate::text::rank;
use crate::{Boundary, CHARACTERS, Case, Expression, FARTHEST, Landmark, Operation, Pattern, Type};

pub const COMPOSE: Token = 3;
pub const CONST: Token = 4;
pub const SUB_STR: Token = 5;
pub const GET_SPAN: Token = 6;
pub const GET_TOKEN: Token = 7;
pub const TO_CASE: Token = 8;
pub const REPLACE: Token = 9;
pub const TRIM: Token = 10;
pub const GET_UPTO: Token = 11;
pub const GET_FROM: Token = 12;
pub const GET_FIRST: Token = 13;
pub const GET_ALL: Token = 14;
pub const SUBSTITUTE: Token = 15;
pub const SUBSTITUTE_ALL: Token = 16;
pub const REMOVE: Token = 17;
pub const REMOVE_ALL: Token = 18;
pub const FIRST_CHARACTER: Token = 19;
const FIRST_DELIMITER: Token = 81;
pub const FIRST_TYPE: Token = 102;
const FIRST_CASE: Token = 110;
const FIRST_BOUNDARY: Token = 113;
pub const FIRST_INTEGER: Token = 115;
const ZERO: Token = FIRST_INTEGER + FARTHEST as Token;
pub const VOCABULARY: Token = ZERO + FARTHEST as Token + 1;

/// What may stand at one place in an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Expression,
    Outer,
    Inner,
    Type,
    Delimiter,
    Pattern,
    Character,
    Position,
    Index,
    Boundary,
    Case,
}

impl Place {
    /// The ids that [`Place::accepts`].
    pub fn ids(self) -> impl Iterator<Item = Token> {
        self.range().filter(move |&id| self.accepts(id))
    }

    pub fn accepts(self, id: Token) -> bool {
        self.range().contains(&id)
            && match self {
                Self::Outer => !matches!(id, GET_UPTO | GET_FROM),
                Self::Index => id != ZERO,
                _ => true,
            }
    }

    fn range(self) -> std::ops::Range<Token> {
        match self {
            Self::Expression => COMPOSE..FIRST_CHARACTER,
            Self::Outer => TO_CASE..FIRST_CHARACTER,
            Self::Inner => SUB_STR..FIRST_CHARACTER,
            Self::Type => FIRST_TYPE..FIRST_CASE,
            Self::Delimiter => FIRST_DELIMITER..FIRST_TYPE,
            Self::Pattern => FIRST_DELIMITER..FIRST_CASE,
            Self::Character => FIRST_CHARACTER..FIRST_TYPE,
            Self::Position => FIRST_INTEGER..VOCABULARY,
            Self::Index => ZERO - 5..ZERO + 6,
            Self::Boundary => FIRST_BOUNDARY..FIRST_INTEGER,
            Self::Case => FIRST_CASE..FIRST_BOUNDARY,
        }
    }
}

/// The arguments of an operation other than `Compose`.
pub fn signature(operation: Token) -> &'static [Place] {
    use Place::*;
    match operation {
        CONST => &[Character],
        SUB_STR => &[Position, Position],
        GET_SPAN => &[Pattern, Index, Boundary, Pattern, Index, Boundary],
        GET_TOKEN | GET_FIRST | REMOVE => &[Type, Index],
        TO_CASE => &[Case],
        REPLACE => &[Delimiter, Delimiter],
        GET_UPTO | GET_FROM => &[Pattern],
        GET_ALL | REMOVE_ALL => &[Type],
        SUBSTITUTE => &[Type, Index, Character],
        SUBSTITUTE_ALL => &[Type, Character],
        _ => &[],
    }
}

/// An argument that one id spells.
pub trait Argument: Copy {
    fn id(self) -> Token;
    /// `id` must be one that the argument's [`Place`] accepts.
    fn from_id(id: Token) -> Self;
}

impl Argument for u8 {
    fn id(self) -> Token {
        FIRST_CHARACTER + rank(self)
    }

    fn from_id(id: Token) -> Self {
        CHARACTERS[usize::from(id - FIRST_CHARACTER)]
    }
}

impl Argument for i8 {
    fn id(self) -> Token {
        ZERO.wrapping_add_signed(self.into())
    }

    fn from_id(id: Token) -> Self {
        id.wrapping_sub(ZERO) as i8
    }
}

macro_rules! enumerated {
    ($($name:ident from $first:ident),*) => {$(
        impl Argument for $name {
            fn id(self) -> Token {
                $first + self as Token
            }

            fn from_id(id: Token) -> Self {
                Self::ALL[usize::from(id - $first)]
            }
        }
    )*};
}
enumerated!(Type from FIRST_TYPE, Case from FIRST_CASE, Boundary from FIRST_BOUNDARY);

impl Argument for Pattern {
    fn id(self) -> Token {
        match self {
            Self::Type(kind) => kind.id(),
            Self::Delimiter(c) => c.id(),
        }
    }

    fn from_id(id: Token) -> Self {
        if id < FIRST_TYPE { Self::Delimiter(u8::from_id(id)) } else { Self::Type(of(id)) }
    }
}

/// The argument that `id` spells.
pub fn of<A: Argument>(id: Token) -> A {
    A::from_id(id)
}

impl Landmark {
    fn ids(self) -> [Token; 3] {
        [self.pattern.id(), self.index.id(), self.boundary.id()]
    }

    fn from_ids(ids: &[Token]) -> Self {
        Self { pattern: of(ids[0]), index: of(ids[1]), boundary: of(ids[2]) }
    }
}

impl Operation {
    pub(crate) fn ids(self) -> Vec<Token> {
        match self {
            Self::Const(c) => vec![CONST, c.id()],
            Self::SubStr(k1, k2) => vec![SUB_STR, k1.id(), k2.id()],
            Self::GetSpan(start, end) => [&[GET_SPAN][..], &start.ids(), &end.ids()].concat(),
            Self::GetToken(t, i) => vec![GET_TOKEN, t.id(), i.id()],
            Self::ToCase(case) => vec![TO_CASE, case.id()],
            Self::Replace(old, new) => vec![REPLACE, old.id(), new.id()],
            Self::Trim => vec![TRIM],
            Self::GetUpto(r) => vec![GET_UPTO, r.id()],
            Self::GetFrom(r) => vec![GET_FROM, r.id()],
            Self::GetFirst(t, i) => vec![GET_FIRST, t.id(), i.id()],
            Self::GetAll(t) => vec![GET_ALL, t.id()],
            Self::Substitute(t, i, c) => vec![SUBSTITUTE, t.id(), i.id(), c.id()],
            Self::SubstituteAll(t, c) => vec![SUBSTITUTE_ALL, t.id(), c.id()],
            Self::Remove(t, i) => vec![REMOVE, t.id(), i.id()],
            Self::RemoveAll(t) => vec![REMOVE_ALL, t.id()],
        }
    }

    /// `a` must fit the operation's [`signature`].
    fn from_ids(operation: Token, a: &[Token]) -> Self {
        match operation {
            CONST => Self::Const(of(a[0])),
            SUB_STR => Self::SubStr(of(a[0]), of(a[1])),
            GET_SPAN => Self::GetSpan(Landmark::from_ids(a), Landmark::from_ids(&a[3..])),
            GET_TOKEN => Self::GetToken(of(a[0]), of(a[1])),
            TO_CASE => Self::ToCase(of(a[0])),
            REPLACE => Self::Replace(of(a[0]), of(a[1])),
            TRIM => Self::Trim,
            GET_UPTO => Self::GetUpto(of(a[0])),
            GET_FROM => Self::GetFrom(of(a[0])),
            GET_FIRST => Self::GetFirst(of(a[0]), of(a[1])),
            GET_ALL => Self::GetAll(of(a[0])),
            SUBSTITUTE => Self::Substitute(of(a[0]), of(a[1]), of(a[2])),
            SUBSTITUTE_ALL => Self::SubstituteAll(of(a[0]), of(a[1])),
            REMOVE => Self::Remove(of(a[0]), of(a[1])),
            REMOVE_ALL => Self::RemoveAll(of(a[0])),
            _ => unreachable!("{operation} is not an operation"),
        }
    }
}

impl Expression {
    pub(crate) fn ids(&self) -> Vec<Token> {
        match self.outer {
            Some(outer) => [vec![COMPOSE], outer.ids(), self.inner.ids()].concat(),
            None => self.inner.ids(),
        }
    }

    /// Builds an expression from the ids that `next` gives, each accepted by its place.
    pub(crate) fn read<E>(mut next: impl FnMut(Place) -> Result<Token, E>) -> Result<Self, E> {
        let mut operation = |place| -> Result<Option<Operation>, E> {
            let id = next(place)?;
            let mut arguments = [0; 6];
            for (argument, &place) in arguments.iter_mut().zip(signature(id)) {
                *argument = next(place)?;
            }
            Ok((id != COMPOSE).then(|| Operation::from_ids(id, &arguments)))
        };
        if let Some(alone) = operation(Place::Expression)? {
            return Ok(alone.into());
        }
        let outer = operation(Place::Outer)?;
        Ok(Self { inner: operation(Place::Inner)?.expect("Compose does not nest"), outer })
    }

    /// `None` unless the ids spell exactly one expression.
    pub(crate) fn from_ids(ids: &[Token]) -> Option<Self> {
        let mut ids = ids.iter().copied();
        let read = Self::read(|place| ids.next().filter(|&id| place.accepts(id)).ok_or(()));
        read.ok().filter(|_| ids.next().is_none())
    }
}
