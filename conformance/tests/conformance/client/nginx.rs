//! Certificates from openssl, and nginx as a gateway that ends TLS with them.

use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

/// What a certificate needs to serve on loopback.
pub const SERVER: &str = "-addext subjectAltName=IP:127.0.0.1";

/// A folder of `NAME.pem` and `NAME.key`, which begins with the authority `ca`.
pub struct Certificates(TempDir);

impl Certificates {
    pub async fn new() -> Self {
        let certificates = Self(tempfile::tempdir().unwrap());
        certificates.make("ca", "").await;
        certificates
    }

    /// Self-signed, unless the options say otherwise.
    pub async fn make(&self, name: &str, options: &str) {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
        self.openssl(&format!("req -x509 {key} -subj /CN={name} -out {name}.pem {options}")).await;
    }

    /// Signed by `ca`.
    pub async fn issue(&self, name: &str, options: &str) {
        let by_ca = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
        self.make(name, &format!("{by_ca} {options}")).await;
    }

    pub async fn openssl(&self, line: &str) {
        let mut openssl = Command::new("openssl");
        let output = openssl.args(line.split_whitespace()).current_dir(&self.0).output().await;
        assert!(output.as_ref().is_ok_and(|output| output.status.success()), "{line}: {output:?}");
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }
}

/// It speaks HTTP/2 and gzip, and writes the protocol, the encoding and the type of each answer to `access.log`.
pub struct Nginx {
    pub url: String,
    _process: Child,
}

impl Nginx {
    pub async fn start(
        certificates: &Certificates,
        name: &str,
        upstream: &str,
        more: &str,
    ) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
              log_format brief '$server_protocol $sent_http_content_encoding $sent_http_content_type';
              access_log access.log brief;
              client_body_temp_path body; proxy_temp_path proxy;
              fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
              gzip on; gzip_types *; gzip_min_length 0;
              server {{
                listen {address} ssl http2; ssl_certificate {name}.pem; ssl_certificate_key {name}.key;
                {more}
                location / {{ proxy_pass {upstream}; proxy_http_version 1.1; }}
              }}
            }}"
        );
        std::fs::write(certificates.path("nginx.conf"), config).unwrap();
        let mut nginx = Command::new("nginx");
        nginx.arg("-p").arg(certificates.path("")).args(["-c", "nginx.conf", "-e", "stderr"]);
        let mut process = nginx.kill_on_drop(true).spawn().expect("nginx is installed");
        while TcpStream::connect(address).await.is_err() {
            assert_eq!(process.try_wait().unwrap(), None, "nginx did not start");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Self { url: format!("https://{address}"), _process: process }
    }
}
