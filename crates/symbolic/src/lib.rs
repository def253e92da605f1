//! What a domain offers without a model: task generation and symbolic search.
//!
//! Training depends on neither this crate nor its implementations, so editing a generator
//! retrains only if the data changes.

use sad_domain::{Domain, Example, Random};
use serde::{Deserialize, Serialize};

pub type State<S> = <<S as Symbolic>::Domain as Domain>::State;
pub type Value<S> = <<S as Symbolic>::Domain as Domain>::Value;
pub type Statement<S> = <<S as Symbolic>::Domain as Domain>::Statement;

/// The model-free searches of one domain.
pub trait Symbolic: 'static {
    type Domain: Domain;

    /// The grammar, for people: one rule a line.
    const GRAMMAR: &'static str;

    /// Draws the inputs of one task: the visible ones, then the hidden one.
    fn draw_inputs(random: &mut Random) -> Vec<State<Self>>;

    /// Programs that make tasks of these inputs. None at all means "draw other inputs".
    fn programs(
        inputs: &[State<Self>],
        sampling: &Sampling,
        random: &mut Random,
    ) -> Vec<Vec<Statement<Self>>>;

    /// Gives a training task's variables, those to come included, random names.
    fn shuffle_names(inputs: &mut [State<Self>], random: &mut Random);

    /// A well-typed statement drawn without a look at the targets.
    fn random_statement(examples: &[Example<Self::Domain>], random: &mut Random)
    -> Statement<Self>;

    /// Searches for a program, evaluating at most `budget` statements. A statement run on all
    /// the examples counts once.
    fn solve(examples: &[Example<Self::Domain>], budget: u64) -> Option<Vec<Statement<Self>>>;

    /// Whether some single statement gives `subgoal` on every example.
    fn is_reachable(examples: &[Example<Self::Domain>], subgoal: &[Value<Self>]) -> bool;
}

/// Which programs to take from one set of inputs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sampling {
    /// The shortest and longest program. For lists, a length is that of the shortest solution.
    pub lengths: [usize; 2],
    /// Programs to take, spread over the lengths as evenly as supply allows.
    pub per_search: usize,
    /// Lists: the chance of abandoning a deep node while seeking the longest length.
    #[serde(default)]
    pub thinning: f64,
}
