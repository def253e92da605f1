//! The compact model for [`Bags`]: MLPs over cells, pooled into bags, then MLPs over bags.
//!
//! All bags share their weights, so what is learnt about one variable holds for any other, and
//! for states with more variables than training had. A token's weight is the decoder's own for it
//! plus that of every rule that offers it.

use std::marker::PhantomData;
use std::rc::Rc;

use sad_domain::{BOS, Bags, Contents, Example, Hint, Role, Token};
use tch::{Kind, Tensor};

use crate::compact::mask;
use crate::dropout::Dropout;
use crate::layers::{Linear, Norm, embed};
use crate::offers::Offers;
use crate::weights::Init;
use crate::{Backend, Cache, Config, Network, Query, Source};

const SYMBOL_WIDTH: i64 = 12;
/// Logarithms of weights stay within this, so that sums of weights fit an f32.
const BOUND: f64 = 30.0;
/// At first the rules have most of the weight, though there may be fewer of them than tokens.
const HANDICAP: f64 = 5.0;
/// A batch's cells and bags are rounded up to multiples of these.
const CELL_MULTIPLE: usize = 128;
const BAG_MULTIPLE: usize = 32;

pub struct BagNetwork<D> {
    symbol_embedding: Tensor,
    features: Linear,
    cell_layers: Vec<Layer>,
    spread: Linear,
    gather: Linear,
    bag_layers: Vec<Layer>,
    norm: Norm,
    gates: Linear,
    token_embedding: Tensor,
    slot_embedding: Tensor,
    guide: Linear,
    /// Each token's logit, then the gates of the copies and of the families.
    logits: Linear,
    vocabulary: usize,
    role: Role,
    backend: Backend,
    domain: PhantomData<D>,
}

pub struct Input<D: Bags> {
    view: D::View,
    contents: Contents,
}

pub struct Memory {
    /// `[input, width]`.
    guides: Tensor,
    /// The sum of each rule's gates, for all inputs end to end.
    scores: Tensor,
    /// Where each input's rules start in `scores`.
    starts: Vec<usize>,
}

impl<D: Bags> Network<D> for BagNetwork<D> {
    type Input = Input<D>;
    type Memory = Memory;

    fn build(config: &Config, role: Role, source: &mut Source) -> Self {
        let (sizes, &Config { width, mlp, .. }) = (D::SIZES, config);
        let vocabulary = match role {
            Role::Decomposer => sizes.subgoal_vocabulary,
            Role::Synthesizer => sizes.statement_vocabulary,
        };
        let features = sizes.symbols as i64 * SYMBOL_WIDTH + sizes.numbers as i64;
        let table = |source: &mut Source, name: &str, rows: usize, width, deviation| {
            source.take(name.to_owned(), &[rows as i64, width], Init::Normal(deviation))
        };
        let layers = |source: &mut Source, name: &str, count| {
            (0..count).map(|n| Layer::new(source, &format!("{name}.{n}"), width, mlp)).collect()
        };
        let outputs = (vocabulary + sizes.copies + sizes.families) as i64;
        Self {
            symbol_embedding: table(source, "symbol_embedding", sizes.alphabet, SYMBOL_WIDTH, 0.02),
            features: Linear::biased(source, "features", features, width, Init::Hidden(1)),
            cell_layers: layers(source, "cells", config.layers),
            spread: Linear::biased(source, "spread", width, mlp, Init::Hidden(1)),
            gather: Linear::biased(source, "gather", mlp, width, Init::Hidden(1)),
            bag_layers: layers(source, "bags", config.decoder_layers),
            norm: Norm::new(source, "final", width),
            gates: Linear::biased(source, "gates", width, sizes.gates as i64, Init::Head),
            token_embedding: table(source, "token_embedding", vocabulary, width, 0.3),
            slot_embedding: table(source, "slot_embedding", sizes.slots, width, 0.3),
            guide: Linear::biased(source, "guide", width, width, Init::Hidden(1)),
            logits: Linear::biased(source, "logits", width, outputs, Init::Head),
            vocabulary,
            role,
            backend: source.backend,
            domain: PhantomData,
        }
    }

