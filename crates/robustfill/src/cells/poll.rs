//! Turns the votes for an operation's arguments into copies for the next token.

use sad_domain::{PAD, Token};

/// Scores for the token after `chosen`. Each token has that of its best completion.
pub struct Poll<'a> {
    chosen: &'a [Token],
    scores: Vec<(Token, f32)>,
}

impl<'a> Poll<'a> {
    /// One more than the largest [`Poll::confidence`].
    pub const CONFIDENCES: usize = 4;

    pub fn new(chosen: &'a [Token]) -> Self {
        Self { chosen, scores: Vec::with_capacity(16) }
    }

    /// Whether arguments that start with `first` could still count.
    pub fn wants(&self, first: Token) -> bool {
        self.chosen.first().is_none_or(|&id| id == first)
    }

    /// Enters a list of arguments with a score from 0 to 1.
    pub fn enter(&mut self, arguments: &[Token], score: f32) {
        let agrees = self.chosen.iter().zip(arguments).all(|(a, b)| a == b);
        let Some(&next) = arguments.get(self.chosen.len()).filter(|_| agrees && score > 0.0) else {
            return;
        };
        match self.scores.iter_mut().find(|(id, _)| *id == next) {
            Some((_, best)) => *best = best.max(score),
            None => self.scores.push((next, score)),
        }
    }

    /// Enters the tokens that the examples name, each with its share of them.
    pub fn count(&mut self, named: &[Token]) {
        for &id in named {
            if self.scores.iter().all(|&(other, _)| other != id) {
                let votes = named.iter().filter(|&&other| other == id).count();
                self.scores.push((id, votes as f32 / named.len() as f32));
            }
        }
    }

    pub fn best(&self) -> f32 {
        self.scores.iter().map(|&(_, score)| score).fold(0.0, f32::max)
    }

    /// How good the best score is, so that the model can learn when to trust the copies.
    pub fn confidence(&self) -> usize {
        let best = self.best();
        [0.5, 0.75, 0.93].iter().filter(|&&level| best >= level).count()
    }

    /// Fills `copies` in tiers: the tokens level with the best, those close to it, and the rest.
    /// A full tier spills into the next.
    pub fn write(mut self, copies: &mut [Token]) {
        self.scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        let best = self.best();
        let tiers = [(0.005, copies.len() * 3 / 8), (0.08, copies.len() * 5 / 8)];
        let mut entry = 0;
        copies.fill(PAD);
        for (id, score) in self.scores {
            for (margin, next_tier) in tiers {
                if best - score > margin {
                    entry = entry.max(next_tier);
                }
            }
            let Some(copy) = copies.get_mut(entry) else { break };
            *copy = id;
            entry += 1;
        }
    }
}
