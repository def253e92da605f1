//! Connects to S3-compatible storage, as the `AWS_*` variables say.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};

use crate::Use;

pub struct Address {
    bucket: String,
    prefix: Path,
}

impl Address {
    /// From `BUCKET/PREFIX`.
    pub fn new(text: &str) -> Result<Self, String> {
        if text.contains(['@', '?']) {
            return Err(
                "must hold no credentials or options; set the AWS_* variables instead".into()
            );
        }
        let (bucket, prefix) = text.split_once('/').unwrap_or((text, ""));
        let is_name = !bucket.is_empty()
            && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let prefix = Path::parse(prefix).ok().filter(|_| is_name);
        let prefix = prefix.ok_or(
            "must be written s3://BUCKET/PREFIX; a server's address goes in AWS_ENDPOINT_URL",
        )?;
        Ok(Self { bucket: bucket.into(), prefix })
    }

    pub fn connect(&self, purpose: Use) -> object_store::Result<Arc<dyn ObjectStore>> {
        #[allow(deprecated, reason = "it only lacks post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(&self.bucket);
        // Left alone, the client would look for a cloud's metadata service, and hang where there is none.
        let has = |key: Key| builder.get_config_value(&key).is_some_and(|value| !value.is_empty());
        let has_credentials = [
            Key::AccessKeyId,
            Key::SecretAccessKey,
            Key::ContainerCredentialsRelativeUri,
            Key::MetadataEndpoint,
        ]
        .into_iter()
        .any(has)
            || (has(Key::WebIdentityTokenFile) && has(Key::RoleArn))
            || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile));
        if !has_credentials {
            builder = builder.with_skip_signature(true);
        }
        if endpoint().is_some_and(|endpoint| endpoint.starts_with("http://")) {
            builder = builder.with_allow_http(true);
        }
        // A large download takes as long as it takes. An upload hears nothing until it is all sent.
        let silence = match purpose {
            Use::Reading => "1m",
            Use::Writing => "30m",
        };
        let store = builder
            .with_config(Key::Client(ClientConfigKey::Timeout), "7days")
            .with_config(Key::Client(ClientConfigKey::ReadTimeout), silence)
            .with_retry(RetryConfig {
                max_retries: 6,
                retry_timeout: Duration::from_secs(180),
                ..RetryConfig::default()
            })
            .build()?;
        Ok(Arc::new(PrefixStore::new(store, self.prefix.clone())))
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(format!("s3://{}/{}", self.bucket, self.prefix).trim_end_matches('/'))
    }
}

pub fn endpoint() -> Option<String> {
    let builder = AmazonS3Builder::from_env();
    [Key::S3Endpoint, Key::Endpoint].iter().find_map(|key| builder.get_config_value(key))
}

/// A server's error may quote the request, with its key and token.
pub fn without_credentials(text: &str) -> String {
    let builder = AmazonS3Builder::from_env();
    let secrets = [Key::Token, Key::SecretAccessKey, Key::AccessKeyId];
    let in_endpoint =
        endpoint().and_then(|url| Some(url.split_once("://")?.1.rsplit_once('@')?.0.to_owned()));
    let secrets = secrets.iter().filter_map(|key| builder.get_config_value(key)).chain(in_endpoint);
    // After its message, S3 gives the request again, in hexadecimal too.
    let text = text.split_inclusive("</Message>").next().unwrap_or(text);
    secrets
        .filter(|secret| !secret.is_empty())
        .fold(text.to_owned(), |text, secret| text.replace(&secret, "***"))
}