    fn input(examples: &[Example<D>], goal: &[D::Value]) -> Input<D> {
        let view = D::view(examples, goal);
        Input { contents: D::contents(&view), view }
    }

    fn input_from_sample(examples: &[Example<D>], sample: &[Token]) -> Input<D> {
        Self::input(examples, &D::read_subgoal(sample))
    }

    fn spell_subgoal(_: &[Example<D>], subgoal: &[D::Value]) -> Vec<Token> {
        D::spell_subgoal(subgoal)
    }

    fn read_subgoal(_: &[Example<D>], label: &[Token]) -> Option<Vec<D::Value>> {
        Some(D::read_subgoal(label))
    }

    fn spell_statement(examples: &[Example<D>], statement: &D::Statement) -> Vec<Token> {
        D::spell_statement(examples, statement)
    }

    fn read_statement(examples: &[Example<D>], label: &[Token]) -> Option<D::Statement> {
        D::read_statement(examples, label)
    }

    fn longest_label(&self) -> usize {
        D::SIZES.longest_label
    }

    fn encode(&self, inputs: &[Input<D>]) -> Memory {
        let (backend, bags) = (self.backend, self.encode_bags(inputs));
        let first_bags = starts(inputs.iter().map(|input| input.contents.cells.len()));
        let rules = || inputs.iter().map(|input| D::rules(&input.view, self.role));
        // The first place holds a zero, for rules with fewer gates than the most.
        let gates = self.gates.apply(&bags).to_kind(Kind::Float).view(-1).constant_pad_nd([1, 0]);
        let nth_gates = |nth: usize| {
            let mut places = Vec::with_capacity(rules().map(<[_]>::len).sum());
            for (rules, first_bag) in rules().zip(&first_bags) {
                let first = 1 + first_bag * D::SIZES.gates;
                let place = |&gate: &u16| (first + usize::from(gate)) as i32;
                places.extend(rules.iter().map(|rule| rule.gates.get(nth).map_or(0, place)));
            }
            pick(&gates, &places, backend)
        };
        let most = rules().flatten().map(|rule| rule.gates.len()).max().unwrap_or(0);
        let scores = (1..most).fold(nth_gates(0), |sum, nth| sum + nth_gates(nth));
        let first_bags: Vec<_> = first_bags.iter().map(|&bag| bag as i64).collect();
        let guides = self.guide.apply(&embed(&bags, &backend.indices(&first_bags)));
        let starts = starts(rules().map(<[_]>::len));
        Memory { guides: guides.to_kind(Kind::Float), scores, starts }
    }

    fn decode(
        &self,
        inputs: &[Input<D>],
        memory: &Memory,
        queries: &[Query],
        mut cache: Option<&mut Cache>,
    ) -> Tensor {
        let hints: Vec<Hint> = queries
            .iter()
            .map(|query| D::hint(&inputs[query.input].view, self.role, query.prefix))
            .collect();
        let cached = cache.as_deref_mut().map(Cache::take_offers);
        let mut latest: Vec<Option<Rc<Offers>>> = Vec::with_capacity(queries.len());
        // A position with one allowed token needs no model.
        let mut open = Vec::new();
        for (row, (query, hint)) in queries.iter().zip(&hints).enumerate() {
            let mut offers = match &cached {
                _ if query.prefix.is_empty() => None,
                Some(cached) => cached[row].clone(),
                None => latest[row - 1].clone(),
            };
            if hint.allowed.count() > 1 {
                let view = &inputs[query.input].view;
                let next = Offers::after::<D>(view, self.role, query.prefix, offers.as_deref());
                let next = offers.insert(Rc::new(next));
                open.push(Choice { row: row as i64, query, hint, offers: Rc::clone(next) });
            }
            latest.push(offers);
        }
        if let Some(cache) = cache {
            cache.offers = latest;
        }
        let mask = mask(&hints, self.vocabulary, self.backend);
        if open.is_empty() {
            return mask;
        }
        let rows: Vec<_> = open.iter().map(|choice| choice.row).collect();
        mask.index_add(0, &self.backend.indices(&rows), &self.score(memory, &open))
    }
}

