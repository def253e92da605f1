//! The compact model for [`Cells`]: a small Transformer over a domain's grid of cells.
//!
//! Cells attend within their example. Examples meet only through the mean of all cells and in the
//! decoder, so their order does not matter to the encoder.

use std::marker::PhantomData;

use sad_domain::{BOS, Cells, EOS, Example, Hint, Role, Token, TokenSet};
use tch::{Kind, Tensor};

use crate::compact::mask;
use crate::decoder::Decoder;
use crate::layers::{Linear, Parts, Scope, Stack, embed};
use crate::packing::Packer;
use crate::weights::Init;
use crate::{Backend, Cache, Config, Memory, Network, Query, Source};

const SYMBOL_WIDTH: i64 = 4;

pub struct GridNetwork<D> {
    symbol_embedding: Tensor,
    position_embedding: Tensor,
    features: Linear,
    encoder: Stack,
    /// For each encoder layer, how the mean of all cells reaches each of them.
    pooled: Vec<Linear>,
    token_embedding: Tensor,
    slot_embedding: Tensor,
    aligned: Linear,
    decoder: Decoder,
    logits: Linear,
    gates: Linear,
    vocabulary: usize,
    width: i64,
    role: Role,
    backend: Backend,
    domain: PhantomData<D>,
}

pub struct Grid<D: Cells> {
    view: D::View,
    symbols: Vec<u16>,
    numbers: Vec<f32>,
}

impl<D: Cells> Network<D> for GridNetwork<D> {
    type Input = Grid<D>;
    type Memory = Memory;

    fn build(config: &Config, role: Role, source: &mut Source) -> Self {
        let (layout, width) = (D::LAYOUT, config.width);
        let vocabulary = match role {
            Role::Decomposer => layout.subgoal_vocabulary,
            Role::Synthesizer => layout.statement_vocabulary,
        };
        let features = layout.symbols as i64 * SYMBOL_WIDTH + layout.numbers as i64;
        let parts = Parts { cross_attention: false, relative_positions: false };
        let pooled = |source: &mut Source, layer| {
            Linear::square(source, format!("encoder.{layer}.pooled"), width, 1)
        };
        let small = |source: &mut Source, name: &str, rows: usize, width| {
            source.take(name.to_owned(), &[rows as i64, width], Init::Normal(0.3))
        };
        Self {
            symbol_embedding: small(source, "symbol_embedding", layout.alphabet, SYMBOL_WIDTH),
            position_embedding: small(source, "position_embedding", layout.positions, width),
            features: Linear::biased(source, "features", features, width, Init::Hidden(1)),
            encoder: Stack::new(source, "encoder", config, config.layers, parts),
            pooled: (0..config.layers).map(|layer| pooled(source, layer)).collect(),
            token_embedding: small(source, "token_embedding", vocabulary, width),
            slot_embedding: small(source, "slot_embedding", layout.slots, width),
            aligned: Linear::square(source, "aligned".to_owned(), width, 1),
            decoder: Decoder::new(source, config, None, Packer::exact(source.backend)),
            logits: Linear::biased(source, "logits", width, vocabulary as i64, Init::Head),
            gates: Linear::biased(source, "gates", width, layout.copies as i64, Init::Head),
            vocabulary,
            width,
            role,
            backend: source.backend,
            domain: PhantomData,
        }
    }

    fn input(examples: &[Example<D>], goal: &[D::Value]) -> Grid<D> {
        let view = D::view(examples, goal);
        let mut symbols = vec![0; Self::CELLS * D::LAYOUT.symbols];
        let mut numbers = vec![0.0; Self::CELLS * D::LAYOUT.numbers];
        D::fill(&view, &mut symbols, &mut numbers);
        Grid { view, symbols, numbers }
    }

    fn input_from_sample(examples: &[Example<D>], sample: &[Token]) -> Grid<D> {
        Self::input(examples, &D::read_subgoal(examples, sample))
    }

    fn spell_subgoal(examples: &[Example<D>], subgoal: &[D::Value]) -> Vec<Token> {
        D::spell_subgoal(examples, subgoal)
    }

    fn read_subgoal(examples: &[Example<D>], label: &[Token]) -> Option<Vec<D::Value>> {
        Some(D::read_subgoal(examples, label))
    }

    fn spell_statement(examples: &[Example<D>], statement: &D::Statement) -> Vec<Token> {
        D::spell_statement(examples, statement)
    }

    fn read_statement(examples: &[Example<D>], label: &[Token]) -> Option<D::Statement> {
        D::read_statement(examples, label)
    }

    fn longest_label(&self) -> usize {
        D::LAYOUT.longest_label
    }

