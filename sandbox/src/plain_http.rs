//! One request over plain HTTP. Each function gives the status code and the body.

use anyhow::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub async fn get(address: &str, path: &str) -> Result<(u16, String)> {
    exchange(address, &format!("GET {path} HTTP/1.0\r\n\r\n")).await
}

pub async fn post(
    address: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Result<(u16, String)> {
    let line = |(name, value): &(&str, &str)| format!("{name}: {value}\r\n");
    let mut head = String::from_iter(headers.iter().map(line));
    if !head.contains("Content-Length") {
        head += &line(&("Content-Length", &body.len().to_string()));
    }
    exchange(
        address,
        &format!("POST {path} HTTP/1.0\r\n{head}\r\n{body}"),
    )
    .await
}

async fn exchange(address: &str, request: &str) -> Result<(u16, String)> {
    let mut stream = TcpStream::connect(address).await?;
    stream.write_all(request.as_bytes()).await?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await?;
    let (head, body) = answer.split_once("\r\n\r\n").context("no answer")?;
    Ok((
        head.split(' ').nth(1).context("no status")?.parse()?,
        body.into(),
    ))
}
