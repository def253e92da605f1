//! Checkpoints: one safetensors file with a model's weights and its optimiser's state.
//!
//! Weights go by their parameters' names, and the optimiser's tensors by `GROUP.NAME`. The file's
//! metadata has one entry, so that its bytes do not depend on a map's order.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sad_domain::{Domain, Role};
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::{Backend, Config, Model, Network};

/// A trained model's folder holds its checkpoint under this name.
pub const FILE: &str = "model.safetensors";
const FORMAT: u32 = 1;
const METADATA_KEY: &str = "sad";

#[derive(Serialize, Deserialize)]
pub struct Header {
    format: u32,
    pub domain: String,
    pub role: Role,
    pub model: Config,
    /// Whatever the trainer needs, besides tensors, to carry on.
    pub training: serde_json::Value,
}

/// A checkpoint read into memory.
pub struct Checkpoint {
    pub header: Header,
    path: PathBuf,
    bytes: Vec<u8>,
}

/// Writes the model and `groups`, which are laid out like its weights. A crash leaves either the
/// whole file or the one that was there before.
pub fn save<D: Domain, N: Network<D>>(
    folder: &Path,
    model: &Model<D, N>,
    groups: &[(&str, &Tensor)],
    training: serde_json::Value,
) -> Result<()> {
    let mut tensors = Vec::new();
    for (group, flat) in [("", &model.weights)].iter().chain(groups) {
        for (parameter, view) in
            model.parameters.iter().zip(model.views(&flat.to_device(Device::Cpu)))
        {
            let mut bytes = vec![0; view.numel() * size_of::<f32>()];
            view.f_copy_data_u8(&mut bytes, view.numel())?;
            tensors.push((
                tensor_name(group, &parameter.name),
                dimensions(&parameter.shape),
                bytes,
            ));
        }
    }
    let views = (tensors.iter())
        .map(|(name, shape, bytes)| Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?)))
        .collect::<Result<Vec<_>>>()?;
    let header = Header {
        format: FORMAT,
        domain: D::NAME.into(),
        role: model.role,
        model: model.config.clone(),
        training,
    };
    let metadata = HashMap::from([(METADATA_KEY.to_owned(), serde_json::to_string(&header)?)]);
    let bytes =
        safetensors::serialize(views.iter().map(|(name, view)| (name, view)), &Some(metadata))?;

    let (partial, path) = (folder.join(format!("{FILE}.partial")), folder.join(FILE));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let mut file = std::fs::File::create(&partial)?;
        file.write_all(&bytes)?;
        file.sync_all()?;
        std::fs::rename(&partial, &path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

impl Checkpoint {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let read = || {
            let bytes = std::fs::read(&path)?;
            let header = read_header(&bytes)?;
            anyhow::Ok(Self { header, path: path.clone(), bytes })
        };
        read().with_context(|| format!("cannot read the checkpoint {}", path.display()))
    }

    /// The stored model, which must be one for this domain and role.
    pub fn model<D: Domain, N: Network<D>>(
        &self,
        role: Role,
        backend: Backend,
    ) -> Result<Model<D, N>> {
        let Header { domain, role: found, model, .. } = &self.header;
        ensure!(
            (domain.as_str(), *found) == (D::NAME, role),
            "{} holds a {found:?} for {domain}, where a {role:?} for {} is needed",
            self.path.display(),
            D::NAME
        );
        let mut model = Model::new(model.clone(), role, backend)?;
        model.weights = self.group(&model, "")?;
        let is_finite = bool::try_from(model.weights.isfinite().all())?;
        ensure!(is_finite, "{} has weights that are not finite", self.path.display());
        Ok(model)
    }

    /// The file's contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// One of the groups given to [`save`].
    pub fn group<D: Domain, N: Network<D>>(
        &self,
        model: &Model<D, N>,
        group: &str,
    ) -> Result<Tensor> {
        let tensors = SafeTensors::deserialize(&self.bytes)?;
        let mut pieces = Vec::new();
        for parameter in &model.parameters {
            let (name, shape) = (tensor_name(group, &parameter.name), dimensions(&parameter.shape));
            let view = (tensors.tensor(&name).ok())
                .filter(|view| view.dtype() == Dtype::F32 && view.shape() == shape)
                .with_context(|| {
                    format!(
                        "{} has no f32 tensor `{name}` of shape {shape:?}, so it was made for \
                         another network or encoding; train it again",
                        self.path.display()
                    )
                })?;
            pieces.push(Tensor::f_from_data_size(view.data(), &[parameter.size()], Kind::Float)?);
        }
        Ok(Tensor::cat(&pieces, 0).to_device(model.backend.device))
    }
}

fn read_header(bytes: &[u8]) -> Result<Header> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let (_, metadata) =
        SafeTensors::read_metadata(bytes).context("it is damaged, or not a safetensors file")?;
    let text = metadata
        .metadata()
        .as_ref()
        .and_then(|map| map.get(METADATA_KEY))
        .context("sad did not write it")?;
    let Versioned { format } = serde_json::from_str(text)?;
    ensure!(
        format <= FORMAT,
        "it has format {format}, and this sad reads formats up to {FORMAT}; upgrade sad"
    );
    Ok(serde_json::from_str(text)?)
}

fn tensor_name(group: &str, parameter: &str) -> String {
    if group.is_empty() { parameter.to_owned() } else { format!("{group}.{parameter}") }
}

fn dimensions(shape: &[i64]) -> Vec<usize> {
    shape.iter().map(|&size| size as usize).collect()
}
