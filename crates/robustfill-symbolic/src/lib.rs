//! RobustFill without a model: the task generator, a symbolic solver and a reachability test.

mod catalog;
mod inputs;
mod programs;
mod reachable;
mod solve;

use rand::Rng;
use sad_domain::{Example, Random};
use sad_robustfill::{Expression, Input, RobustFill, Text};
use sad_symbolic::{Sampling, Symbolic};

use crate::programs::Sampler;

/// The model-free searches of [`RobustFill`].
#[derive(Debug, Clone, Copy)]
pub struct RobustFillSearch;

impl Symbolic for RobustFillSearch {
    type Domain = RobustFill;

    const GRAMMAR: &'static str = "\
Program := Concat(e1, e2, ...)
Expression e := s | m | Compose(m, m) | Compose(m, s) | Const(c)
Substring s := SubStr(k1, k2) | GetSpan(r1, i1, b1, r2, i2, b2) | GetToken(t, i) | GetUpto(r) \
| GetFrom(r)
Modification m := ToCase(a) | Replace(d1, d2) | Trim() | GetFirst(t, i) | GetAll(t) \
| Substitute(t, i, c) | SubstituteAll(t, c) | Remove(t, i) | RemoveAll(t)
Pattern r := t | d
Type t := NUMBER | WORD | ALPHANUM | ALL_CAPS | PROP_CASE | LOWER | DIGIT | CHAR
Case a := PROPER | ALL_CAPS | LOWER
Boundary b := START | END
Position k := -100 | ... | 100
Index i := -5 | ... | -1 | 1 | ... | 5
Character c := a-z | A-Z | 0-9 | d
Delimiter d := a space, or one of &,.?!@()[]%{}/:;$#\"'";

    fn draw_inputs(random: &mut Random) -> Vec<Input> {
        inputs::draw(random)
    }

    fn programs(
        inputs: &[Input],
        sampling: &Sampling,
        random: &mut Random,
    ) -> Vec<Vec<Expression>> {
        let counts = inputs.first().and_then(|input| input.counts.as_deref());
        let sampler = Sampler::new(inputs.iter().map(|input| &input.text).collect(), counts);
        let [shortest, longest] = sampling.lengths;
        let program = |_| {
            let length = random.random_range(shortest..=longest);
            (0..length).map(|_| sampler.expression(random)).collect()
        };
        (0..sampling.per_search).map(program).collect()
    }

    fn shuffle_names(_: &mut [Input], _: &mut Random) {}

    fn random_statement(examples: &[Example<RobustFill>], random: &mut Random) -> Expression {
        // A model sees the texts alone, so the yardstick gets no more.
        let inputs = examples.iter().map(|example| &example.state.text).collect();
        Sampler::new(inputs, None).expression(random)
    }

    fn solve(examples: &[Example<RobustFill>], budget: u64) -> Option<Vec<Expression>> {
        solve::solve(examples, budget)
    }

    fn is_reachable(examples: &[Example<RobustFill>], subgoal: &[Text]) -> bool {
        reachable::is_reachable(examples, subgoal)
    }
}