/// A query that has more than one answer.
struct Choice<'a> {
    row: i64,
    query: &'a Query<'a>,
    hint: &'a Hint,
    offers: Rc<Offers>,
}

impl<D: Bags> BagNetwork<D> {
    /// `[bag, width]`, with spare rows at the end.
    fn encode_bags(&self, inputs: &[Input<D>]) -> Tensor {
        let backend = self.backend;
        let all = || inputs.iter().map(|input| &input.contents);
        let in_inputs = all().map(|contents| contents.cells.len());
        let by_input = Groups::new(in_inputs.collect(), BAG_MULTIPLE, 1, backend);
        let in_bags = all().flat_map(|contents| &contents.cells).copied();
        let by_bag = Groups::new(in_bags.collect(), CELL_MULTIPLE, BAG_MULTIPLE, backend);

        let cells = by_bag.items;
        let mut symbols = Vec::with_capacity(cells * D::SIZES.symbols);
        let mut numbers = Vec::with_capacity(cells * D::SIZES.numbers);
        for contents in all() {
            symbols.extend(contents.symbols.iter().map(|&symbol| i64::from(symbol)));
            numbers.extend_from_slice(&contents.numbers);
        }
        symbols.resize(cells * D::SIZES.symbols, 0);
        numbers.resize(cells * D::SIZES.numbers, 0.0);
        let symbols = backend.indices(&symbols).unsqueeze(1).expand([-1, SYMBOL_WIDTH], false);
        let symbols = self.symbol_embedding.gather(0, &symbols, false).view([cells as i64, -1]);
        let numbers = backend.floats(&numbers).view([cells as i64, -1]);

        let x = self.features.apply_to_parts(&symbols, &numbers).to_kind(Kind::Float);
        let x = self.cell_layers.iter().fold(x, |x, layer| layer.apply(x, &by_bag));
        let pooled = by_bag.mean(&self.spread.apply(&x).relu().to_kind(Kind::Float));
        let x = self.gather.apply(&pooled.narrow(0, 0, by_input.items as i64)).to_kind(Kind::Float);
        self.norm.apply(&self.bag_layers.iter().fold(x, |x, layer| layer.apply(x, &by_input)))
    }

    /// The logits before masking.
    fn score(&self, memory: &Memory, choices: &[Choice]) -> Tensor {
        let backend = self.backend;
        let look_up = |table: &Tensor, row: &dyn Fn(&Choice) -> usize| {
            let rows: Vec<_> = choices.iter().map(|choice| row(choice) as i64).collect();
            embed(table, &backend.indices(&rows))
        };
        let x =
            look_up(&self.token_embedding, &|c| (*c.query.prefix.last().unwrap_or(&BOS)).into())
                + look_up(&self.slot_embedding, &|c| c.hint.slot.into())
                + look_up(&memory.guides, &|c| c.query.input);
        let sizes = [self.vocabulary, D::SIZES.copies, D::SIZES.families].map(|size| size as i64);
        let outputs = self.logits.apply(&x.relu()).to_kind(Kind::Float).split_with_sizes(sizes, 1);

        let count = choices.iter().map(|choice| choice.offers.all.len()).sum();
        let [mut rules, mut families, mut places] = [(); 3].map(|_| Vec::with_capacity(count));
        let mut copies = Vec::new();
        for (row, Choice { query, hint, offers, .. }) in (0..).zip(choices) {
            copies.extend(hint.copies[..D::SIZES.copies].iter().map(|&token| i64::from(token)));
            let (first_rule, offers) = (memory.starts[query.input] as i32, offers.all.iter());
            let [first_token, _, first_family] = sizes.map(|size| row * size as i32);
            rules.extend(offers.clone().map(|offer| first_rule + offer.rule as i32));
            families.extend(offers.clone().map(|offer| first_family + i32::from(offer.family)));
            places.extend(offers.map(|offer| first_token + i32::from(offer.token)));
        }
        let copies = backend.indices(&copies).view_as(&outputs[1]);
        let own = outputs[0].scatter_add(1, &copies, &outputs[1]) - HANDICAP;
        let offered = pick(&memory.scores, &rules, backend) + pick(&outputs[2], &families, backend);
        let weight = |logarithm: Tensor| ((logarithm / BOUND).tanh() * BOUND).exp();
        let weights = weight(own).view(-1).index_add(0, &backend.vector(&places), &weight(offered));
        weights.log().view([-1, sizes[0]])
    }
}

