//! The pre-norm Transformer layers that both models are made of. Activations are packed:
//! `[item, width]`.

use std::cell::Cell;

use tch::{Kind, Tensor};

use crate::buckets::BUCKETS;
use crate::dropout::Dropout;
use crate::packing::Packing;
use crate::product::product;
use crate::weights::{Init, Source};
use crate::{Architecture, Backend, Config, MASKED};

thread_local! {
    static OPERATIONS: Cell<f64> = const { Cell::new(0.0) };
}

/// The floating-point operations of this thread's matrix products since the last call. A product
/// that needs gradients counts three times, for its backward pass.
pub fn take_operations() -> f64 {
    OPERATIONS.take()
}

fn counted(result: Tensor, products_per_element: i64) -> Tensor {
    let passes = if result.requires_grad() { 3.0 } else { 1.0 };
    OPERATIONS
        .set(OPERATIONS.get() + passes * 2.0 * result.numel() as f64 * products_per_element as f64);
    result
}

pub(crate) fn embed(table: &Tensor, indices: &Tensor) -> Tensor {
    table.index_select(0, indices)
}

pub(crate) struct Linear {
    weight: Tensor,
    bias: Option<Tensor>,
    inputs: i64,
    kind: Kind,
}

impl Linear {
    pub fn biased(source: &mut Source, name: &str, inputs: i64, outputs: i64, init: Init) -> Self {
        let weight = source.take(format!("{name}.weight"), &[outputs, inputs], init);
        let bias = source.take(format!("{name}.bias"), &[outputs], Init::Normal(1e-6));
        Self::new(source, weight, Some(bias), inputs)
    }

    /// `stacked` square matrices without bias, applied at once.
    pub fn square(source: &mut Source, name: String, width: i64, stacked: i64) -> Self {
        let weight = source.take(name, &[stacked * width, width], Init::Hidden(stacked));
        Self::new(source, weight, None, width)
    }

    /// Only products run at the backend's precision. Embeddings, norms and the residual stream
    /// stay in f32, because their gradients are long sums that bf16 would lose.
    fn new(source: &Source, weight: Tensor, bias: Option<Tensor>, inputs: i64) -> Self {
        let kind = source.backend.kind;
        Self {
            weight: weight.to_kind(kind),
            bias: bias.map(|bias| bias.to_kind(kind)),
            inputs,
            kind,
        }
    }

    pub fn apply(&self, x: &Tensor) -> Tensor {
        counted(product(&x.to_kind(self.kind), &self.weight, self.bias.as_ref()), self.inputs)
    }

    /// The layer on `learned` and `fixed` side by side, without a gradient for `fixed`.
    pub fn apply_to_parts(&self, learned: &Tensor, fixed: &Tensor) -> Tensor {
        let weights = self.weight.split_with_sizes([learned.size()[1], fixed.size()[1]], 1);
        let from_fixed =
            product(&fixed.to_kind(self.kind), &weights[1].contiguous(), self.bias.as_ref());
        counted(from_fixed.addmm(&learned.to_kind(self.kind), &weights[0].tr()), self.inputs)
    }
}

pub(crate) struct Norm {
    scale: Tensor,
    bias: Tensor,
    width: i64,
}

impl Norm {
    pub fn new(source: &mut Source, name: &str, width: i64) -> Self {
        let scale = source.take(format!("{name}.norm.scale"), &[width], Init::Ones);
        let bias = source.take(format!("{name}.norm.bias"), &[width], Init::Normal(0.0));
        Self { scale, bias, width }
    }

    pub fn apply(&self, x: &Tensor) -> Tensor {
        x.layer_norm([self.width], Some(&self.scale), Some(&self.bias), 1e-6, false)
    }
}

/// How the queries of an attention sublayer relate to its keys.
pub(crate) struct Scope<'a> {
    /// Groups the queries as the keys are grouped.
    pub queries: &'a Packing,
    /// `[group or 1, query, key]`, for a model with relative positions.
    pub buckets: Option<Tensor>,
    /// Added to the scores; broadcasts to `[group, head, query, key]`.
    pub mask: Option<Tensor>,
    /// `[group, 1, 1]`: 0 for a group without keys, whose queries then get nothing.
    pub has_keys: Option<Tensor>,
}

