//! `count_scalar MAX_LENGTH FILE`: what `sad enumerate` counts, through the plain interpreter on
//! one thread. The benchmarks time the two side by side.

use std::error::Error;

use sad_lists::State;
use sad_lists_symbolic::{Counts, count_scalar};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, max_length, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: count_scalar MAX_LENGTH FILE".into());
    };
    for line in std::fs::read_to_string(file)?.lines() {
        let mut task: Value = serde_json::from_str(line)?;
        let inputs: Vec<String> = serde_json::from_value(task["inputs"].take())?;
        let inputs = inputs.iter().map(|text| text.parse()).collect::<Result<Vec<State>, _>>()?;
        let Counts { all, distinct } = count_scalar(&inputs, max_length.parse()?);
        println!("{}", json!({"all": all, "distinct": distinct}));
    }
    Ok(())
}
