//! Named random streams, so that no draw depends on thread count or on the draws before it.

use rand::SeedableRng;

/// The generator behind every draw. Its output is the same on all platforms.
pub type Random = rand_chacha::ChaCha8Rng;

/// The stream for item `index` of the work called `purpose`.
pub fn stream(seed: u64, purpose: &str, index: u64) -> Random {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(&index.to_le_bytes()).update(purpose.as_bytes());
    Random::from_seed(hasher.finalize().into())
}
