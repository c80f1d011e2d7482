//! toolkeep's side of starting a confined program.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::TcpListener;
use toolkeep_net::Proxy;

use super::layout::Layout;
use super::method;
use super::plan::Plan;
use crate::confine::Confinement;
use crate::environment::Variables;

/// The command that runs `words` in `dir` under `confinement`. If any restriction cannot be set, it runs nothing.
pub(crate) fn command(
    confinement: &Confinement,
    words: &[String],
    dir: &Path,
    variables: Variables,
    temporary: &Path,
) -> Result<Command> {
    let only_reads = confinement.write.is_empty() && confinement.proxy.is_none();
    let temporary = temporary.canonicalize()?;
    // The layout comes first, since choosing may have to wait for the trial of namespaces.
    let layout = Layout::of(confinement, &temporary)?;
    let plan = Plan {
        method: method::choose(only_reads)?,
        words: words.to_vec(),
        dir: dir.into(),
        variables: variables.into_iter().collect(),
        layout,
        temporary,
        only_reads,
        limits: confinement.limits.clone(),
        proxy_socket: None,
    };
    let Some(proxy) = confinement.proxy.clone() else { return plan.into_command(None) };

    let (own_end, wardens_end) = UnixStream::pair()?;
    own_end.set_nonblocking(true)?;
    let socket = tokio::net::UnixStream::from_std(own_end)?;
    tokio::spawn(async move {
        if let Err(error) = serve_until_closed(proxy, socket).await {
            tracing::debug!("a confined program has no proxy: {error:#}");
        }
    });
    plan.into_command(Some(wardens_end.into()))
}

/// The warden makes the listener, since that must lie in the program's own network. It holds `socket` until it ends.
async fn serve_until_closed(proxy: Arc<Proxy>, mut socket: tokio::net::UnixStream) -> Result<()> {
    let received = socket.async_io(Interest::READABLE, || receive_listener(&socket)).await?;
    let listener = received.context("it ended before it began")?;
    listener.set_nonblocking(true)?;
    tokio::select! {
        () = proxy.serve(TcpListener::from_std(listener)?) => {}
        _ = socket.read_u8() => {}
    }
    Ok(())
}

fn receive_listener(socket: &tokio::net::UnixStream) -> io::Result<Option<std::net::TcpListener>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => Ok(descriptors.next().map(Into::into)),
        _ => Ok(None),
    }
}
