//! Whole reads and writes on WASI's streams.

use wasip2::io::streams::{InputStream, OutputStream, StreamError};

const READ_CHUNK: u64 = 64 << 10;

pub(crate) fn read_all(stream: &InputStream) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    loop {
        match stream.blocking_read(READ_CHUNK) {
            Ok(chunk) => bytes.extend(chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(error) => return Err(describe(error)),
        }
    }
}

pub(crate) fn write_all(stream: &OutputStream, mut bytes: &[u8]) -> Result<(), String> {
    let ready = stream.subscribe();
    while !bytes.is_empty() {
        ready.block();
        let room = stream.check_write().map_err(describe)?;
        let (now, later) = bytes.split_at(room.min(bytes.len() as u64) as usize);
        stream.write(now).map_err(describe)?;
        bytes = later;
    }
    stream.blocking_flush().map_err(describe)
}

fn describe(error: StreamError) -> String {
    match error {
        StreamError::Closed => "the stream was closed".into(),
        StreamError::LastOperationFailed(error) => error.to_debug_string(),
    }
}
