use super::stepper::Stepper;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

/// Length-prefixed frames over one socket, read without blocking and written through a duplicate of it.
pub struct Link {
    reader: TcpStream,
    writer: TcpStream,
    unread: Vec<u8>,
    sent: usize,
    read: usize,
    /// Every byte received and sent, for a test to compare with the client's.
    dumps: Option<(File, File)>,
}

impl Link {
    pub fn new(stream: TcpStream, dump: Option<&str>) -> io::Result<Link> {
        let dumps = match dump {
            Some(path) => Some((File::create(format!("{path}.received"))?, File::create(format!("{path}.sent"))?)),
            None => None,
        };
        Ok(Link { writer: stream.try_clone()?, reader: stream, unread: Vec::new(), sent: 0, read: 0, dumps })
    }

    pub fn hold(&self, stepper: &mut Stepper) -> Option<()> {
        stepper.hold(&self.reader, self.sent, self.read)
    }

    /// Up to `most` frames that have arrived, or `None` once the client has gone.
    pub fn receive(&mut self, most: usize) -> io::Result<Option<Vec<Vec<u8>>>> {
        let mut chunk = [0; 4096];
        self.reader.set_nonblocking(true)?;
        loop {
            match self.reader.read(&mut chunk) {
                Ok(0) => return Ok(None),
                Ok(size) => {
                    self.read += size;
                    self.unread.extend_from_slice(&chunk[..size]);
                    if let Some((received, _)) = &mut self.dumps {
                        received.write_all(&chunk[..size])?;
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        self.reader.set_nonblocking(false)?;
        let mut frames = Vec::new();
        while frames.len() < most && self.unread.len() >= 4 {
            let end = 4 + u32::from_be_bytes(self.unread[..4].try_into().unwrap()) as usize;
            if self.unread.len() < end {
                break;
            }
            frames.push(self.unread.drain(..end).skip(4).collect());
        }
        Ok(Some(frames))
    }

    /// In two writes, which is what makes Nagle's algorithm delay the body.
    pub fn send(&mut self, payload: &[u8]) -> io::Result<()> {
        for part in [&(payload.len() as u32).to_be_bytes()[..], payload] {
            if let Some((_, sent)) = &mut self.dumps {
                sent.write_all(part)?;
            }
            self.writer.write_all(part)?;
            self.sent += part.len();
        }
        Ok(())
    }
}
