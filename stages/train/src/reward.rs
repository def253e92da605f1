//! The SAD loss: a decomposer is rewarded for subgoals under which a frozen synthesizer finds the
//! true statement likely.
//!
//! `loss = L_sup + L_RL - entropy_weight * H`. L_RL sums over a subgoal's tokens where L_sup
//! averages, so the reward outweighs supervision by about the label's length, as in the paper's code.

use sad_domain::{Domain, EOS, Random, Record, Token};
use sad_models::{Backend, Network};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::Batch;
use crate::curve::Measures;
use crate::rollout::{draw, roll_out, to_tokens};
use crate::supervised::Forced;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reward {
    /// Whether L_sup is part of the loss.
    supervised: bool,
    entropy_weight: f64,
    /// Whether to subtract the batch's mean advantage, as the authors' code does.
    centre_advantage: bool,
    sampling: Sampling,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Sampling {
    /// Each position of the true label is drawn on its own, given the true tokens before it.
    TeacherForced,
    /// The decomposer continues its own draws up to EOS.
    Autoregressive,
}

pub struct SadLoss {
    pub loss: Tensor,
    /// The tokens drawn for each record.
    pub samples: Vec<Vec<Token>>,
    pub(crate) measures: Measures,
}

impl Reward {
    pub fn loss<D: Domain, N: Network<D>>(
        &self,
        decomposer: &N,
        synthesizer: &N,
        Batch { records, inputs, labels }: &Batch<D, N>,
        random: &mut Random,
        backend: Backend,
    ) -> SadLoss {
        let memory = decomposer.encode(inputs);
        let truth = Forced::new(decomposer, inputs, &memory, labels, backend);
        let likeliest = truth.greedy();
        let on_samples;
        let (policy, samples, greedy) = match self.sampling {
            Sampling::TeacherForced => {
                let drawn = draw(&truth.log_probabilities, random, backend);
                (&truth, by_label(&drawn, labels), by_label(&likeliest, labels))
            }
            Sampling::Autoregressive => {
                let samples =
                    roll_out(decomposer, inputs, &memory, |logits| draw(logits, random, backend));
                let greedy =
                    roll_out(decomposer, inputs, &memory, |logits| logits.argmax(1, false));
                let prefixes: Vec<_> =
                    samples.iter().map(|sample| sample[..sample.len() - 1].to_vec()).collect();
                on_samples = Forced::new(decomposer, inputs, &memory, &prefixes, backend);
                (&on_samples, samples, greedy)
            }
        };

        let judged = judge(synthesizer, records, &samples, &greedy, backend);
        let mut advantage = judged.advantage;
        if self.centre_advantage {
            advantage = &advantage - advantage.mean(Kind::Float);
        }
        let drawn: Vec<i64> = samples.iter().flatten().map(|&token| token.into()).collect();
        let weights =
            advantage.index_select(0, &backend.indices(&owners(samples.iter().map(Vec::len))));
        let reinforcement =
            -policy.of(&backend.indices(&drawn)).dot(&weights) / records.len() as f64;
        let log_p = &policy.log_probabilities;
        let entropy =
            -(log_p.softmax(1, Kind::Float) * log_p).sum(Kind::Float) / drawn.len() as f64;

        let supervised = truth.loss();
        let mut loss = reinforcement - self.entropy_weight * &entropy;
        if self.supervised {
            loss += &supervised;
        }
        let measures = Measures {
            loss: loss.detach(),
            supervised_loss: supervised.detach(),
            accuracy: truth.hits(&likeliest).mean(Kind::Float),
            reward: Some([entropy.detach(), judged.greedy_loss, judged.greedy_accuracy]),
        };
        SadLoss { loss, samples, measures }
    }
}

/// What the synthesizer makes of the subgoals.
struct Judged {
    /// `[record]`: the sample's reward minus the greedy subgoal's.
    advantage: Tensor,
    /// Per token of the true statements, given the greedy subgoals.
    greedy_loss: Tensor,
    greedy_accuracy: Tensor,
}

/// A subgoal's reward is the log-probability of the true statement's tokens, EOS left out.
fn judge<D: Domain, N: Network<D>>(
    synthesizer: &N,
    records: &[Record<D>],
    samples: &[Vec<Token>],
    greedy: &[Vec<Token>],
    backend: Backend,
) -> Judged {
    // Row `i` is record `i`'s greedy subgoal. A sample gets a further row only if it differs.
    let mut rows: Vec<_> = records.iter().zip(greedy).collect();
    let mut sample_rows = Vec::new();
    for (index, (record, sample)) in records.iter().zip(samples).enumerate() {
        if *sample == greedy[index] {
            sample_rows.push(index as i64);
        } else {
            sample_rows.push(rows.len() as i64);
            rows.push((record, sample));
        }
    }
    let spell = |(Record { examples, statement, .. }, tokens): &(&Record<D>, &Vec<Token>)| {
        (N::input_from_sample(examples, tokens), N::spell_statement(examples, statement))
    };
    let (inputs, labels): (Vec<_>, Vec<_>) = rows.iter().map(spell).unzip();
    let forced = Forced::new(synthesizer, &inputs, &synthesizer.encode(&inputs), &labels, backend);

    let owners = backend.indices(&owners(labels.iter().map(|label| label.len() + 1)));
    let counted = forced.expected.ne(i64::from(EOS));
    let by_row = |values: Tensor| {
        Tensor::zeros([rows.len() as i64], (Kind::Float, backend.device)).index_add(
            0,
            &owners,
            &(values * &counted),
        )
    };
    let (rewards, hits) =
        (by_row(forced.of(&forced.expected)), by_row(forced.hits(&forced.greedy())));
    let of_greedy = |values: &Tensor| values.narrow(0, 0, records.len() as i64);
    let tokens = labels[..records.len()].iter().map(Vec::len).sum::<usize>() as f64;
    Judged {
        advantage: rewards.index_select(0, &backend.indices(&sample_rows)) - of_greedy(&rewards),
        greedy_loss: -of_greedy(&rewards).sum(Kind::Float) / tokens,
        greedy_accuracy: of_greedy(&hits).sum(Kind::Float) / tokens,
    }
}

/// Splits one token per label position, EOS's included, by label.
fn by_label(tokens: &Tensor, labels: &[Vec<Token>]) -> Vec<Vec<Token>> {
    let mut tokens = to_tokens(tokens).into_iter();
    labels.iter().map(|label| tokens.by_ref().take(label.len() + 1).collect()).collect()
}

/// For sequences laid end to end, the sequence that each item belongs to.
fn owners(lengths: impl Iterator<Item = usize>) -> Vec<i64> {
    (0..).zip(lengths).flat_map(|(owner, length)| std::iter::repeat_n(owner, length)).collect()
}
