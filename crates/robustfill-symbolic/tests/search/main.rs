//! Properties of the generator, the searches and the compact encoding, on generated tasks.

mod cells;
mod searches;

use sad_domain::{Example, Task, stream};
use sad_robustfill::RobustFill;
use sad_robustfill_symbolic::RobustFillSearch;
use sad_symbolic::{Sampling, Symbolic};

fn tasks(count: u64, lengths: [usize; 2]) -> impl Iterator<Item = Task<RobustFill>> {
    (0..count).map(move |index| {
        let random = &mut stream(1, "test", index);
        let inputs = RobustFillSearch::draw_inputs(random);
        let sampling = Sampling { lengths, per_search: 1, thinning: 0.0 };
        let program = RobustFillSearch::programs(&inputs, &sampling, random).remove(0);
        Task::from_program(&inputs, program).unwrap()
    })
}

fn examples<S: AsRef<str>>(pairs: &[(S, S)]) -> Vec<Example<RobustFill>> {
    let example = |(input, target): &(S, S)| Example {
        state: input.as_ref().parse().unwrap(),
        target: target.as_ref().parse().unwrap(),
    };
    pairs.iter().map(example).collect()
}

/// Examples that no generator would draw: empty, tiny and very long strings.
fn odd_examples() -> Vec<Vec<Example<RobustFill>>> {
    let long = "Ab 12,".repeat(20);
    vec![
        examples(&[("", ""); 4]),
        examples(&[("", "x"), ("a", ""), (" ", "  "), ("ab", &long[..])]),
        examples(&[(" ", " "); 4]),
        examples(&[(&long[..], &long[3..]); 4]),
    ]
}
