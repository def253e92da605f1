//! One object's bytes on their way down or up, in bounded memory.

use std::io::{self, Read, Write};
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use object_store::{GetResult, GetResultPayload, ObjectStoreExt, WriteMultipart};

use crate::{Bucket, RUNTIME, Use};

const SMALLEST_PART: u64 = 8 << 20;
/// S3's limit.
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 2;

pub struct Download<'a> {
    pub size: u64,
    /// Why a read failed, for a caller that cannot tell its reads from its writes.
    pub failure: Option<String>,
    bucket: &'a Bucket,
    source: Source,
}

enum Source {
    File(std::fs::File),
    /// With what is left of its last chunk.
    Stream(BoxStream<'static, object_store::Result<Bytes>>, Bytes),
}

impl<'a> Download<'a> {
    pub(crate) fn new(bucket: &'a Bucket, found: GetResult) -> Self {
        let source = match found.payload {
            GetResultPayload::File(file, _) => Source::File(file),
            GetResultPayload::Stream(stream) => Source::Stream(stream, Bytes::new()),
        };
        Self { size: found.meta.size, failure: None, bucket, source }
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.source {
            Source::File(_) if (self.bucket.should_stop)() => Err(io::Error::other("interrupted")),
            Source::File(file) => file.read(buffer),
            Source::Stream(stream, chunk) => {
                while chunk.is_empty() {
                    let next = self.bucket.wait(stream.try_next());
                    let next = next.inspect_err(|error| self.failure = Some(error.to_string()))?;
                    let Some(next) = next else { return Ok(0) };
                    *chunk = next;
                }
                chunk.reader().read(buffer)
            }
        }
    }
}

/// Nothing is published unless [`Upload::finish`] is called.
pub struct Upload<'a> {
    bucket: &'a Bucket,
    name: String,
    part: usize,
    /// An object that fits in one part takes one request.
    start: Vec<u8>,
    parts: Option<WriteMultipart>,
}

impl<'a> Upload<'a> {
    pub(crate) fn new(bucket: &'a Bucket, name: &str, size: u64) -> Self {
        let part = size.div_ceil(MOST_PARTS).max(SMALLEST_PART) as usize;
        let start = Vec::with_capacity(if size > part as u64 { 0 } else { size as usize });
        Self { bucket, name: name.to_owned(), part, start, parts: None }
    }

    pub fn finish(mut self) -> io::Result<()> {
        let Some(parts) = &mut self.parts else {
            return self.bucket.put(&self.name, std::mem::take(&mut self.start));
        };
        self.bucket.wait(parts.wait_for_capacity(0))?;
        self.bucket.wait(self.parts.take().expect("it is there").finish()).map(drop)
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bucket = self.bucket;
        match &mut self.parts {
            None if self.start.len() + bytes.len() <= self.start.capacity() => {
                self.start.write(bytes)
            }
            None => {
                let upload = bucket
                    .wait(bucket.store(Use::Writing)?.put_multipart(&self.name.as_str().into()))?;
                self.parts = Some(WriteMultipart::new_with_chunk_size(upload, self.part));
                let start = std::mem::take(&mut self.start);
                self.write_all(&start).and_then(|()| self.write(bytes))
            }
            Some(parts) => bucket.wait(async {
                parts.wait_for_capacity(PARTS_AT_ONCE).await?;
                parts.write(bytes);
                Ok(bytes.len())
            }),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload<'_> {
    /// Parts that are left behind take space, and S3 charges for it.
    fn drop(&mut self) {
        if let Some(parts) = self.parts.take() {
            let _ = RUNTIME.block_on(async {
                tokio::time::timeout(Duration::from_secs(5), parts.abort()).await
            });
        }
    }
}