    fn encode(&self, inputs: &[Grid<D>]) -> Memory {
        let (cells, positions) = (Self::CELLS as i64, D::LAYOUT.positions as i64);
        let items = inputs.len() as i64 * cells;
        let symbols: Vec<i64> =
            inputs.iter().flat_map(|grid| &grid.symbols).map(|&symbol| symbol.into()).collect();
        let symbols =
            embed(&self.symbol_embedding, &self.backend.indices(&symbols)).view([items, -1]);
        let numbers = inputs.iter().map(|grid| &grid.numbers[..]).collect::<Vec<_>>().concat();
        let numbers = self.backend.floats(&numbers).view([items, -1]);
        let x = self.features.apply_to_parts(&symbols, &numbers).view([-1, positions, self.width]);
        let mut x = (x + &self.position_embedding).view([items, self.width]);

        let rows = Packer::exact(self.backend)
            .of_lengths(vec![D::LAYOUT.positions; inputs.len() * D::VISIBLE]);
        let scope = Scope { queries: &rows, buckets: None, mask: None, has_keys: None };
        for (block, pooled) in self.encoder.blocks.iter().zip(&self.pooled) {
            let grids = block.attend_to_self(x, &scope, None).view([-1, cells, self.width]);
            let mixed = pooled.apply(&mean_cell(&grids)) + grids;
            x = block.feed_forward(mixed.view([items, self.width]), self.encoder.activation);
        }
        // Each input's memory is the mean of its cells, then the cells.
        let grids = self.encoder.norm.apply(&x).view([-1, cells, self.width]);
        let memory = Tensor::cat(&[mean_cell(&grids), grids], 1).flatten(0, 1);
        self.decoder.remember(memory, vec![(0..=cells).collect(); inputs.len()])
    }

    fn decode(
        &self,
        inputs: &[Grid<D>],
        memory: &Memory,
        queries: &[Query],
        cache: Option<&mut Cache>,
    ) -> Tensor {
        let hints: Vec<Hint> = queries
            .iter()
            .map(|query| D::hint(&inputs[query.input].view, self.role, query.prefix))
            .collect();
        let mask = mask(&hints, self.vocabulary, self.backend);
        let Some(cache) = cache else { return self.score(memory, queries, &hints, None) + mask };

        // A finished label can only take EOS, and a quarter of a beam's rows are such.
        let end: TokenSet = [EOS].into_iter().collect();
        let open: Vec<_> =
            (0..).zip(&hints).filter(|(_, hint)| hint.allowed != end).map(|(row, _)| row).collect();
        if open.is_empty() {
            return mask;
        }
        let (asked, hints): (Vec<_>, Vec<_>) =
            open.iter().map(|&row| (queries[row as usize], hints[row as usize].clone())).unzip();
        let logits = cache.with_only(&open, queries.len(), |cache| {
            self.score(memory, &asked, &hints, Some(cache))
        });
        mask.index_add(0, &self.backend.indices(&open), &logits)
    }
}

impl<D: Cells> GridNetwork<D> {
    const CELLS: usize = D::VISIBLE * D::LAYOUT.positions;

    /// The logits before masking.
    fn score(
        &self,
        memory: &Memory,
        queries: &[Query],
        hints: &[Hint],
        cache: Option<&mut Cache>,
    ) -> Tensor {
        let look_up = |table: &Tensor, row: &dyn Fn(&Query, &Hint) -> usize| {
            let rows = queries.iter().zip(hints).map(|(query, hint)| row(query, hint) as i64);
            embed(table, &self.backend.indices(&rows.collect::<Vec<_>>()))
        };
        let previous = |query: &Query, _: &Hint| (*query.prefix.last().unwrap_or(&BOS)).into();
        // A query without a cell of its own reads the mean.
        let cell = |query: &Query, hint: &Hint| {
            query.input * (1 + Self::CELLS) + hint.cell.map_or(0, |cell| 1 + usize::from(cell))
        };
        let x = look_up(&self.token_embedding, &previous)
            + look_up(&self.slot_embedding, &|_, hint| hint.slot.into())
            + self.aligned.apply(&look_up(&memory.encoded, &cell));
        let x = self.decoder.apply(x, memory, queries, |_| 0, cache);

        let copies: Vec<i64> = hints
            .iter()
            .flat_map(|hint| &hint.copies[..D::LAYOUT.copies])
            .map(|&token| token.into())
            .collect();
        let copies = self.backend.indices(&copies).view([queries.len() as i64, -1]);
        let [logits, gates] =
            [&self.logits, &self.gates].map(|head| head.apply(&x).to_kind(Kind::Float));
        logits.scatter_add(1, &copies, &gates)
    }
}

/// `[input, cell, width]` to `[input, 1, width]`. Dividing after the sum keeps the backward pass
/// from dividing once per cell.
fn mean_cell(grids: &Tensor) -> Tensor {
    grids.sum_dim_intlist(1, true, None) / grids.size()[1]
}
