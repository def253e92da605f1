//! Puts values into a bash script so that they stay data.
//!
//! The script's literal text is read once, to learn what kind of quoting surrounds each
//! expression. Where that cannot be told for sure, only values without special characters pass.

use super::HOME;
use super::expr::{Pieces, Scope};
use super::value::Value;
use crate::{Error, Result};

const KEYWORDS: &[&str] = &[
    "!", "[[", "{", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
    "function", "if", "in", "select", "then", "time", "until", "while",
];
const BUILTINS: &[&str] = &[
    ".", ":", "[", "alias", "cd", "declare", "echo", "eval", "exit", "export", "false", "kill",
    "let", "local", "mapfile", "printf", "pushd", "pwd", "read", "readonly", "set", "shopt",
    "source", "test", "trap", "true", "type", "ulimit", "umask", "unset", "wait",
];

pub(super) struct Script {
    pieces: Pieces,
    /// One for each expression.
    quoting: Vec<Quoting>,
}

#[derive(Clone, Debug, PartialEq)]
enum Quoting {
    Bare,
    Single,
    Double,
    Comment,
    Arithmetic,
    Heredoc {
        end: String,
        expands: bool,
    },
    /// Backquotes, `${ }`, `$' '`, or anything that the reader does not follow.
    Unsure,
}

impl Script {
    pub fn new(pieces: Pieces) -> Result<Self> {
        if pieces.literals.iter().any(|literal| literal.contains('\0')) {
            return Err(Error::invalid("a command cannot hold a NUL character"));
        }
        let text = pieces.literals.join("\0");
        let mut reader = Reader { rest: text.as_bytes(), ..Reader::default() };
        reader.commands(false);
        assert_eq!(reader.found.len(), pieces.exprs.len(), "the reader passes every expression");
        Ok(Self { pieces, quoting: reader.found })
    }

    pub fn render(&self, scope: &Scope) -> Result<String> {
        let Pieces { literals, exprs } = &self.pieces;
        let mut script = literals[0].clone();
        for (index, value) in self.pieces.values(scope)?.iter().enumerate() {
            let after = &literals[index + 1];
            let text = quote(value, &self.quoting[index], &script, after);
            script += &text.map_err(|error| exprs[index].blame(error))?;
            script += after;
        }
        Ok(script)
    }
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:%".contains(c))
}

