//! The paper's Transformer: a state encoder and a goal encoder on each example, and a decoder
//! over all the examples' encoded goals.

use std::marker::PhantomData;

use sad_domain::{BOS, EOS, Example, Role, Token, Tokens};
use tch::{Device, Kind, Tensor};

use crate::buckets::Buckets;
use crate::decoder::{Decoder, Relative};
use crate::dropout::Dropout;
use crate::layers::{Linear, Parts, Scope, Stack, embed};
use crate::packing::{Packer, Packing};
use crate::weights::Init;
use crate::{Backend, Cache, Config, Lengths, Memory, Network, Query, Source};

/// About how many state tokens a CPU encodes at once.
const GROUP_TOKENS: usize = 1500;

pub struct Paper<D> {
    input_embedding: Tensor,
    output_embedding: Tensor,
    state: Stack,
    goal: Stack,
    decoder: Decoder,
    logits: Linear,
    buckets: Buckets,
    lengths: Lengths,
    role: Role,
    dropout: f64,
    backend: Backend,
    domain: PhantomData<D>,
}

/// The tokens of each example's state and goal.
pub struct Sequences {
    states: Vec<Vec<Token>>,
    goals: Vec<Vec<Token>>,
}

impl<D: Tokens> Network<D> for Paper<D> {
    type Input = Sequences;
    type Memory = Memory;

    fn build(config: &Config, role: Role, source: &mut Source) -> Self {
        let lengths = config.lengths.expect("a checked config has lengths");
        let vocabulary = match role {
            Role::Decomposer => D::VALUE_VOCABULARY,
            Role::Synthesizer => D::STATEMENT_VOCABULARY,
        };
        let parts = |cross_attention| Parts { cross_attention, relative_positions: true };
        let relative = Relative {
            own: Buckets::causal(lengths.distance),
            memory: Buckets::bidirectional(lengths.memory_distance),
        };
        Self {
            input_embedding: source.embedding("input_embedding", D::VALUE_VOCABULARY, config.width),
            output_embedding: source.embedding("output_embedding", vocabulary, config.width),
            state: Stack::new(source, "state", config, config.layers, parts(false)),
            goal: Stack::new(source, "goal", config, config.layers, parts(true)),
            decoder: Decoder::new(source, config, Some(relative), Packer::rounded(source.backend)),
            logits: Linear::biased(source, "logits", config.width, vocabulary as i64, Init::Head),
            buckets: Buckets::bidirectional(lengths.distance),
            lengths,
            role,
            dropout: source.dropout,
            backend: source.backend,
            domain: PhantomData,
        }
    }

    fn input(examples: &[Example<D>], goal: &[D::Value]) -> Sequences {
        Sequences {
            states: state_tokens(examples),
            goals: goal.iter().map(D::value_tokens).collect(),
        }
    }

    /// Surplus separators vanish into the last part, and missing parts are empty.
    fn input_from_sample(examples: &[Example<D>], sample: &[Token]) -> Sequences {
        let mut goals: Vec<Vec<_>> = (sample.splitn(D::VISIBLE, |&token| token == D::SEPARATOR))
            .map(|part| {
                part.iter()
                    .copied()
                    .filter(|token| ![D::SEPARATOR, EOS, sad_domain::PAD].contains(token))
            })
            .map(Iterator::collect)
            .collect();
        goals.resize(D::VISIBLE, Vec::new());
        Sequences { states: state_tokens(examples), goals }
    }

    fn spell_subgoal(_: &[Example<D>], subgoal: &[D::Value]) -> Vec<Token> {
        subgoal.iter().map(D::value_tokens).collect::<Vec<_>>().join(&D::SEPARATOR)
    }

    fn read_subgoal(_: &[Example<D>], label: &[Token]) -> Option<Vec<D::Value>> {
        let tokens: Vec<_> = label.iter().copied().filter(|&token| token > EOS).collect();
        let parts = tokens.split(|&token| token == D::SEPARATOR).map(D::value_from_tokens);
        parts.collect::<Option<Vec<_>>>().filter(|parts| parts.len() == D::VISIBLE)
    }

    fn spell_statement(examples: &[Example<D>], statement: &D::Statement) -> Vec<Token> {
        D::statement_tokens(&examples[0].state, statement)
    }

    fn read_statement(examples: &[Example<D>], label: &[Token]) -> Option<D::Statement> {
        D::statement_from_tokens(&examples[0].state, label)
    }

    fn longest_label(&self) -> usize {
        match self.role {
            Role::Decomposer => self.lengths.longest_subgoal,
            Role::Synthesizer => self.lengths.longest_statement,
        }
    }

