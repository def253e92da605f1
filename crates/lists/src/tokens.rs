//! The paper's vocabulary, one for states, values and statements alike.
//!
//! After PAD, BOS and EOS come the punctuation, the operations, the lambdas that are not also
//! operations, the names and the integers.

use sad_domain::{EOS, Token, Tokens};

use crate::text::{self, Word};
use crate::{Dialect, Lambda, Lists, MAX_INT, MAX_VARIABLES, State, Statement, Value};

const PUNCTUATION: [&str; 5] = ["|", "=", "INPUT", "[", "]"];
const FIRST_KEYWORD: usize = EOS as usize + 1;

impl Dialect {
    const fn lambda_keywords(self) -> &'static [Lambda] {
        match self {
            Self::DeepCoder => self.all_lambdas(),
            Self::LambdaBeam => Lambda::ALL.split_at(Lambda::Greater as usize).1,
        }
    }

    fn keywords(self) -> impl Iterator<Item = &'static str> {
        let operations = self.operations().iter().map(|operation| operation.name());
        let lambdas = self.lambda_keywords().iter().map(|lambda| lambda.name());
        PUNCTUATION.into_iter().chain(operations).chain(lambdas)
    }

    const fn first_name(self) -> usize {
        FIRST_KEYWORD + PUNCTUATION.len() + self.operations().len() + self.lambda_keywords().len()
    }

    const fn zero(self) -> usize {
        self.first_name() + MAX_VARIABLES + MAX_INT as usize
    }

    fn tokens<'a>(self, words: impl IntoIterator<Item = Word<'a>>) -> Vec<Token> {
        let index = |word| match word {
            Word::Keyword(text) => {
                let position = self.keywords().position(|keyword| keyword == text);
                FIRST_KEYWORD + position.expect("statements use their own dialect's words")
            }
            Word::Name(digit) => self.first_name() + usize::from(digit),
            Word::Int(n) => self.zero().wrapping_add_signed(n.into()),
        };
        words.into_iter().map(|word| index(word) as Token).collect()
    }

    fn words(self, tokens: &[Token]) -> Option<Vec<Word<'static>>> {
        let word = |index: usize| match index.checked_sub(self.first_name()) {
            None => self.keywords().nth(index.checked_sub(FIRST_KEYWORD)?).map(Word::Keyword),
            Some(digit @ ..MAX_VARIABLES) => Some(Word::Name(digit as u8)),
            Some(_) => i8::try_from(index as isize - self.zero() as isize).ok().map(Word::Int),
        };
        tokens.iter().map(|&token| word(token.into())).collect()
    }
}

fn spell_value(value: &Value) -> impl Iterator<Item = Word<'static>> {
    let bracket = |text| matches!(value, Value::List(_)).then_some(Word::Keyword(text));
    bracket("[").into_iter().chain(value.items().iter().map(|&n| Word::Int(n))).chain(bracket("]"))
}

impl<const LAMBDA_BEAM: bool> Tokens for Lists<LAMBDA_BEAM> {
    const VALUE_VOCABULARY: usize = Self::DIALECT.zero() + MAX_INT as usize + 1;
    const STATEMENT_VOCABULARY: usize = Self::VALUE_VOCABULARY;
    const SEPARATOR: Token = FIRST_KEYWORD as Token;

    fn state_tokens(state: &State) -> Vec<Token> {
        let bindings = state.names().iter().zip(state.values()).flat_map(|(&name, value)| {
            let start = [Word::Keyword("|"), Word::Name(name), Word::Keyword("=")];
            start.into_iter().chain(spell_value(value))
        });
        Self::DIALECT.tokens(bindings.skip(1))
    }

    fn value_tokens(value: &Value) -> Vec<Token> {
        Self::DIALECT.tokens(spell_value(value))
    }

    fn statement_tokens(state: &State, statement: &Statement) -> Vec<Token> {
        Self::DIALECT.tokens(text::spell(state.names(), statement))
    }

    fn value_from_tokens(tokens: &[Token]) -> Option<Value> {
        let int = |word: &Word| if let Word::Int(n) = *word { Some(i32::from(n)) } else { None };
        match Self::DIALECT.words(tokens)?.as_slice() {
            [Word::Keyword("["), items @ .., Word::Keyword("]")] => {
                Value::try_list(items.iter().map(int))
            }
            [word] => Value::int(int(word)?),
            _ => None,
        }
    }

    fn statement_from_tokens(state: &State, tokens: &[Token]) -> Option<Statement> {
        let types: Vec<_> = state.values().iter().map(Value::ty).collect();
        text::read(Self::DIALECT, state.names(), &types, &Self::DIALECT.words(tokens)?).ok()
    }
}