impl<'a> Scope<'a> {
    /// Attention to the first `keys[group]` of each group's `longest` padded keys.
    pub fn masked(
        queries: &'a Packing,
        keys: Vec<usize>,
        longest: usize,
        backend: Backend,
    ) -> Self {
        let groups = keys.len() as i64;
        let mask = keys.iter().any(|&length| length < longest).then(|| {
            let row =
                |&length| (0..longest).map(move |key| if key < length { 0.0 } else { MASKED });
            let mask: Vec<_> = keys.iter().flat_map(row).collect();
            backend.floats(&mask).view([groups, 1, 1, longest as i64])
        });
        let has_keys = keys.contains(&0).then(|| {
            let flags: Vec<_> = keys.iter().map(|&length| f32::from(length > 0)).collect();
            backend.floats(&flags).to_kind(backend.kind).view([groups, 1, 1])
        });
        Self { queries, buckets: None, mask, has_keys }
    }
}

struct Attention {
    norm: Norm,
    out: Linear,
    bucket_bias: Option<Tensor>,
    heads: i64,
    dropout: f64,
}

impl Attention {
    fn new(source: &mut Source, name: &str, config: &Config, relative: bool) -> Self {
        Self {
            norm: Norm::new(source, name, config.width),
            out: Linear::square(source, format!("{name}.out"), config.width, 1),
            bucket_bias: relative.then(|| {
                source.embedding(&format!("{name}.buckets"), BUCKETS as usize, config.heads)
            }),
            heads: config.heads,
            dropout: source.dropout,
        }
    }

    /// The sublayer's residual update, from padded `[group, position, width]` projections.
    fn attend(&self, [query, key, value]: [&Tensor; 3], scope: &Scope) -> Tensor {
        let heads = |x: &Tensor| x.unflatten(2, [self.heads, -1]).transpose(1, 2);
        let bias = self.bucket_bias.as_ref().zip(scope.buckets.as_ref()).map(|(table, buckets)| {
            table
                .tr()
                .index_select(1, &buckets.flatten(0, -1))
                .unflatten(1, buckets.size())
                .transpose(0, 1)
        });
        let bias = bias
            .into_iter()
            .chain(scope.mask.as_ref().map(Tensor::shallow_clone))
            .reduce(|a, b| a + b)
            .map(|bias| bias.to_kind(query.kind()));
        let (q, k, v) = (heads(query), heads(key), heads(value));
        let mixed = Tensor::scaled_dot_product_attention(
            &q,
            &k,
            &v,
            bias,
            self.dropout,
            false,
            None,
            false,
        );
        let mut mixed = counted(mixed, 2 * key.size()[1]).transpose(1, 2).flatten(2, 3);
        if let Some(has_keys) = &scope.has_keys {
            // Not in place: the backward pass needs attention's own result.
            mixed = &mixed * has_keys;
        }
        self.out.apply(&scope.queries.pack(&mixed)).with_dropout(self.dropout)
    }
}

struct CrossAttention {
    attention: Attention,
    query: Linear,
    key_value: Linear,
}

/// Self-attention, then optionally attention to a memory, then an MLP.
pub(crate) struct Block {
    own: Attention,
    qkv: Linear,
    cross: Option<CrossAttention>,
    norm: Norm,
    up: Linear,
    down: Linear,
    dropout: f64,
}

/// Which parts a stack's blocks have.
#[derive(Clone, Copy)]
pub(crate) struct Parts {
    pub cross_attention: bool,
    pub relative_positions: bool,
}

impl Block {
    fn new(source: &mut Source, name: &str, config: &Config, parts: Parts) -> Self {
        let Config { width, mlp, .. } = *config;
        Self {
            own: Attention::new(source, &format!("{name}.self"), config, parts.relative_positions),
            qkv: Linear::square(source, format!("{name}.self.qkv"), width, 3),
            cross: parts.cross_attention.then(|| CrossAttention {
                attention: Attention::new(
                    source,
                    &format!("{name}.cross"),
                    config,
                    parts.relative_positions,
                ),
                query: Linear::square(source, format!("{name}.cross.query"), width, 1),
                key_value: Linear::square(source, format!("{name}.cross.key_value"), width, 2),
            }),
            norm: Norm::new(source, &format!("{name}.mlp"), width),
            up: Linear::biased(source, &format!("{name}.mlp.up"), width, mlp, Init::Hidden(1)),
            down: Linear::biased(source, &format!("{name}.mlp.down"), mlp, width, Init::Hidden(1)),
            dropout: source.dropout,
        }
    }

