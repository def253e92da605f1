//! The compact architecture: a small network of the kind that a domain's encoding calls for.

use sad_domain::{AsBags, AsCells, Bags, Cells, Domain, Encoded, Hint};
use tch::Tensor;

use crate::bags::BagNetwork;
use crate::grid::GridNetwork;
use crate::{Backend, MASKED, Network};

pub type Compact<D> = <D as HasCompact>::Compact;

/// Every [`Encoded`] domain has this.
pub trait HasCompact: Domain {
    type Compact: Network<Self>;
}

/// The network that reads an encoding.
pub trait Reader<D: Domain> {
    type Network: Network<D>;
}

impl<D: Cells> Reader<D> for AsCells {
    type Network = GridNetwork<D>;
}

impl<D: Bags> Reader<D> for AsBags {
    type Network = BagNetwork<D>;
}

impl<D: Encoded<Encoding: Reader<D>>> HasCompact for D {
    type Compact = <D::Encoding as Reader<D>>::Network;
}

/// `[hint, vocabulary]`: 0 for an allowed token, else [`MASKED`].
pub(crate) fn mask(hints: &[Hint], vocabulary: usize, backend: Backend) -> Tensor {
    let mut mask = vec![MASKED; hints.len() * vocabulary];
    for (row, hint) in mask.chunks_exact_mut(vocabulary).zip(hints) {
        hint.allowed.tokens().for_each(|token| row[usize::from(token)] = 0.0);
    }
    backend.floats(&mask).view([hints.len() as i64, -1])
}
