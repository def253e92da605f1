//! Loads YAML that people write by hand. The only code that names `serde_yaml`, which is archived.
//!
//! On top of the parser it drops a byte-order mark, refuses duplicate keys, applies `<<` merges
//! (a local key wins wherever it stands), enforces limits, and gives errors a line and a key path.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::path::Path;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess};
use serde_path_to_error::Segment;
use serde_yaml::{Deserializer, Mapping, Value};

/// Largest document, in bytes.
pub const MAX_BYTES: usize = 2 << 20;
/// Deepest nesting of lists and maps.
pub const MAX_DEPTH: usize = 64;
/// Most values that a document may hold once its aliases are expanded.
pub const MAX_VALUES: usize = 500_000;
/// Most text that a document may hold once its aliases are expanded, in bytes.
pub const MAX_TEXT: usize = 32 << 20;

/// Parses one YAML document.
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let text = without_bom(text);
    if text.len() > MAX_BYTES {
        return Err(Error::at(None, too_large()));
    }
    check_flow_depth(text)?;
    let budget = Budget { values: Cell::new(MAX_VALUES), text: Cell::new(MAX_TEXT) };
    let value = Load { budget: &budget, depth: 0, siblings: None }
        .deserialize(Deserializer::from_str(text))
        .map_err(|error| Error::from_parser(text, error))?;
    serde_path_to_error::deserialize(value).map_err(|error| {
        let steps = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(Step::Key(key.clone())),
            Segment::Unknown => None,
        });
        let path: Vec<Step> = steps.collect();
        Error { message: error.inner().to_string(), line: line_of(text, &path), path }
    })
}

/// Reads a YAML file's text, without ever holding much more than [`MAX_BYTES`] of it.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::new(io::ErrorKind::InvalidData, too_large()));
    }
    String::from_utf8(bytes)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "not UTF-8 text; save it as UTF-8"))
}

/// The line of the value at `path` in a document that [`from_str`] could parse. Where the path
/// leaves the text (a merged or missing key), the line of the last step that is there.
pub fn line_of(text: &str, path: &[Step]) -> Option<usize> {
    (1..=path.len()).rev().find_map(|length| {
        let found = Cell::new(false);
        let find = Find { path: &path[..length], found: &found };
        let error = find.deserialize(Deserializer::from_str(without_bom(text))).err()?;
        error.location().filter(|_| found.get()).map(|location| location.line())
    })
}

/// One step from a map or list to a value in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Spells a path as `stages.train.deps[0]`.
pub fn path_text(path: &[Step]) -> String {
    let step = |(position, step): (usize, &Step)| match step {
        Step::Key(key) if position == 0 => key.clone(),
        Step::Key(key) => format!(".{key}"),
        Step::Index(index) => format!("[{index}]"),
    };
    path.iter().enumerate().map(step).collect()
}

/// Why a document was refused. Displays as `line 3: stages.train: cause`; the caller adds the file.
#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    /// Counted from 1.
    pub line: Option<usize>,
    pub path: Vec<Step>,
}

impl Error {
    fn at(line: Option<usize>, message: String) -> Self {
        Self { message, line, path: Vec::new() }
    }

