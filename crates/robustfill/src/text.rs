//! Strings over the domain's 83 characters.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use sad_domain::SyntaxError;

use crate::Pattern;

/// Every character, in the order of the token ids.
pub const CHARACTERS: &[u8; 83] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789&,.?!@()[]%{}/:;$#\"' ";
/// The characters that are neither letters nor digits.
pub const DELIMITERS: &[u8] = CHARACTERS.split_at(62).1;
/// The length of the longest generated input. A user's may be longer.
pub const LONGEST_INPUT: usize = 20;
/// The longest string that is read. Attention over it takes memory as its square.
const LONGEST_STRING: usize = 1000;

const RANKS: [Option<u8>; 256] = {
    let mut ranks = [None; 256];
    let mut rank = 0;
    while rank < CHARACTERS.len() {
        ranks[CHARACTERS[rank] as usize] = Some(rank as u8);
        rank += 1;
    }
    ranks
};

/// A character's place in [`CHARACTERS`].
pub(crate) fn rank(character: u8) -> u16 {
    RANKS[usize::from(character)].expect("texts and expressions hold legal characters").into()
}

/// A string of any length, all of whose bytes are in [`CHARACTERS`].
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Text(pub(crate) Vec<u8>);

impl Text {
    /// `None` if a byte is not one of [`CHARACTERS`].
    pub fn new(bytes: &[u8]) -> Option<Self> {
        bytes.iter().all(|&byte| RANKS[usize::from(byte)].is_some()).then(|| Self(bytes.to_vec()))
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl FromStr for Text {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        if text.len() > LONGEST_STRING {
            return Err(SyntaxError(format!(
                "a string has {} bytes; the limit is {LONGEST_STRING}",
                text.len()
            )));
        }
        let is_legal = |c: char| c.is_ascii() && RANKS[c as usize].is_some();
        match text.chars().zip(1usize..).find(|&(c, _)| !is_legal(c)) {
            None => Ok(Self(text.into())),
            Some((c, place)) => Err(SyntaxError(format!(
                "character {place} is {c:?}, but RobustFill strings hold only ASCII letters, \
                 digits, spaces and {}",
                String::from_utf8_lossy(DELIMITERS).trim_end()
            ))),
        }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

/// An example's input. Only its text is compared, hashed, shown or stored.
#[derive(Debug, Clone)]
pub struct Input {
    pub text: Text,
    /// How many pieces of each pattern a freshly generated input was built from. Programs draw
    /// their arguments from these counts, which the text alone does not determine.
    pub counts: Option<Arc<[(Pattern, usize)]>>,
}

impl From<Text> for Input {
    fn from(text: Text) -> Self {
        Self { text, counts: None }
    }
}

impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Input {}

impl Hash for Input {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl FromStr for Input {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        text.parse::<Text>().map(Self::from)
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(f)
    }
}
