//! The searches through their public interface.

mod count;
mod sample;
mod solve;

use sad_lists::State;

fn states(texts: &[&str]) -> Vec<State> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}
