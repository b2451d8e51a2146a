use super::stepper::Stepper;
use crate::options::{has, value};
use bevy_ecs::prelude::Resource;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

/// Length-prefixed frames over one socket, read without blocking and written through a duplicate of it.
#[derive(Resource)]
pub struct Link {
    reader: TcpStream,
    writer: TcpStream,
    stepper: Option<Stepper>,
    unread: Vec<u8>,
    sent: usize,
    read: usize,
    has_closed: bool,
    /// Every byte received and sent, for a test to compare with the client's.
    dumps: Option<(File, File)>,
}

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Link> {
        let dumps = match value("--dump") {
            Some(path) => Some((File::create(format!("{path}.received"))?, File::create(format!("{path}.sent"))?)),
            None => None,
        };
        let stepper = if has("--speaks-channel") { Stepper::connect(&stream) } else { None };
        let writer = stream.try_clone()?;
        Ok(Link { reader: stream, writer, stepper, unread: Vec::new(), sent: 0, read: 0, has_closed: false, dumps })
    }

    pub fn is_stepped(&self) -> bool {
        self.stepper.is_some()
    }

    /// Up to `most` frames that have arrived. It is an error once the client has gone.
    pub fn receive(&mut self, most: usize) -> io::Result<Vec<Vec<u8>>> {
        self.stepper.take_if(|stepper| stepper.hold(&self.reader, self.sent, self.read).is_none());
        self.read_arrived().inspect_err(|_| self.has_closed = true)?;
        let mut frames = Vec::new();
        while frames.len() < most && self.unread.len() >= 4 {
            let end = 4 + u32::from_be_bytes(self.unread[..4].try_into().unwrap()) as usize;
            if self.unread.len() < end {
                break;
            }
            frames.push(self.unread.drain(..end).skip(4).collect());
        }
        Ok(frames)
    }

    fn read_arrived(&mut self) -> io::Result<()> {
        let mut chunk = [0; 4096];
        self.reader.set_nonblocking(true)?;
        loop {
            match self.reader.read(&mut chunk) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(size) => {
                    self.read += size;
                    self.unread.extend_from_slice(&chunk[..size]);
                    if let Some((received, _)) = &mut self.dumps {
                        received.write_all(&chunk[..size])?;
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return self.reader.set_nonblocking(false),
                Err(error) => return Err(error),
            }
        }
    }

    /// In two writes, which is what makes Nagle's algorithm delay the body.
    pub fn send(&mut self, payload: &[u8]) -> io::Result<()> {
        if self.has_closed {
            return Err(ErrorKind::NotConnected.into());
        }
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
