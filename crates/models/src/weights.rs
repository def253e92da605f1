//! A model's weights: one flat f32 tensor, of which a network's parameters are views.
//!
//! A network is built anew over the views for each step. Its gradient is then one flat tensor
//! too, and the optimiser is a handful of operations whatever the number of layers.

use std::marker::PhantomData;

use anyhow::Result;
use rand::Rng;
use rand_distr::StandardNormal;
use sad_domain::{Domain, Role, stream};
use tch::{Device, Kind, Tensor};

use crate::{Backend, Config, Network};

pub struct Model<D, N> {
    pub config: Config,
    pub role: Role,
    pub parameters: Vec<Parameter>,
    /// The parameters, end to end.
    pub weights: Tensor,
    pub backend: Backend,
    network: PhantomData<fn() -> (D, N)>,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: String,
    pub shape: Vec<i64>,
    pub(crate) init: Init,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Init {
    Ones,
    Normal(f32),
    /// Xavier-uniform, for this many hidden matrices stacked by rows.
    Hidden(i64),
    /// Xavier-uniform, for a matrix that writes logits.
    Head,
}

/// Hands a network its parameters, in the order in which it asks for them.
pub struct Source {
    pub(crate) backend: Backend,
    pub(crate) dropout: f64,
    views: Views,
}

enum Views {
    Declaring(Vec<Parameter>),
    Ready(std::vec::IntoIter<Tensor>),
}

impl<D: Domain, N: Network<D>> Model<D, N> {
    /// A model whose weights are all zero.
    pub fn new(config: Config, role: Role, backend: Backend) -> Result<Self> {
        config.check()?;
        let mut source = Source { backend, dropout: 0.0, views: Views::Declaring(Vec::new()) };
        N::build(&config, role, &mut source);
        let Views::Declaring(parameters) = source.views else {
            unreachable!("a source keeps its mode")
        };
        let weights = Tensor::f_zeros(
            [parameters.iter().map(Parameter::size).sum()],
            (Kind::Float, backend.device),
        )?;
        Ok(Self { config, role, parameters, weights, backend, network: PhantomData })
    }

    /// Draws the starting weights. They are the same on every device.
    pub fn initialise(&mut self, seed: u64) {
        let mut values = Vec::with_capacity(self.weights.numel());
        for parameter in &self.parameters {
            let mut random = stream(seed, &parameter.name, 0);
            let bound =
                |stacked| (6.0 / (parameter.shape[0] / stacked + parameter.shape[1]) as f32).sqrt();
            values.extend((0..parameter.size()).map(|_| match parameter.init {
                Init::Ones => 1.0,
                Init::Normal(deviation) => deviation * random.sample::<f32, _>(StandardNormal),
                Init::Hidden(stacked) => bound(stacked) * random.random_range(-1.0..1.0),
                Init::Head => bound(1) * random.random_range(-1.0..1.0),
            }));
        }
        self.weights = self.backend.floats(&values);
    }

    /// The network without dropout or gradients.
    pub fn frozen(&self) -> N {
        self.network(&self.weights, 0.0)
    }

    /// The network with dropout, and the tensor on which its gradient collects.
    pub fn trainable(&self) -> (N, Tensor) {
        let leaf = self.weights.detach().set_requires_grad(true);
        (self.network(&leaf, self.config.dropout), leaf)
    }

    /// Cuts a tensor laid out like the weights into one view for each parameter.
    pub fn views(&self, flat: &Tensor) -> Vec<Tensor> {
        let sizes: Vec<_> = self.parameters.iter().map(Parameter::size).collect();
        let pieces = flat.split_with_sizes(sizes, 0);
        pieces
            .iter()
            .zip(&self.parameters)
            .map(|(piece, parameter)| piece.view(&*parameter.shape))
            .collect()
    }

    fn network(&self, weights: &Tensor, dropout: f64) -> N {
        let views = Views::Ready(self.views(weights).into_iter());
        N::build(&self.config, self.role, &mut Source { backend: self.backend, dropout, views })
    }
}

impl Parameter {
    pub fn size(&self) -> i64 {
        self.shape.iter().product()
    }

    /// Whether this is a matrix between two hidden layers, as opposed to an embedding, an output
    /// layer or a vector.
    pub fn is_hidden_matrix(&self) -> bool {
        matches!(self.init, Init::Hidden(_))
    }
}

impl Source {
    pub(crate) fn take(&mut self, name: String, shape: &[i64], init: Init) -> Tensor {
        match &mut self.views {
            Views::Ready(views) => {
                views.next().expect("a network asks for the same parameters every time")
            }
            Views::Declaring(parameters) => {
                parameters.push(Parameter { name, shape: shape.to_vec(), init });
                Tensor::empty([0], (Kind::Float, Device::Cpu))
            }
        }
    }

    pub(crate) fn embedding(&mut self, name: &str, rows: usize, width: i64) -> Tensor {
        self.take(name.to_owned(), &[rows as i64, width], Init::Normal(1.0))
    }
}
