//! Keeps the inputs of training, validation and test tasks apart.
//!
//! Every possible set of visible inputs belongs to one part, whatever the seed, and a part rejects
//! the draws that belong to another. So no part needs to read another, and growing one leaves the
//! others as they are.

use sad_domain::Domain;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    /// The part that may use these inputs, which must have the names that inference uses.
    pub fn of<D: Domain>(inputs: &[D::State]) -> Self {
        // Sorting each text's bytes as well as the texts also keeps inputs together that differ
        // only in the order of their variables.
        let sorted = |state: &D::State| {
            let mut bytes = state.to_string().into_bytes();
            bytes.sort_unstable();
            bytes
        };
        let mut texts: Vec<_> = inputs.iter().take(D::VISIBLE).map(sorted).collect();
        texts.sort_unstable();
        match blake3::hash(&texts.join(&b'\n')).as_bytes()[0] % 8 {
            0 => Self::Test,
            1 => Self::Validation,
            _ => Self::Train,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        }
    }
}
