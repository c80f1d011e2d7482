//! The proxy between a client and a server that are both on loopback.

use std::net::SocketAddr;

use tokio::io::AsyncReadExt;

use super::*;

struct Scene {
    proxy: Arc<Proxy>,
    address: SocketAddr,
    server: TcpListener,
    target: SocketAddr,
}

impl Scene {
    /// `{}` in a pattern stands for the server's port.
    async fn granting(patterns: &[&str]) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = server.local_addr().unwrap();
        let hosts = patterns.iter().map(|text| text.replace("{}", &target.port().to_string()).parse().unwrap());
        let grants = ProxyGrants { hosts: hosts.collect(), private: Vec::new() };
        let proxy = Proxy::new(Net::new(Vec::new()).into(), grants);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(proxy.clone().serve(listener));
        Self { proxy, address, server, target }
    }

    async fn send(&self, request: &str) -> TcpStream {
        let mut client = TcpStream::connect(self.address).await.unwrap();
        client.write_all(request.as_bytes()).await.unwrap();
        client
    }
}

async fn read_until(stream: &mut TcpStream, end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end) {
        text.push(stream.read_u8().await.unwrap().into());
    }
    text
}

#[tokio::test]
async fn a_plain_request_reaches_only_the_host_that_its_address_names() {
    let scene = Scene::granting(&["http://127.0.0.1:{}"]).await;
    let target = scene.target;
    let headers = "Host: other.test\r\nProxy-Authorization: x\r\nContent-Length: 4";
    let _client = scene.send(&format!("POST http://{target}/a?b HTTP/1.0\r\n{headers}\r\n\r\nbody")).await;
    let arrived = read_until(&mut scene.server.accept().await.unwrap().0, "body").await;
    assert_eq!(
        arrived,
        format!("POST /a?b HTTP/1.0\r\nHost: {target}\r\nConnection: close\r\nContent-Length: 4\r\n\r\nbody")
    );
}

#[tokio::test]
async fn a_tunnel_counts_while_it_is_open() {
    let scene = Scene::granting(&["127.0.0.1:{}"]).await;
    let mut client = scene.send(&format!("CONNECT {} HTTP/1.1\r\n\r\nearly", scene.target)).await;
    assert!(read_until(&mut client, "\r\n\r\n").await.starts_with("HTTP/1.1 200"));
    let mut server = scene.server.accept().await.unwrap().0;
    assert_eq!(read_until(&mut server, "early").await, "early");
    for _ in 0..2 {
        assert_eq!(scene.proxy.take_traffic().reached, [scene.target.to_string().parse().unwrap()]);
    }
}

#[tokio::test]
async fn a_refusal_says_why() {
    for (granted, request, answer) in [
        ("localhost:{}", "CONNECT 127.0.0.1:{} HTTP/1.1", "403 toolkeep's proxy: 127.0.0.1:{} is not granted"),
        (
            "127.0.0.1:{}",
            "GET http://127.0.0.1:{}/ HTTP/1.1",
            "403 toolkeep's proxy: http://127.0.0.1:{} is not granted",
        ),
        ("*:{}", "CONNECT 127.0.0.1:{} HTTP/1.1", "403 toolkeep's proxy: 127.0.0.1:{} is a private address"),
        ("127.0.0.1:{}", "GET / HTTP/1.1", "400 toolkeep's proxy: a request needs a whole http:// address"),
        ("127.0.0.1:{}", "\u{5}\u{1}", "400 toolkeep's proxy: this is not HTTP"),
    ] {
        let scene = Scene::granting(&[granted]).await;
        let with_port = |text: &str| text.replace("{}", &scene.target.port().to_string());
        let mut client = scene.send(&format!("{}\r\n\r\n", with_port(request))).await;
        let status = read_until(&mut client, "\r\n").await;
        assert!(status.contains(&with_port(answer)), "{status}");
        assert!(scene.proxy.take_traffic().reached.is_empty());
    }
}