    fn encode(&self, inputs: &[Sequences]) -> Memory {
        let examples: Vec<_> =
            inputs.iter().flat_map(|input| input.states.iter().zip(&input.goals)).collect();
        let mut order: Vec<_> = (0..examples.len()).collect();
        order.sort_by_key(|&at| (examples[at].0.len(), examples[at]));
        // Each distinct example, and the rows that every example's encoded goal will have.
        let (mut distinct, mut rows, mut end) = (Vec::new(), vec![0..0; examples.len()], 0);
        for at in order {
            let length = examples[at].1.len() as i64;
            if self.is_new(distinct.last(), &examples[at]) {
                distinct.push(examples[at]);
                end += length;
            }
            rows[at] = end - length..end;
        }

        // Attention pads to the longest state. A CPU gains from taking similar lengths together,
        // and from tensors that fit its cache; a GPU gains from few, large operations.
        let tokens: usize = distinct.iter().map(|(state, _)| state.len()).sum();
        let groups = if self.backend.device == Device::Cpu {
            tokens.div_ceil(GROUP_TOKENS).max(1)
        } else {
            1
        };
        let groups = distinct.chunks(distinct.len().div_ceil(groups));
        let sorted: Vec<_> = groups.map(|group| self.encode_examples(group)).collect();
        let rows: Vec<_> = rows.into_iter().flatten().collect();
        let encoded = Tensor::cat(&sorted, 0).index_select(0, &self.backend.indices(&rows));

        let positions = |input: &Sequences| {
            let starts = (0..).map(|example| example * self.lengths.stride);
            starts
                .zip(&input.goals)
                .flat_map(|(start, goal)| start..start + goal.len() as i64)
                .collect()
        };
        self.decoder.remember(encoded, inputs.iter().map(positions).collect())
    }

    fn decode(
        &self,
        _: &[Sequences],
        memory: &Memory,
        queries: &[Query],
        cache: Option<&mut Cache>,
    ) -> Tensor {
        let tokens: Vec<i64> =
            queries.iter().map(|query| (*query.prefix.last().unwrap_or(&BOS)).into()).collect();
        let x = embed(&self.output_embedding, &self.backend.indices(&tokens))
            .with_dropout(self.dropout);
        let position = |query: &Query| match self.role {
            Role::Decomposer => aligned_position(query.prefix, D::SEPARATOR, self.lengths.stride),
            Role::Synthesizer => query.prefix.len() as i64,
        };
        self.logits
            .apply(&self.decoder.apply(x, memory, queries, position, cache))
            .to_kind(Kind::Float)
    }
}

impl<D> Paper<D> {
    /// Without dropout, equal inputs have equal encodings, so a repeat need not be encoded. SAD's
    /// two reward passes share their states, and so do the subgoals in a beam.
    fn is_new<T: PartialEq>(&self, previous: Option<&T>, next: &T) -> bool {
        self.dropout > 0.0 || previous != Some(next)
    }

    /// The encoded goals of these sorted pairs of state and goal, end to end.
    fn encode_examples(&self, examples: &[(&Vec<Token>, &Vec<Token>)]) -> Tensor {
        let (mut distinct, mut owners) = (Vec::new(), Vec::new());
        for (state, _) in examples {
            if self.is_new(distinct.last(), state) {
                distinct.push(*state);
            }
            owners.push(distinct.len() as i64 - 1);
        }
        let (x, states) = self.embed_inputs(distinct.iter().copied());
        let own = self.scope(&states, states.lengths(), states.longest);
        let mut memory = self.goal.remember(&self.state.apply(x, &own, None, None), &states);
        if distinct.len() < examples.len() {
            let owners = self.backend.indices(&owners);
            memory.iter_mut().for_each(|layer| *layer = layer.index_select(0, &owners));
        }

        let (x, goals) = self.embed_inputs(examples.iter().map(|(_, goal)| *goal));
        let own = self.scope(&goals, goals.lengths(), goals.longest);
        let to_states = self.scope(
            &goals,
            examples.iter().map(|(state, _)| state.len()).collect(),
            states.longest,
        );
        self.goal.apply(x, &own, Some((&memory, &to_states)), None)
    }

    fn embed_inputs<'a>(
        &self,
        sequences: impl Iterator<Item = &'a Vec<Token>> + Clone,
    ) -> (Tensor, Packing) {
        let tokens: Vec<i64> = sequences.clone().flatten().map(|&token| token.into()).collect();
        let x =
            embed(&self.input_embedding, &self.backend.indices(&tokens)).with_dropout(self.dropout);
        (x, Packer::rounded(self.backend).of_lengths(sequences.map(Vec::len)))
    }

    fn scope<'a>(&self, queries: &'a Packing, keys: Vec<usize>, longest: usize) -> Scope<'a> {
        let buckets = self.backend.indices(&self.buckets.grid(0..queries.longest, longest));
        Scope {
            buckets: Some(buckets.view([1, queries.longest as i64, longest as i64])),
            ..Scope::masked(queries, keys, longest, self.backend)
        }
    }
}

fn state_tokens<D: Tokens>(examples: &[Example<D>]) -> Vec<Vec<Token>> {
    examples.iter().map(|example| D::state_tokens(&example.state)).collect()
}

/// Aligned attention: while a decomposer writes an example's subgoal, it stands at that example's
/// place in the memory. The decoder's input is BOS and `prefix`; its last token does not count as
/// a separator yet.
fn aligned_position(prefix: &[Token], separator: Token, stride: i64) -> i64 {
    let earlier = &prefix[..prefix.len().saturating_sub(1)];
    match earlier.iter().rposition(|&token| token == separator) {
        None => prefix.len() as i64,
        Some(last) => {
            let examples = earlier.iter().filter(|&&token| token == separator).count();
            stride * examples as i64 + (earlier.len() - 1 - last) as i64
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_decomposer_moves_to_the_next_example_after_a_separator() {
        let label = [7, 8, 3, 9, 9];
        let positions: Vec<_> =
            (0..=label.len()).map(|end| super::aligned_position(&label[..end], 3, 60)).collect();
        assert_eq!(positions, [0, 1, 2, 3, 60, 61]);
    }
}
