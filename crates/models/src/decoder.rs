//! The causal decoder of both models, run on whole labels or a token at a time.

use std::rc::Rc;

use tch::{Kind, Tensor};

use crate::buckets::Buckets;
use crate::layers::{Parts, Scope, Stack};
use crate::offers::Offers;
use crate::packing::{Packer, Packing};
use crate::{Backend, Config, MASKED, Query, Source};

/// Encoded inputs, as the decoder reads them.
pub struct Memory {
    /// The encoder's output: `[item, width]`.
    pub(crate) encoded: Tensor,
    /// For each decoder layer: `[input, key, 2 * width]`.
    keys_values: Vec<Tensor>,
    /// The position of each of each input's keys.
    positions: Vec<Vec<i64>>,
}

/// The decoder's keys and values for the tokens written so far, one row for each hypothesis.
#[derive(Default)]
pub struct Cache {
    /// For each layer: `[row, position, 2 * width]`.
    layers: Vec<Option<Tensor>>,
    /// Where each of the caller's rows is in `layers`, unless they are simply in order.
    places: Option<Vec<i64>>,
    /// In place of `layers`, for a model with rules: the latest offers to each row.
    pub(crate) offers: Vec<Option<Rc<Offers>>>,
}

impl Cache {
    /// Makes row `i` continue the former row `parents[i]`.
    pub fn select(&mut self, parents: &[i64]) {
        let place =
            |&parent: &i64| self.places.as_ref().map_or(parent, |places| places[parent as usize]);
        self.places = Some(parents.iter().map(place).collect());
    }

    /// Hands over `offers`, in the order of the caller's rows.
    pub(crate) fn take_offers(&mut self) -> Vec<Option<Rc<Offers>>> {
        let offers = std::mem::take(&mut self.offers);
        match self.places.take() {
            Some(places) => places.iter().map(|&place| offers[place as usize].clone()).collect(),
            None => offers,
        }
    }

    /// Runs `decode` on the `open` rows alone. The others of the `rows` must never be continued.
    pub(crate) fn with_only<T>(
        &mut self,
        open: &[i64],
        rows: usize,
        decode: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.select(open);
        let result = decode(self);
        let mut places = vec![-1; rows];
        (0..).zip(open).for_each(|(place, &row)| places[row as usize] = place);
        self.places = Some(places);
        result
    }
}

pub(crate) struct Decoder {
    stack: Stack,
    relative: Option<Relative>,
    packer: Packer,
    backend: Backend,
}

/// The buckets of a decoder with relative positions.
pub(crate) struct Relative {
    pub own: Buckets,
    pub memory: Buckets,
}

impl Decoder {
    pub fn new(
        source: &mut Source,
        config: &Config,
        relative: Option<Relative>,
        packer: Packer,
    ) -> Self {
        let parts = Parts { cross_attention: true, relative_positions: relative.is_some() };
        let stack = Stack::new(source, "decoder", config, config.decoder_layers, parts);
        Self { stack, relative, packer, backend: source.backend }
    }

    /// `positions` has an entry for each row of `encoded`, grouped by input.
    pub fn remember(&self, encoded: Tensor, positions: Vec<Vec<i64>>) -> Memory {
        let packing = self.packer.of_lengths(positions.iter().map(Vec::len));
        Memory { keys_values: self.stack.remember(&encoded, &packing), encoded, positions }
    }

    /// `x` holds the embedded queries. `position` places a prefix's next token in the memory.
    pub fn apply(
        &self,
        x: Tensor,
        memory: &Memory,
        queries: &[Query],
        position: impl Fn(&Query) -> i64,
        cache: Option<&mut Cache>,
    ) -> Tensor {
        // Hypotheses that share an input attend to one copy of its memory.
        let mut members = vec![Vec::new(); memory.positions.len()];
        for (item, query) in queries.iter().enumerate() {
            members[query.input].push(item);
        }
        let (inputs, members): (Vec<_>, Vec<_>) =
            (0..).zip(members).filter(|(_, items)| !items.is_empty()).unzip();
        let by_input = self.packer.of_groups(members);
        let selected: Vec<_>;
        let mut keys_values = &memory.keys_values;
        if inputs.len() < memory.positions.len() {
            let inputs = self.backend.indices(&inputs);
            selected = keys_values.iter().map(|layer| layer.index_select(0, &inputs)).collect();
            keys_values = &selected;
        }
        let keys: Vec<_> =
            inputs.iter().map(|&input| &memory.positions[input as usize][..]).collect();
        let longest = keys_values[0].size()[1] as usize;
        let cross = self.memory_scope(&by_input, &keys, longest, |item| position(&queries[item]));
        let memory = Some((&keys_values[..], &cross));

        let Some(cache) = cache else {
            return self.stack.apply(x, &self.own_scope(&by_input, 0), memory, None);
        };
        if let Some(places) = cache.places.take() {
            let places = self.backend.indices(&places);
            cache
                .layers
                .iter_mut()
                .flatten()
                .for_each(|layer| *layer = layer.index_select(0, &places));
        }
        cache.layers.resize_with(self.stack.blocks.len(), || None);
        let by_row = self.packer.of_lengths(queries.iter().map(|_| 1));
        self.stack.apply(
            x,
            &self.own_scope(&by_row, queries[0].prefix.len()),
            memory,
            Some(&mut cache.layers),
        )
    }

    /// Causal attention for queries that follow `cached` positions. Padding comes after a label's
    /// tokens, so hiding the future hides it too.
    fn own_scope<'a>(&self, queries: &'a Packing, cached: usize) -> Scope<'a> {
        let keys = cached + queries.longest;
        let shape = [1, queries.longest as i64, keys as i64];
        let buckets = (self.relative.as_ref()).map(|relative| {
            self.backend.indices(&relative.own.grid(cached..keys, keys)).view(shape)
        });
        let future =
            || Tensor::full(&shape[1..], MASKED as f64, (Kind::Float, self.backend.device)).triu(1);
        Scope { queries, buckets, mask: (queries.longest > 1).then(future), has_keys: None }
    }

    fn memory_scope<'a>(
        &self,
        queries: &'a Packing,
        keys: &[&[i64]],
        longest: usize,
        position: impl Fn(usize) -> i64,
    ) -> Scope<'a> {
        let buckets = self.relative.as_ref().map(|relative| {
            let mut buckets = vec![0; keys.len() * queries.longest * longest];
            for (group, (items, keys)) in queries.members.iter().zip(keys).enumerate() {
                for (place, &item) in items.iter().enumerate() {
                    let (row, query) = (
                        &mut buckets[(group * queries.longest + place) * longest..],
                        position(item),
                    );
                    row.iter_mut()
                        .zip(*keys)
                        .for_each(|(bucket, key)| *bucket = relative.memory.of(key - query));
                }
            }
            self.backend.indices(&buckets).view([
                keys.len() as i64,
                queries.longest as i64,
                longest as i64,
            ])
        });
        Scope {
            buckets,
            ..Scope::masked(
                queries,
                keys.iter().map(|keys| keys.len()).collect(),
                longest,
                self.backend,
            )
        }
    }
}
