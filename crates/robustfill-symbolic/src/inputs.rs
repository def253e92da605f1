//! Draws a task's inputs: strings that share their kinds of pieces, each in its own order.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use sad_domain::{Domain, Random};
use sad_robustfill::{
    CHARACTERS, DELIMITERS, Input, LONGEST_INPUT, Pattern, RobustFill, Text, Type,
};

/// The visible inputs, then the hidden one.
pub fn draw(random: &mut Random) -> Vec<Input> {
    let mut examples = vec![Vec::<Vec<u8>>::new(); RobustFill::VISIBLE + 1];
    let mut types = [0; Type::ALL.len()];
    let mut delimiters = BTreeMap::new();
    for _ in 0..random.random_range(3..=5) {
        let copies = random.random_range(1..=3);
        if random.random_ratio(1, 3) {
            let delimiter = pick(DELIMITERS, random);
            *delimiters.entry(delimiter).or_default() += copies;
            examples.iter_mut().for_each(|pieces| pieces.extend(vec![vec![delimiter]; copies]));
        } else {
            let kind = pick(&Type::ALL, random);
            types[kind as usize] += copies;
            for pieces in &mut examples {
                for _ in 0..copies {
                    let delimiter = pick(DELIMITERS, random);
                    *delimiters.entry(delimiter).or_default() += 1;
                    pieces.push([vec![delimiter], token(kind, random)].concat());
                }
            }
        }
        let length = |pieces: &Vec<Vec<u8>>| pieces.iter().map(Vec::len).sum::<usize>();
        if examples.iter().any(|pieces| length(pieces) >= LONGEST_INPUT) {
            break;
        }
    }
    let join = |mut pieces: Vec<Vec<u8>>| {
        pieces.shuffle(random);
        let mut bytes = pieces.concat();
        bytes.truncate(LONGEST_INPUT);
        Text::new(&bytes).expect("pieces hold legal characters")
    };
    let texts: Vec<_> = examples.into_iter().map(join).collect();
    types[Type::Char as usize] = texts.iter().map(|text| text.len()).max().unwrap_or(0);
    let types = Type::ALL.map(Pattern::Type).into_iter().zip(types).filter(|&(_, n)| n > 0);
    let delimiters = delimiters.into_iter().map(|(c, count)| (Pattern::Delimiter(c), count));
    let counts: Arc<[_]> = types.chain(delimiters).collect();
    texts.into_iter().map(|text| Input { text, counts: Some(counts.clone()) }).collect()
}

fn token(kind: Type, random: &mut Random) -> Vec<u8> {
    let (lower, upper) = (&CHARACTERS[..26], &CHARACTERS[26..52]);
    let (mut token, pool) = match kind {
        Type::Number | Type::Digit => (vec![], &CHARACTERS[52..62]),
        Type::Word => (vec![], &CHARACTERS[..52]),
        Type::Alphanum | Type::Char => (vec![], &CHARACTERS[..62]),
        Type::AllCaps => (vec![], upper),
        Type::Lower => (vec![], lower),
        Type::PropCase => (vec![pick(upper, random)], lower),
    };
    token.resize_with(random.random_range(token.len() + 1..=4), || pick(pool, random));
    token
}

/// One of `items`, which is not empty.
pub fn pick<T: Copy>(items: &[T], random: &mut Random) -> T {
    *items.choose(random).expect("there is something to pick")
}
