//! Blake3 digests, and the names of file and directory contents built on them.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize, de};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    pub(crate) fn of_file(path: &Path) -> io::Result<Self> {
        Self::copy(&mut File::open(path)?, &mut io::sink())
    }

    /// Copies a stream in flat memory, and returns the digest of what was written.
    pub(crate) fn copy(from: &mut impl Read, to: &mut impl Write) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        // Most files are small; the buffer grows for those that fill it.
        let mut buffer = vec![0; 8 << 10];
        loop {
            let length = match from.read(&mut buffer) {
                Ok(0) => return Ok(Self(hasher.finalize().into())),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                length => length?,
            };
            hasher.update(&buffer[..length]);
            to.write_all(&buffer[..length])?;
            if length == buffer.len() {
                buffer.resize((2 * length).min(256 << 10), 0);
            }
        }
    }

    /// Enough digits to tell digests apart in a message.
    pub fn short(&self) -> String {
        self.to_string()[..10].to_owned()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = blake3::HexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(text).map(|hash| Self(hash.into()))
    }
}

/// What a dep or an out holds. A file's digest is what `b3sum` prints; a directory's is that of
/// its listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    File(Digest),
    Executable(Digest),
    Directory(Digest),
}

impl Content {
    pub fn digest(self) -> Digest {
        let (Self::File(digest) | Self::Executable(digest) | Self::Directory(digest)) = self;
        digest
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::File(_) => "",
            Self::Executable(_) => "exec:",
            Self::Directory(_) => "dir:",
        }
    }

    pub fn short(self) -> String {
        format!("{}{}", self.prefix(), self.digest().short())
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.prefix(), self.digest())
    }
}

impl FromStr for Content {
    type Err = blake3::HexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            Some(("exec", digest)) => digest.parse().map(Self::Executable),
            Some(("dir", digest)) => digest.parse().map(Self::Directory),
            _ => text.parse().map(Self::File),
        }
    }
}

macro_rules! serde_as_text {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <&str>::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(Digest, Content);
