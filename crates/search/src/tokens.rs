//! A model call: one token-level beam search for each task, over all its candidates together.

use sad_domain::{Domain, EOS, Token};
use sad_models::{Cache, MASKED, Network, Query};
use tch::Kind;

/// A hypothesis to start from.
#[derive(Debug, Clone, Copy)]
pub struct Start {
    pub input: usize,
    pub score: f64,
}

/// A hypothesis that wrote EOS. Its score adds every token's log-probability to its start's.
#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    pub input: usize,
    pub label: Vec<Token>,
    pub score: f64,
}

struct Pool {
    /// Best first. Their `label`s have no EOS yet.
    live: Vec<Finished>,
    /// Best first.
    finished: Vec<Finished>,
}

/// For each group of starts, the best `width` finished labels, best first.
pub fn beam_search<D: Domain, N: Network<D>>(
    network: &N,
    inputs: &[N::Input],
    groups: &[Vec<Start>],
    width: usize,
) -> Vec<Vec<Finished>> {
    let begin = |&Start { input, score }| Finished { input, label: Vec::new(), score };
    let mut pools: Vec<_> = groups
        .iter()
        .map(|starts| Pool { live: starts.iter().map(begin).collect(), finished: Vec::new() })
        .collect();
    let (mut memory, mut cache) = (None, Cache::default());
    for _ in 0..network.longest_label() {
        let live = pools.iter().flat_map(|pool| &pool.live);
        let queries: Vec<_> =
            live.map(|row| Query { input: row.input, prefix: &row.label }).collect();
        if queries.is_empty() {
            break;
        }
        let memory = memory.get_or_insert_with(|| network.encode(inputs));
        let logits = network.decode(inputs, memory, &queries, Some(&mut cache));
        let vocabulary = logits.size()[1] as usize;
        let scores = Vec::<f32>::try_from(logits.log_softmax(1, Kind::Float).view(-1))
            .expect("logits are f32");

        let (mut first, mut parents) = (0, Vec::new());
        for pool in &mut pools {
            let rows = pool.live.len();
            let kept = pool.extend(
                &scores[first * vocabulary..(first + rows) * vocabulary],
                vocabulary,
                width,
            );
            parents.extend(kept.into_iter().map(|row| (first + row) as i64));
            first += rows;
        }
        cache.select(&parents);
    }
    pools.into_iter().map(|pool| pool.finished).collect()
}

impl Pool {
    /// Takes one token, given `[live, vocabulary]` log-probabilities. Returns the row that each
    /// new live hypothesis continues.
    fn extend(&mut self, log_probabilities: &[f32], vocabulary: usize, width: usize) -> Vec<usize> {
        // At most `width` of these end in EOS, which leaves `width` to carry on.
        let most = 2 * width;
        let mut best: Vec<(f64, usize, Token)> = Vec::with_capacity(most + 1);
        for (row, (hypothesis, scores)) in
            self.live.iter().zip(log_probabilities.chunks(vocabulary)).enumerate()
        {
            for (token, &score) in (0..).zip(scores).filter(|(_, score)| **score > MASKED / 2.0) {
                let score = hypothesis.score + f64::from(score);
                if best.len() < most || score > best[most - 1].0 {
                    best.insert(
                        best.partition_point(|other| other.0 >= score),
                        (score, row, token),
                    );
                    best.truncate(most);
                }
            }
        }

        let (mut live, mut parents) = (Vec::new(), Vec::new());
        for (score, row, token) in best {
            let Finished { input, label, .. } = &self.live[row];
            if token == EOS {
                self.finished.push(Finished { input: *input, label: label.clone(), score });
            } else if live.len() < width {
                live.push(Finished { input: *input, label: [label, &[token][..]].concat(), score });
                parents.push(row);
            }
        }
        self.finished.sort_by(|a, b| b.score.total_cmp(&a.score));
        self.finished.truncate(width);
        // Scores only fall, so a hypothesis below a full pool's worst can never enter it.
        let worst = self.finished.get(width - 1).map_or(f64::NEG_INFINITY, |worst| worst.score);
        let hopeful = live.partition_point(|hypothesis| hypothesis.score > worst);
        live.truncate(hopeful);
        parents.truncate(hopeful);
        self.live = live;
        parents
    }
}