    /// `past` holds the keys and values of earlier positions, if any, and gains the new ones.
    pub fn attend_to_self(
        &self,
        x: Tensor,
        scope: &Scope,
        past: Option<&mut Option<Tensor>>,
    ) -> Tensor {
        let qkv = scope.queries.pad(&self.qkv.apply(&self.own.norm.apply(&x)));
        let mut parts = qkv.chunk(3, 2);
        if let Some(past) = past {
            let width = qkv.size()[2] / 3;
            let pieces: Vec<_> =
                past.take().into_iter().chain([qkv.narrow(2, width, 2 * width)]).collect();
            parts.splice(1.., past.insert(Tensor::cat(&pieces, 1)).chunk(2, 2));
        }
        self.own.attend([&parts[0], &parts[1], &parts[2]], scope) + x
    }

    /// `keys_values` is this block's entry of [`Stack::remember`].
    pub fn attend_to_memory(&self, x: Tensor, keys_values: &Tensor, scope: &Scope) -> Tensor {
        let cross = self.cross();
        if keys_values.size()[1] == 0 {
            return x;
        }
        let query = scope.queries.pad(&cross.query.apply(&cross.attention.norm.apply(&x)));
        let parts = keys_values.chunk(2, 2);
        cross.attention.attend([&query, &parts[0], &parts[1]], scope) + x
    }

    pub fn feed_forward(&self, x: Tensor, activation: impl Fn(&Tensor) -> Tensor) -> Tensor {
        let hidden = activation(&self.up.apply(&self.norm.apply(&x))).with_dropout(self.dropout);
        self.down.apply(&hidden).with_dropout(self.dropout) + x
    }

    fn cross(&self) -> &CrossAttention {
        self.cross.as_ref().expect("only a stack with cross-attention is given a memory")
    }
}

/// Blocks and a final norm.
pub(crate) struct Stack {
    pub blocks: Vec<Block>,
    pub norm: Norm,
    pub activation: fn(&Tensor) -> Tensor,
}

impl Stack {
    pub fn new(
        source: &mut Source,
        name: &str,
        config: &Config,
        layers: usize,
        parts: Parts,
    ) -> Self {
        Self {
            blocks: (0..layers)
                .map(|layer| Block::new(source, &format!("{name}.{layer}"), config, parts))
                .collect(),
            norm: Norm::new(source, name, config.width),
            activation: match config.architecture {
                Architecture::Paper => |x| x.gelu("tanh"),
                // At the compact model's width, GELU would cost as much as the products around it.
                Architecture::Compact => Tensor::relu,
            },
        }
    }

    /// Each block's keys and values for a memory: `[group, key, 2 * width]`.
    pub fn remember(&self, memory: &Tensor, packing: &Packing) -> Vec<Tensor> {
        let memory = &packing.add_spare_rows(memory);
        self.blocks
            .iter()
            .map(|block| packing.pad(&block.cross().key_value.apply(memory)))
            .collect()
    }

    pub fn apply(
        &self,
        items: Tensor,
        own: &Scope,
        memory: Option<(&[Tensor], &Scope)>,
        mut past: Option<&mut [Option<Tensor>]>,
    ) -> Tensor {
        let mut x = own.queries.add_spare_rows(&items);
        for (layer, block) in self.blocks.iter().enumerate() {
            x = block.attend_to_self(x, own, past.as_deref_mut().map(|past| &mut past[layer]));
            if let Some((keys_values, scope)) = memory {
                x = block.attend_to_memory(x, &keys_values[layer], scope);
            }
            x = block.feed_forward(x, self.activation);
        }
        own.queries.drop_spare_rows(self.norm.apply(&x))
    }
}
