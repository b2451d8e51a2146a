//! With `--io`: the ways that people first frame messages on a non-blocking socket.

use crate::options::value;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;
use tracing::error;

const LONGEST_FRAME: usize = 1 << 20;

/// What to do when a frame has only partly arrived.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Panic.
    Naive,
    /// Drop it.
    Lossy,
    /// Wait for the rest.
    Patient,
}

impl Style {
    pub fn chosen() -> Option<Style> {
        value("--io").map(|name| match name.as_str() {
            "naive" => Style::Naive,
            "lossy" => Style::Lossy,
            "patient" => Style::Patient,
            _ => panic!("there is no I/O style {name}"),
        })
    }
}

pub struct FrameReader {
    stream: TcpStream,
    style: Style,
    /// The bytes of a dropped frame that are still to come.
    to_skip: u64,
}

impl FrameReader {
    pub fn new(stream: TcpStream, style: Style) -> io::Result<FrameReader> {
        stream.set_nonblocking(true)?;
        Ok(FrameReader { stream, style, to_skip: 0 })
    }

    /// One frame with its prefix. `WouldBlock` means no input, and `InvalidData` that the framing is lost.
    pub fn read_frame(&mut self) -> io::Result<Vec<u8>> {
        self.skip_dropped()?;
        let prefix = self.read_prefix()?;
        let length = u32::from_be_bytes(prefix) as usize;
        if length > LONGEST_FRAME {
            return Err(io::Error::new(ErrorKind::InvalidData, format!("a frame of {length} bytes is too long")));
        }
        let mut body = vec![0; length];
        match self.style {
            Style::Naive => self.stream.read_exact(&mut body).expect("the body of a frame"),
            Style::Lossy => self.read_or_drop(&mut body)?,
            Style::Patient => Patient(&self.stream).read_exact(&mut body)?,
        }
        Ok([&prefix[..], &body].concat())
    }

    fn read_prefix(&mut self) -> io::Result<[u8; 4]> {
        let mut prefix = [0; 4];
        if self.style == Style::Patient {
            let arrived = self.stream.read(&mut prefix)?;
            Patient(&self.stream).read_exact(&mut prefix[arrived..])?;
        } else {
            // If only a part has arrived, that part is lost.
            self.stream.read_exact(&mut prefix)?;
        }
        Ok(prefix)
    }

    fn read_or_drop(&mut self, body: &mut [u8]) -> io::Result<()> {
        // `read_exact` does not say how much it took before it failed, but `Take` does.
        let mut rest = (&self.stream).take(body.len() as u64);
        match rest.read_exact(body) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                error!("lost an input of {} bytes: {error}", body.len());
                self.to_skip = rest.limit();
                return Err(error);
            }
            result => result.expect("the body of a frame"),
        }
        Ok(())
    }

    fn skip_dropped(&mut self) -> io::Result<()> {
        let mut rest = (&self.stream).take(self.to_skip);
        let result = rest.read_exact(&mut vec![0; self.to_skip as usize]);
        self.to_skip = rest.limit();
        result
    }
}

/// Sleeps and tries again wherever the socket would block.
pub struct Patient<'a>(pub &'a TcpStream);

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        retry(|| self.0.read(buffer))
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        retry(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn retry(mut attempt: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(Duration::from_millis(1)),
            result => return result,
        }
    }
}
