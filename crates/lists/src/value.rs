//! Values: small integers and short lists of them.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use sad_domain::SyntaxError;

/// Integers lie in `-MAX_INT..=MAX_INT`.
pub const MAX_INT: i8 = 50;
/// The most elements in a list.
pub const MAX_LENGTH: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Int,
    List,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Int(i8),
    List(List),
}

/// A list within the limits. It dereferences to its elements.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct List {
    len: u8,
    /// Zero past `len`, so that the derived comparisons hold.
    items: [i8; MAX_LENGTH],
}

impl Value {
    /// `None` if `n` is out of range.
    pub fn int(n: i32) -> Option<Self> {
        in_range(n).map(Self::Int)
    }

    /// `None` if an element is out of range or there are too many.
    pub fn list(items: impl IntoIterator<Item = i32>) -> Option<Self> {
        Self::try_list(items.into_iter().map(Some))
    }

    /// As [`Value::list`], where computing an element may fail.
    pub(crate) fn try_list(items: impl IntoIterator<Item = Option<i32>>) -> Option<Self> {
        let mut list = List::default();
        for item in items {
            *list.items.get_mut(usize::from(list.len))? = in_range(item?)?;
            list.len += 1;
        }
        Some(Self::List(list))
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Int(_) => Type::Int,
            Self::List(_) => Type::List,
        }
    }

    /// A list's elements, or an integer alone.
    pub fn items(&self) -> &[i8] {
        match self {
            Self::Int(n) => std::slice::from_ref(n),
            Self::List(list) => list,
        }
    }
}

fn in_range(n: i32) -> Option<i8> {
    i8::try_from(n).ok().filter(|n| (-MAX_INT..=MAX_INT).contains(n))
}

impl Deref for List {
    type Target = [i8];

    fn deref(&self) -> &[i8] {
        &self.items[..usize::from(self.len)]
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Int => "int",
            Self::List => "list",
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(n) => write!(f, "{n}"),
            Self::List(list) => {
                f.write_str("[")?;
                list.iter().try_for_each(|n| write!(f, " {n}"))?;
                f.write_str(" ]")
            }
        }
    }
}

/// Spacing is free, and commas may separate a list's elements.
impl FromStr for Value {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let text = text.trim();
        let Some(rest) = text.strip_prefix('[') else {
            return parse_int(text).map(Self::Int);
        };
        let inner = rest
            .strip_suffix(']')
            .ok_or_else(|| SyntaxError(format!("the list `{text}` does not end with `]`")))?;
        let words = inner.split(|c: char| c == ',' || c.is_whitespace()).filter(|w| !w.is_empty());
        let items = words.map(parse_int).collect::<Result<Vec<_>, _>>()?;
        Self::list(items.iter().map(|&n| n.into())).ok_or_else(|| {
            SyntaxError(format!("a list has {} elements; the limit is {MAX_LENGTH}", items.len()))
        })
    }
}

fn parse_int(word: &str) -> Result<i8, SyntaxError> {
    word.parse().ok().and_then(in_range).ok_or_else(|| {
        SyntaxError(format!("`{word}` is not an integer from -{MAX_INT} to {MAX_INT}"))
    })
}
