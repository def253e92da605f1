//! Enumerative search over the list languages.
//!
//! One depth-first search serves counting, task generation and solving. It works on *columns*: a
//! column is one variable's values on all the examples. The paper's generator calls it a signature.

mod count;
mod draw;
mod machine;
mod plan;
mod sample;
mod search;
mod solve;

use rand::seq::SliceRandom;
use sad_domain::{Example, Random};
use sad_lists::{Lists, State, Statement, Value};
use sad_symbolic::{Sampling, Symbolic};

pub use count::{Counts, count, count_scalar};

/// The longest programs that are counted or generated. Each step costs tens of times more.
pub const LONGEST: usize = 5;

/// The model-free searches of [`Lists`].
pub struct ListSearch<const LAMBDA_BEAM: bool>;

pub type DeepCoderSearch = ListSearch<false>;
pub type LambdaBeamSearch = ListSearch<true>;

impl<const LAMBDA_BEAM: bool> Symbolic for ListSearch<LAMBDA_BEAM> {
    type Domain = Lists<LAMBDA_BEAM>;

    const GRAMMAR: &'static str =
        if LAMBDA_BEAM { LAMBDA_BEAM_GRAMMAR } else { DEEP_CODER_GRAMMAR };

    fn draw_inputs(random: &mut Random) -> Vec<State> {
        draw::inputs(random)
    }

    fn programs(inputs: &[State], sampling: &Sampling, random: &mut Random) -> Vec<Vec<Statement>> {
        sample::programs(Self::Domain::DIALECT, inputs, sampling, random)
    }

    fn shuffle_names(inputs: &mut [State], random: &mut Random) {
        let mut names = std::array::from_fn(|digit| digit as u8);
        names.shuffle(random);
        for state in inputs {
            *state = state.renamed(names).expect("a shuffle keeps each digit");
        }
    }

    fn random_statement(examples: &[Example<Self::Domain>], random: &mut Random) -> Statement {
        draw::statement(Self::Domain::DIALECT, &examples[0].state, random)
    }

    fn solve(examples: &[Example<Self::Domain>], budget: u64) -> Option<Vec<Statement>> {
        let (states, targets): (Vec<_>, Vec<_>) =
            examples.iter().map(|example| (example.state, example.target)).unzip();
        let longest = <Self::Domain as sad_domain::Domain>::max_steps(states.first()?);
        solve::shortest(Self::Domain::DIALECT, &states, &targets, longest, budget)
    }

    fn is_reachable(examples: &[Example<Self::Domain>], subgoal: &[Value]) -> bool {
        let states: Vec<_> = examples.iter().map(|example| example.state).collect();
        solve::shortest(Self::Domain::DIALECT, &states, subgoal, 1, u64::MAX).is_some()
    }
}

const DEEP_CODER_GRAMMAR: &str = "\
program := (variable = INPUT)+ (variable = statement)+
statement := first-order | higher-order
first-order := Head l | Last l | Take n l | Drop n l | Access n l | Minimum l | Maximum l \
| Reverse l | Sort l | Sum l
higher-order := Map f l | Filter p l | Count p l | ZipWith g l l | Scanl1 g l
f := (+1) | (-1) | (*2) | (/2) | (*(-1)) | (**2) | (*3) | (/3) | (*4) | (/4)
p := (>0) | (<0) | (%2==0) | (%2==1)
g := (+) | (-) | (*) | (min) | (max)
n := an earlier variable that holds an int
l := an earlier variable that holds a list
variable := x0 | x1 | ... | x9";

const LAMBDA_BEAM_GRAMMAR: &str = "\
program := (variable = INPUT)+ (variable = statement)+
statement := scalar | first-order | higher-order
scalar := g n n | Square n
first-order := Head l | Last l | Take n l | Drop n l | Access n l | Minimum l | Maximum l \
| Reverse l | Sort l | Sum l
higher-order := Map f l | Filter p l | Count p l | ZipWith g l l | Scanl1 g l | If p l l l
f := g k | Square
p := Greater k | Less k | Equal k | IsEven | IsOdd
g := Add | Subtract | Multiply | IntDivide | Min | Max
k := -5 | -4 | ... | 5 | n
n := an earlier variable that holds an int
l := an earlier variable that holds a list
variable := x0 | x1 | ... | x9";
