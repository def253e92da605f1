//! The supervised loss, L_sup.

use sad_domain::{Domain, Token};
use sad_models::{Backend, Network, expected_tokens};
use tch::{Kind, Tensor};

/// A teacher-forced pass over labels. Tokens are laid end to end, EOS included.
pub(crate) struct Forced {
    /// `[token, vocabulary]`.
    pub log_probabilities: Tensor,
    /// `[token]`.
    pub expected: Tensor,
}

impl Forced {
    pub fn new<D: Domain, N: Network<D>>(
        network: &N,
        inputs: &[N::Input],
        memory: &N::Memory,
        labels: &[Vec<Token>],
        backend: Backend,
    ) -> Self {
        Self {
            log_probabilities: network.logits(inputs, memory, labels).log_softmax(1, Kind::Float),
            expected: backend.indices(&expected_tokens(labels)),
        }
    }

    /// Cross-entropy, averaged over the batch's tokens.
    pub fn loss(&self) -> Tensor {
        self.log_probabilities.nll_loss(&self.expected)
    }

    /// The log-probability of one token at each position.
    pub fn of(&self, tokens: &Tensor) -> Tensor {
        self.log_probabilities.gather(1, &tokens.unsqueeze(1), false).squeeze_dim(1)
    }

    /// The likeliest token at each position.
    pub fn greedy(&self) -> Tensor {
        self.log_probabilities.detach().max_dim(1, false).1
    }

    /// 1 at each position whose likeliest token is the expected one, else 0.
    pub fn hits(&self, greedy: &Tensor) -> Tensor {
        greedy.eq_tensor(&self.expected).to_kind(Kind::Float)
    }

    pub fn accuracy(&self) -> Tensor {
        self.hits(&self.greedy()).mean(Kind::Float)
    }
}
