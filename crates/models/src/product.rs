//! The matrix product of a linear layer, by the fastest route that libtorch has.
//!
//! On a CPU, libtorch gives f32 products to MKL, which uses only half the vector width of AMD's
//! cores, and convolutions to oneDNN, which uses all of it. A 1x1 convolution is the same product.

use tch::{Device, Kind, Tensor};

/// libtorch gives a 1x1 convolution to oneDNN only if it has at least this many images.
pub(crate) const IMAGES: i64 = 16;
/// Below this many multiplications, a convolution's set-up costs more than it saves.
const LEAST_WORK: i64 = 5_000_000;

/// `x` is `[.., inputs]` and `weight` is `[outputs, inputs]`.
pub(crate) fn product(x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Tensor {
    if let ([rows, inputs], [outputs, _]) = (&x.size()[..], &weight.size()[..])
        && rows * inputs * outputs >= LEAST_WORK
        && (x.device(), x.kind()) == (Device::Cpu, Kind::Float)
        && let Some(images) = (IMAGES..4 * IMAGES).find(|images| rows % images == 0)
    {
        // Channels-last views, so that nothing is copied.
        let pixels = x.view([images, 1, -1, *inputs]).permute([0, 3, 1, 2]);
        let kernel = weight.view([*outputs, 1, 1, *inputs]).permute([0, 3, 1, 2]);
        let result = pixels.conv2d(&kernel, bias, 1, 0, 1, 1);
        return result.permute([0, 2, 3, 1]).reshape([*rows, *outputs]);
    }
    x.linear(weight, bias)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_routes_give_the_same_product_and_gradients() {
        tch::manual_seed(1);
        let random =
            |shape: &[i64]| Tensor::randn(shape, tch::kind::FLOAT_CPU).set_requires_grad(true);
        let inputs = [random(&[17 * 40, 96]), random(&[128, 96]), random(&[128])];
        let [x, weight, bias] = &inputs;
        let scale = random(&[17 * 40, 128]).detach();
        let [ours, plain] =
            [product(x, weight, Some(bias)), x.linear(weight, Some(bias))].map(|y| {
                let mut values =
                    Tensor::run_backward(&[(&y * &scale).sum(None)], &inputs, false, false);
                values.push(y);
                values
            });
        assert!(ours.iter().zip(&plain).all(|(a, b)| a.allclose(b, 1e-4, 1e-4, false)));
    }
}