/// Entries of a tensor, by their places in its flat form. There can be millions, so they are i32.
fn pick(values: &Tensor, places: &[i32], backend: Backend) -> Tensor {
    assert!(i32::try_from(values.numel()).is_ok(), "the batch is too large");
    values.flatten(0, -1).index_select(0, &backend.vector(places))
}

/// Where each sequence starts, when they are laid end to end.
fn starts(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect()
}

/// A residual MLP whose hidden units also see the mean of the item's group.
struct Layer {
    norm: Norm,
    pooled: Linear,
    up: Linear,
    down: Linear,
    dropout: f64,
}

impl Layer {
    fn new(source: &mut Source, name: &str, width: i64, mlp: i64) -> Self {
        Self {
            norm: Norm::new(source, name, width),
            pooled: Linear::biased(
                source,
                &format!("{name}.pooled"),
                width,
                width,
                Init::Hidden(1),
            ),
            up: Linear::biased(source, &format!("{name}.up"), width, mlp, Init::Hidden(1)),
            down: Linear::biased(source, &format!("{name}.down"), mlp, width, Init::Hidden(1)),
            dropout: source.dropout,
        }
    }

    fn apply(&self, x: Tensor, groups: &Groups) -> Tensor {
        let normal = self.norm.apply(&x);
        let context = self.pooled.apply(&groups.mean(&normal)).to_kind(Kind::Float);
        let hidden = self.up.apply(&(normal + embed(&context, &groups.owners)));
        self.down.apply(&hidden.relu()).with_dropout(self.dropout) + x
    }
}

/// Consecutive items in groups. Spare items and groups, which nothing reads, round both counts up:
/// oneDNN compiles a kernel for each shape that it meets.
struct Groups {
    items: usize,
    /// `[item]`.
    owners: Tensor,
    /// `[group, 1]`: one over the group's size.
    shares: Tensor,
}

impl Groups {
    fn new(mut sizes: Vec<usize>, item_step: usize, group_step: usize, backend: Backend) -> Self {
        let used: usize = sizes.iter().sum();
        let items = used.next_multiple_of(item_step);
        sizes.push(items - used);
        sizes.resize(sizes.len().next_multiple_of(group_step), 0);
        let owners: Vec<i64> =
            (0..).zip(&sizes).flat_map(|(group, &size)| std::iter::repeat_n(group, size)).collect();
        let shares: Vec<_> = sizes.iter().map(|&size| 1.0 / size.max(1) as f32).collect();
        Self {
            items,
            owners: backend.indices(&owners),
            shares: backend.floats(&shares).unsqueeze(1),
        }
    }

    fn mean(&self, x: &Tensor) -> Tensor {
        let mut sums = x.new_zeros([self.shares.size()[0], x.size()[1]], (x.kind(), x.device()));
        sums.index_add_(0, &self.owners, x) * &self.shares
    }
}
