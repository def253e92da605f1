//! The encoding under every digest. Changing it changes every fingerprint.

/// Labelled, length-prefixed fields, so that no two sequences of them share their bytes.
#[derive(Default)]
pub struct Record(Vec<u8>);

impl Record {
    pub fn add(&mut self, label: &'static str, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        self.0.extend_from_slice(label.as_bytes());
        self.0.push(0);
        self.0.extend_from_slice(&(value.len() as u64).to_le_bytes());
        self.0.extend_from_slice(value);
    }

    pub fn add_all(&mut self, label: &'static str, values: impl IntoIterator<Item: AsRef<[u8]>>) {
        for value in values {
            self.add(label, value);
        }
    }

    pub fn digest(&self) -> String {
        blake3::hash(&self.0).to_hex().to_string()
    }
}
