//! Containers for the second tier.

use std::net::{Ipv4Addr, TcpListener};

use testcontainers::bollard::models::PortBinding;
use testcontainers::{ContainerRequest, GenericImage, ImageExt};

/// A container of the image that `variable` names, or else of the public one, and the port of loopback on
/// which its own `port` will be published.
pub fn container(
    variable: &str,
    public_image: &str,
    port: u16,
) -> (ContainerRequest<GenericImage>, u16) {
    let image = std::env::var(variable).unwrap_or(public_image.to_owned());
    let (name, tag) = image.rsplit_once(':').unwrap_or_else(|| panic!("{variable} is NAME:TAG"));
    // A port that Docker chose would change when the container is restarted.
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
    let binding =
        PortBinding { host_ip: Some("127.0.0.1".into()), host_port: Some(free.to_string()) };
    let request = GenericImage::new(name, tag).with_host_config_modifier(move |host| {
        host.publish_all_ports = Some(false);
        host.port_bindings = Some([(format!("{port}/tcp"), Some(vec![binding.clone()]))].into());
    });
    (request, free)
}