    fn from_parser(text: &str, error: serde_yaml::Error) -> Self {
        let mut message = error.to_string();
        if let Some(at) = error.location() {
            let place = format!(" at line {} column {}", at.line(), at.column());
            message = message.replacen(&place, "", 1);
        }
        if message.contains("repetition limit exceeded") {
            message = "aliases expand too far: over 100 uses for each value written".into();
        }
        let line = error.location().map(|at| at.line());
        let mut nearby =
            text.lines().take(line.unwrap_or(0)).skip(line.unwrap_or(0).saturating_sub(2));
        if nearby.any(|line| line.contains('\u{a0}')) {
            message += " (is the no-break space on this line or the one before meant as a space?)";
        }
        Self::at(line, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        if !self.path.is_empty() {
            write!(f, "{}: ", path_text(&self.path))?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn too_large() -> String {
    format!("larger than the limit of {} MiB", MAX_BYTES >> 20)
}

fn too_deep() -> String {
    format!("nested deeper than the limit of {MAX_DEPTH} levels")
}

/// `serde_yaml` scans a whole document before it checks any depth, and its scanner takes time
/// quadratic in the depth of `[[[[`. So the same scanner runs first, and stops at the limit.
fn check_flow_depth(text: &str) -> Result<(), Error> {
    let mut parser = MaybeUninit::<unsafe_libyaml::yaml_parser_t>::uninit();
    let mut token = MaybeUninit::<unsafe_libyaml::yaml_token_t>::uninit();
    let (parser, token) = (parser.as_mut_ptr(), token.as_mut_ptr());
    let mut depth = 0_usize;
    let mut line = 0;
    // SAFETY: the parser is initialised before use, never moves, and is deleted while `text` is
    // still borrowed. A token is read only after a successful scan, and deleted once.
    unsafe {
        assert!(unsafe_libyaml::yaml_parser_initialize(parser).ok, "out of memory");
        unsafe_libyaml::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        while depth <= MAX_DEPTH && unsafe_libyaml::yaml_parser_scan(parser, token).ok {
            let kind = (*token).type_;
            line = (*token).start_mark.line as usize + 1;
            unsafe_libyaml::yaml_token_delete(token);
            match kind {
                unsafe_libyaml::YAML_FLOW_SEQUENCE_START_TOKEN
                | unsafe_libyaml::YAML_FLOW_MAPPING_START_TOKEN => {
                    depth += 1;
                }
                unsafe_libyaml::YAML_FLOW_SEQUENCE_END_TOKEN
                | unsafe_libyaml::YAML_FLOW_MAPPING_END_TOKEN => {
                    depth = depth.saturating_sub(1);
                }
                unsafe_libyaml::YAML_STREAM_END_TOKEN | unsafe_libyaml::YAML_NO_TOKEN => break,
                _ => {}
            }
        }
        unsafe_libyaml::yaml_parser_delete(parser);
    }
    if depth > MAX_DEPTH { Err(Error::at(Some(line), too_deep())) } else { Ok(()) }
}

/// What is left of the limits on alias expansion.
struct Budget {
    values: Cell<usize>,
    text: Cell<usize>,
}

/// Builds one value. Checks fail inside the visitor, where the parser adds their position.
#[derive(Clone, Copy)]
struct Load<'a> {
    budget: &'a Budget,
    depth: usize,
    /// Set while loading a key: the entries that came before it.
    siblings: Option<&'a Mapping>,
}

impl Load<'_> {
    fn accept<E: de::Error>(self, value: Value) -> Result<Value, E> {
        let spend = |left: &Cell<usize>, cost| left.get().checked_sub(cost).map(|n| left.set(n));
        spend(&self.budget.values, 1)
            .and_then(|()| spend(&self.budget.text, value.as_str().map_or(0, str::len)))
            .ok_or_else(|| {
                E::custom(format!(
                    "with aliases expanded, over the limit of {MAX_VALUES} values or {} MiB",
                    MAX_TEXT >> 20
                ))
            })?;
        match self.siblings {
            Some(_) if value.is_mapping() || value.is_sequence() => {
                Err(E::custom("a list or map cannot be a key; quote text that holds `{` or `[`"))
            }
            Some(siblings) if siblings.contains_key(&value) => {
                let key = serde_yaml::to_string(&value).unwrap_or_default();
                Err(E::custom(format!("duplicate key `{}`", key.trim_end())))
            }
            _ => Ok(value),
        }
    }

    fn child<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(too_deep()));
        }
        Ok(Self { depth: self.depth + 1, siblings: None, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Load<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Value, E> {
            self.accept(value.into())
        }
    )*};
}

impl<'de> de::Visitor<'de> for Load<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a 64-bit number, a list or a map (quote text that starts with `!`)")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.accept(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        self.accept(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let child = self.child()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(child)? {
            items.push(item);
        }
        self.accept(Value::Sequence(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let child = self.child()?;
        let mut written = Mapping::new();
        while let Some(key) = access.next_key_seed(Load { siblings: Some(&written), ..child })? {
            written.insert(key, access.next_value_seed(child)?);
        }
        self.accept(Value::Mapping(merge(written).map_err(de::Error::custom)?))
    }
}

/// Puts merged entries where `<<` stood. Local keys win, then earlier sources.
fn merge(written: Mapping) -> Result<Mapping, &'static str> {
    if !written.contains_key("<<") {
        return Ok(written);
    }
    let mut merged = Mapping::new();
    for (key, value) in written {
        if key != "<<" {
            merged.insert(key, value);
            continue;
        }
        let sources = if let Value::Sequence(sources) = value { sources } else { vec![value] };
        for source in sources {
            let Value::Mapping(source) = source else {
                return Err("`<<` takes a map or a list of maps");
            };
            for (key, value) in source {
                merged.entry(key).or_insert(value);
            }
        }
    }
    Ok(merged)
}

/// Walks to a path and fails there, since an error is the only way to get a position.
#[derive(Clone, Copy)]
struct Find<'a> {
    path: &'a [Step],
    found: &'a Cell<bool>,
}

impl<'de> DeserializeSeed<'de> for Find<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.found.set(self.path.is_empty());
        deserializer.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Find<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let [Step::Index(index), path @ ..] = self.path {
            for _ in 0..*index {
                access.next_element::<IgnoredAny>()?;
            }
            access.next_element_seed(Find { path, ..self })?;
        }
        Err(de::Error::custom("stop"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let [Step::Key(name), path @ ..] = self.path {
            let key = FindKey { name, stop: path.is_empty().then_some(self.found) };
            while let Some(matches) = access.next_key_seed(key)? {
                if matches {
                    access.next_value_seed(Find { path, ..self })?;
                } else {
                    access.next_value::<IgnoredAny>()?;
                }
            }
        }
        Err(de::Error::custom("stop"))
    }
}

/// Compares a key. A path's last key stops the walk itself: its value may start lines later.
#[derive(Clone, Copy)]
struct FindKey<'a> {
    name: &'a str,
    stop: Option<&'a Cell<bool>>,
}

impl<'de> DeserializeSeed<'de> for FindKey<'_> {
    type Value = bool;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl de::Visitor<'_> for FindKey<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        match self.stop {
            Some(found) if key == self.name => {
                found.set(true);
                Err(E::custom("stop"))
            }
            _ => Ok(key == self.name),
        }
    }
}
