//! Drawing subgoals from a decomposer.

use rand::Rng;
use sad_domain::{Domain, EOS, Random, Token};
use sad_models::{Backend, Cache, Network, Query};
use tch::{Kind, Tensor};

/// One token for each row of `[row, vocabulary]` logits, at temperature 1.
pub(crate) fn draw(logits: &Tensor, random: &mut Random, backend: Backend) -> Tensor {
    let cumulative = logits.detach().softmax(1, Kind::Float).cumsum(1, Kind::Float);
    // In (0, 1], so that the first sum to reach it belongs to a token that can occur.
    let shares: Vec<f32> = (0..logits.size()[0]).map(|_| 1.0 - random.random::<f32>()).collect();
    let thresholds = backend.floats(&shares).unsqueeze(1) * cumulative.narrow(1, -1, 1);
    let tokens = thresholds.searchsorted(&cumulative, false, false, "left", None::<Tensor>);
    // Logits that are not numbers reach no threshold. The loss reports them.
    tokens.squeeze_dim(1).clamp_max(logits.size()[1] - 1)
}

pub(crate) fn to_tokens(tokens: &Tensor) -> Vec<Token> {
    let tokens = Vec::<i64>::try_from(tokens).expect("tokens are a vector of integers");
    tokens.into_iter().map(|token| token as Token).collect()
}

/// Writes a label for each input, a token at a time, until EOS or the length cap. A label that
/// reached its EOS keeps it.
pub(crate) fn roll_out<D: Domain, N: Network<D>>(
    network: &N,
    inputs: &[N::Input],
    memory: &N::Memory,
    mut choose: impl FnMut(&Tensor) -> Tensor,
) -> Vec<Vec<Token>> {
    let _no_gradients = tch::no_grad_guard();
    let mut labels = vec![Vec::new(); inputs.len()];
    let mut open: Vec<usize> = (0..inputs.len()).collect();
    let mut cache = Cache::default();
    for _ in 0..network.longest_label() {
        let queries: Vec<_> =
            open.iter().map(|&input| Query { input, prefix: &labels[input] }).collect();
        let tokens =
            to_tokens(&choose(&network.decode(inputs, memory, &queries, Some(&mut cache))));
        open.iter().zip(&tokens).for_each(|(&input, &token)| labels[input].push(token));
        let rows: Vec<_> =
            (0..).zip(&tokens).filter(|(_, token)| **token != EOS).map(|(row, _)| row).collect();
        if rows.is_empty() {
            break;
        }
        open = rows.iter().map(|&row| open[row as usize]).collect();
        cache.select(&rows);
    }
    labels
}
