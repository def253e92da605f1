//! Draws expressions whose results are not empty on any input.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use sad_domain::Random;
use sad_robustfill::{
    Boundary, CHARACTERS, Case, DELIMITERS, Expression, FARTHEST, Landmark, Operation, Pattern,
    Text, Type,
};

use crate::inputs::pick;

/// Draws of arguments before the operation is redrawn. Some inputs admit none that work.
const ARGUMENT_TRIES: usize = 200;
/// Draws of an operation before the group is redrawn. A constant always works.
const OPERATION_TRIES: usize = 20;

/// Some inputs, and the patterns that arguments may name, each with its largest index.
pub struct Sampler<'a> {
    inputs: Vec<&'a Text>,
    types: Vec<(Type, i8)>,
    delimiters: Vec<(u8, i8)>,
}

impl<'a> Sampler<'a> {
    /// Without `counts`, a pattern counts as often as it matches in every input.
    pub fn new(inputs: Vec<&'a Text>, counts: Option<&[(Pattern, usize)]>) -> Self {
        let fewest = |pattern: Pattern| {
            (pattern, inputs.iter().map(|text| pattern.matches(text).count()).min().unwrap_or(0))
        };
        let counts = counts.map_or_else(|| Pattern::all().map(fewest).collect(), <[_]>::to_vec);
        let (mut types, mut delimiters) = (Vec::new(), Vec::new());
        for (pattern, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
            let count = count.min(5) as i8;
            match pattern {
                Pattern::Type(kind) => types.push((kind, count)),
                Pattern::Delimiter(c) => delimiters.push((c, count)),
            }
        }
        Self { inputs, types, delimiters }
    }

    pub fn expression(&self, random: &mut Random) -> Expression {
        // Where an input is empty, only a constant gives anything.
        let is_barren = self.inputs.iter().any(|input| input.is_empty());
        loop {
            let drawn = match random.random_range(0..4) {
                0 if !is_barren => self.substring(random).map(Expression::from),
                1 if !is_barren => self.modification(random).map(Expression::from),
                2 if !is_barren => self.first_fit(OPERATION_TRIES * 5, || self.compose(random)),
                _ => Some(Operation::Const(pick(CHARACTERS, random)).into()),
            };
            if let Some(expression) = drawn {
                return expression;
            }
        }
    }

    fn compose(&self, random: &mut Random) -> Option<Expression> {
        let outer = Some(self.modification(random)?);
        let inner =
            if random.random() { self.modification(random) } else { self.substring(random) };
        Some(Expression { inner: inner?, outer })
    }

    fn substring(&self, random: &mut Random) -> Option<Operation> {
        (0..OPERATION_TRIES).find_map(|_| {
            let choice = random.random_range(0..5);
            self.first_fit(ARGUMENT_TRIES, || {
                Some(match choice {
                    0 => self.sub_str(random)?,
                    1 => Operation::GetSpan(self.landmark(random)?, self.landmark(random)?),
                    2 => {
                        let &(kind, count) = self.types.choose(random)?;
                        Operation::GetToken(kind, index(count, random))
                    }
                    3 => Operation::GetUpto(self.pattern(random)?.0),
                    _ => Operation::GetFrom(self.pattern(random)?.0),
                })
            })
        })
    }

    fn modification(&self, random: &mut Random) -> Option<Operation> {
        (0..OPERATION_TRIES).find_map(|_| match random.random_range(0..9) {
            0 => self.first_fit(1, || Some(Operation::Trim)),
            choice @ (1 | 2) => {
                let mut types = self.types.clone();
                types.shuffle(random);
                self.first_fit(types.len(), || {
                    let (kind, count) = types.pop()?;
                    Some(match choice {
                        1 => Operation::Remove(kind, index(count, random)),
                        _ => Operation::RemoveAll(kind),
                    })
                })
            }
            choice => self.first_fit(ARGUMENT_TRIES, || {
                let &(kind, count) = self.types.choose(random)?;
                let c = pick(CHARACTERS, random);
                Some(match choice {
                    3 => Operation::ToCase(pick(&Case::ALL, random)),
                    4 => {
                        let &(old, _) = self.delimiters.choose(random)?;
                        Operation::Replace(old, pick(DELIMITERS, random))
                    }
                    5 => Operation::GetFirst(kind, index(count, random)),
                    6 => Operation::GetAll(kind),
                    7 => Operation::Substitute(kind, index(count, random), c),
                    _ => Operation::SubstituteAll(kind, c),
                })
            }),
        })
    }

    /// The first of `tries` draws whose result is empty on no input.
    fn first_fit<T: Copy + Into<Expression>>(
        &self,
        tries: usize,
        mut draw: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        (0..tries).filter_map(|_| draw()).find(|&drawn| {
            let expression: Expression = drawn.into();
            self.inputs.iter().all(|input| !expression.evaluate(input).is_empty())
        })
    }

    fn sub_str(&self, random: &mut Random) -> Option<Operation> {
        let shortest = self.inputs.iter().map(|input| input.len()).min()?;
        let m = shortest.clamp(1, FARTHEST as usize) as i8;
        let k1 = random.random_range(1 - m..=m);
        Some(Operation::SubStr(k1, random.random_range(k1..=if k1 > 0 { m } else { 0 })))
    }

    fn pattern(&self, random: &mut Random) -> Option<(Pattern, i8)> {
        match random.random() {
            true => self.types.choose(random).map(|&(kind, n)| (Pattern::Type(kind), n)),
            false => self.delimiters.choose(random).map(|&(c, n)| (Pattern::Delimiter(c), n)),
        }
    }

    fn landmark(&self, random: &mut Random) -> Option<Landmark> {
        let (pattern, count) = self.pattern(random)?;
        let (index, boundary) = (index(count, random), pick(&Boundary::ALL, random));
        Some(Landmark { pattern, index, boundary })
    }
}

fn index(count: i8, random: &mut Random) -> i8 {
    random.random_range(1..=count) * if random.random() { 1 } else { -1 }
}