fn quote(value: &Value, quoting: &Quoting, before: &str, after: &str) -> Result<String> {
    let escape = |word: &str| word.replace('\'', r"'\''");
    // Plain text would lengthen the name in `$name` or `~name`.
    let stem = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let extends_name = stem.ends_with(['$', '~']);
    let mut words = value.words();
    if *quoting == Quoting::Bare {
        // Digits before `>` would name a file descriptor, and a name before `=` a variable.
        let exposed = extends_name || after.starts_with(['<', '>', '=']);
        for word in &mut words {
            if exposed || !is_plain(word) || KEYWORDS.contains(&word.as_str()) {
                *word = format!("'{}'", escape(word));
            }
        }
    }
    let text = words.join(" ");
    let refuse = |place: &str| {
        Err(Error::invalid(format!("{text:?} would not stay data {place}"))
            .hint("pass the value through `env`, and write \"$NAME\" there"))
    };
    match quoting {
        Quoting::Bare => Ok(text),
        Quoting::Single => Ok(escape(&text)),
        Quoting::Double if is_plain(&text) && !extends_name => Ok(text),
        Quoting::Double => Ok(format!("\"'{}'\"", escape(&text))),
        Quoting::Comment => Ok(String::new()),
        Quoting::Arithmetic if text.parse::<i128>().is_ok() => Ok(text),
        Quoting::Arithmetic => refuse("in shell arithmetic, which takes whole numbers"),
        Quoting::Unsure if is_plain(&text) && !extends_name => Ok(text),
        Quoting::Unsure => refuse("inside backquotes, ${ } or $' ', or after `\\` or `$`"),
        Quoting::Heredoc { end, expands } => {
            let start = before.rsplit('\n').next().unwrap_or_default();
            let lines = format!("{start}{text}{}", after.split('\n').next().unwrap_or_default());
            if lines.lines().any(|line| line.trim_start_matches('\t') == end)
                || (*expands && extends_name)
            {
                refuse("in this here-document")
            } else if *expands {
                Ok(text.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`"))
            } else {
                Ok(text)
            }
        }
    }
}

/// Follows bash's quoting through a script in which NUL marks each expression.
#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    found: Vec<Quoting>,
    /// Here-documents that start on the next line: the end word, and whether `$` expands.
    heredocs: Vec<(String, bool)>,
    /// Set for good at syntax that would take a full parser.
    lost: bool,
    depth: usize,
}

impl Reader<'_> {
    /// The next byte of literal text. An expression on the way is recorded, and read as a letter.
    fn next(&mut self, quoting: &Quoting) -> Option<u8> {
        let (&byte, rest) = self.rest.split_first()?;
        self.rest = rest;
        if byte != 0 {
            return Some(byte);
        }
        self.found.push(if self.lost { Quoting::Unsure } else { quoting.clone() });
        Some(b'x')
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    /// Reads to the end, or if `nested` to the `)` that closes `$(`.
    fn commands(&mut self, nested: bool) {
        let (mut parentheses, mut word_start) = (0_usize, true);
        while let Some(byte) = self.next(&Quoting::Bare) {
            match byte {
                b'\'' => self.until(b'\'', &Quoting::Single),
                b'"' => self.expanding(Some(b'"'), &Quoting::Double),
                b'#' if word_start => {
                    self.until(b'\n', &Quoting::Comment);
                    self.heredoc_bodies();
                    continue;
                }
                b'\n' => self.heredoc_bodies(),
                b'\\' if self.eat("\n") => continue,
                b'<' if self.eat("<<") => {}
                b'<' if self.eat("<") => self.heredoc_start(),
                b'(' if self.eat("(") => self.balanced(b'(', b')', 2, &Quoting::Arithmetic),
                b'(' => parentheses += 1,
                b')' if nested && parentheses == 0 => return,
                b')' => parentheses = parentheses.saturating_sub(1),
                b'$' if self.eat("'") => self.escaped_until(b'\''),
                // A `case` pattern ends in a `)` that closes nothing.
                b'c' if nested && word_start && (self.eat("ase ") || self.eat("ase\t")) => {
                    self.lost = true;
                }
                _ => self.expansion(byte),
            }
            word_start = b" \t\n;&|()<>".contains(&byte);
        }
    }

    /// Text in which only `\`, `$` and backquotes are special.
    fn expanding(&mut self, end: Option<u8>, quoting: &Quoting) {
        while let Some(byte) = self.next(quoting).filter(|&byte| Some(byte) != end) {
            self.expansion(byte);
        }
    }

    fn expansion(&mut self, byte: u8) {
        match byte {
            b'\\' => drop(self.next(&Quoting::Unsure)),
            b'`' => self.escaped_until(b'`'),
            b'$' if self.rest.first() == Some(&0) => drop(self.next(&Quoting::Unsure)),
            b'$' if self.eat("$") => {}
            b'$' if self.eat("((") => self.balanced(b'(', b')', 2, &Quoting::Arithmetic),
            b'$' if self.eat("[") => self.balanced(b'[', b']', 1, &Quoting::Arithmetic),
            b'$' if self.eat("{") => self.balanced(b'{', b'}', 1, &Quoting::Unsure),
            b'$' if self.depth == repro_yaml::MAX_DEPTH => self.lost = true,
            b'$' if self.eat("(") => {
                self.depth += 1;
                self.commands(true);
                self.depth -= 1;
            }
            _ => {}
        }
    }

    fn until(&mut self, end: u8, quoting: &Quoting) {
        while self.next(quoting).is_some_and(|byte| byte != end) {}
    }

    fn escaped_until(&mut self, end: u8) {
        while let Some(byte) = self.next(&Quoting::Unsure).filter(|&byte| byte != end) {
            if byte == b'\\' {
                self.next(&Quoting::Unsure);
            }
        }
    }

    fn balanced(&mut self, open: u8, close: u8, mut depth: usize, quoting: &Quoting) {
        let mut quote = None;
        while depth > 0
            && let Some(byte) = self.next(quoting)
        {
            match byte {
                b'\\' => drop(self.next(&Quoting::Unsure)),
                b'\'' | b'"' | b'`' if quote.is_none_or(|open| open == byte) => {
                    quote = quote.xor(Some(byte));
                }
                _ if quote.is_some() => self.lost |= byte == open || byte == close,
                _ if byte == open => depth += 1,
                _ if byte == close => depth -= 1,
                _ => {}
            }
        }
    }

    fn heredoc_start(&mut self) {
        self.eat("-");
        while self.eat(" ") || self.eat("\t") {}
        let length = self.rest.iter().position(|byte| b" \t\n;&|()<>\0".contains(byte));
        let (word, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        let word = String::from_utf8_lossy(word);
        match shlex::split(&word).as_deref() {
            Some([end]) if rest.first() != Some(&0) => {
                self.heredocs.push((end.clone(), *end == word));
            }
            _ => self.lost = true,
        }
    }

    fn heredoc_bodies(&mut self) {
        for (end, expands) in std::mem::take(&mut self.heredocs) {
            let is_end = |line: &[u8]| {
                String::from_utf8_lossy(line).trim_start_matches('\t').trim_end_matches('\n') == end
            };
            let lines = self.rest.split_inclusive(|&byte| byte == b'\n');
            let length = lines.take_while(|line| !is_end(line)).map(<[u8]>::len).sum();
            let (body, rest) = self.rest.split_at(length);
            self.rest = body;
            let quoting = Quoting::Heredoc { end, expands };
            if expands {
                self.expanding(None, &quoting);
            }
            while self.next(&quoting).is_some() {}
            self.rest = rest;
            self.until(b'\n', &Quoting::Unsure);
        }
    }
}

/// The program that a script's first command names, unless that is the shell's own or computed.
pub(super) fn first_program(script: &str) -> Option<String> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_preamble = |line: &&str| match line.trim() {
        "" | "\\" => true,
        line => line.starts_with('#') || line.starts_with("set -") && !line.contains([';', '&']),
    };
    let script: String = script.split_inclusive('\n').skip_while(is_preamble).collect();
    let words = shlex::Shlex::new(script.trim_start_matches(['(', ' ', '\n']));
    // A line that is continued between two words leaves an empty one.
    for word in words.filter(|word| !word.is_empty()) {
        if word.contains(['(', '`']) || word.starts_with("PATH=") {
            return None;
        }
        let assigns = word.split_once('=').is_some_and(|(name, _)| is_name(name));
        if assigns || matches!(word.as_str(), "exec" | "time" | "command") {
            continue;
        }
        let name = word.split([';', '|', '&', '<', '>', ')']).next()?;
        let own = KEYWORDS.contains(&name) || BUILTINS.contains(&name);
        let in_home = [HOME, "$HOME/", "${HOME}/"].iter().find_map(|home| name.strip_prefix(home));
        let (start, name) = in_home.map_or(("", name), |rest| (HOME, rest));
        let is_fixed = !name.is_empty() && !name.contains(['$', '*', '~']);
        return (!own && is_fixed).then(|| format!("{start}{name}"));
    }
    None
}
