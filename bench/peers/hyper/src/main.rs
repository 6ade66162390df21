//! The demo's benchmark routes on hyper, with the runtime that tokio offers for one thread: hyper-peer ADDRESS

use std::collections::HashSet;
use std::convert::Infallible;

use hyper::header::{HeaderValue, CONTENT_TYPE};
use hyper::server::conn::AddrIncoming;
use hyper::service::{make_service_fn, service_fn};
use hyper::{Body, Request, Response, Server, StatusCode};
use tokio::net::TcpSocket;

const GREETING: &str = "Hello, World!";

fn typed(content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

// hyper has no router, so the 200 routes are a set of what comes before their parameter.
fn answer(request: &Request<Body>, resources: &HashSet<String>) -> Response<Body> {
    let path = request.uri().path();
    if path == "/json" {
        return typed("application/json", serde_json::json!({ "message": GREETING }).to_string().into());
    }
    if path == "/plaintext" || path.rsplit_once('/').map_or(false, |(start, _)| resources.contains(start)) {
        return typed("text/plain; charset=utf-8", GREETING.into());
    }
    let mut response = Response::default();
    *response.status_mut() = StatusCode::NOT_FOUND;
    response
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::args().nth(1).ok_or("usage: hyper-peer ADDRESS")?.parse()?;
    let resources: &'static HashSet<String> =
        Box::leak(Box::new((0..200).map(|number| format!("/api/v1/resource{number}")).collect()));
    let service = make_service_fn(move |_| async move {
        Ok::<_, Infallible>(service_fn(move |request| async move { Ok::<_, Infallible>(answer(&request, resources)) }))
    });
    tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?.block_on(async {
        // The other servers take the system's backlog; Server::bind would ask for 128.
        let socket = TcpSocket::new_v4()?;
        socket.bind(address)?;
        let mut incoming = AddrIncoming::from_listener(socket.listen(4096)?)?;
        incoming.set_nodelay(true);
        // Its documentation offers pipeline_flush for clients that pipeline.
        Ok(Server::builder(incoming).http1_pipeline_flush(true).serve(service).await?)
    })
}
