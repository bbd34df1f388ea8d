//! A sink in an S3-compatible bucket, which clients reach directly through presigned URLs.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use object_store::RetryConfig;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::signer::{SignedUrlOptions, Signer};
use reqwest::Method;

use super::{Sink, UrlSigner};
use crate::domain::refusal::Result;

pub(super) fn open(bucket: &str) -> anyhow::Result<Sink> {
    // A client is waiting, so a bucket that is down must become a 503 soon.
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(10),
        ..RetryConfig::default()
    };
    let bucket = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).build();
    let bucket = Arc::new(bucket.context("cannot set up the S3 sink")?);
    Ok(Sink { objects: bucket.clone(), signer: bucket })
}

#[async_trait]
impl UrlSigner for AmazonS3 {
    async fn url(&self, method: Method, key: &Path, lifetime: Duration) -> Result<String> {
        // Signatures have a resolution of one second, and each read must give a new URL.
        let nonce = SignedUrlOptions::new()
            .with_query([("x-nonce", format!("{:x}", rand::random::<u64>()))]);
        Ok(self.signed_url_opts(method, key, lifetime, &nonce).await?.into())
    }
}
