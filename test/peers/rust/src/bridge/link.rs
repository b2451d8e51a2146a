use super::plain::{FrameReader, Patient, Style};
use super::stepper::Stepper;
use crate::options::{has, value};
use bevy_ecs::prelude::Resource;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread;

/// Where the client's bytes come from: the socket, read without blocking, or a thread or task that reads it.
pub enum Source {
    Socket(TcpStream),
    Frames(FrameReader),
    Channel(Mutex<Receiver<Vec<u8>>>),
}

pub enum Sink {
    Socket(TcpStream),
    Patient(TcpStream),
    Channel(Sender<Vec<u8>>),
}

/// Length-prefixed frames to and from one client.
#[derive(Resource)]
pub struct Link {
    source: Source,
    sink: Sink,
    stepper: Option<Stepper>,
    unread: Vec<u8>,
    sent: usize,
    read: usize,
    has_closed: bool,
    /// Every byte received and sent, for a test to compare with the client's.
    dumps: Option<(File, File)>,
}

impl Link {
    pub fn new(source: Source, sink: Sink) -> Link {
        let create = |path: &str, suffix| File::create(format!("{path}.{suffix}")).expect("a file for --dump");
        let dumps = value("--dump").map(|path| (create(&path, "received"), create(&path, "sent")));
        Link { source, sink, stepper: None, unread: Vec::new(), sent: 0, read: 0, has_closed: false, dumps }
    }

    pub fn over(stream: TcpStream) -> io::Result<Link> {
        if let Some(style) = Style::chosen() {
            return Link::plain(stream, style);
        }
        let stepper = if has("--speaks-channel") { Stepper::connect(&stream) } else { None };
        let writer = stream.try_clone()?;
        let source = if has("--reader-thread") { read_on_a_thread(stream) } else { Source::Socket(stream) };
        let sink = if has("--writer-thread") { write_on_a_thread(writer) } else { Sink::Socket(writer) };
        Ok(Link { stepper, ..Link::new(source, sink) })
    }

    fn plain(stream: TcpStream, style: Style) -> io::Result<Link> {
        for flag in ["--reader-thread", "--writer-thread", "--speaks-channel"] {
            assert!(!has(flag), "--io does not go with {flag}");
        }
        let writer = stream.try_clone()?;
        let sink = if style == Style::Patient { Sink::Patient(writer) } else { Sink::Socket(writer) };
        Ok(Link::new(Source::Frames(FrameReader::new(stream, style)?), sink))
    }

    pub fn is_stepped(&self) -> bool {
        self.stepper.is_some()
    }

    /// Up to `most` frames that have arrived. It is an error once the client has gone.
    pub fn receive(&mut self, most: usize) -> io::Result<Vec<Vec<u8>>> {
        let due = self.stepper.as_mut().and_then(|stepper| stepper.hold(self.sent));
        self.stepper.take_if(|_| due.is_none());
        while self.read_arrived().inspect_err(|_| self.has_closed = true)? || self.read < due.unwrap_or(0) {}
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

    /// False if nothing had arrived.
    fn read_arrived(&mut self) -> io::Result<bool> {
        let bytes = match &mut self.source {
            Source::Channel(receiver) => match receiver.get_mut().unwrap().try_recv() {
                Err(TryRecvError::Empty) => return Ok(false),
                result => result.map_err(io::Error::other)?,
            },
            Source::Frames(reader) => match reader.read_frame() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
                result => result?,
            },
            Source::Socket(stream) => {
                stream.set_nonblocking(true)?;
                let result = read_chunk(stream);
                stream.set_nonblocking(false)?;
                match result {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
                    result => result?,
                }
            }
        };
        if let Some((received, _)) = &mut self.dumps {
            received.write_all(&bytes)?;
        }
        self.read += bytes.len();
        self.unread.extend(bytes);
        Ok(true)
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
            match &mut self.sink {
                Sink::Socket(stream) => stream.write_all(part)?,
                Sink::Patient(stream) => Patient(stream).write_all(part)?,
                Sink::Channel(sender) => sender.send(part.to_vec()).map_err(io::Error::other)?,
            }
            self.sent += part.len();
        }
        Ok(())
    }
}

fn read_chunk(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut chunk = [0; 4096];
    match stream.read(&mut chunk)? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        size => Ok(chunk[..size].to_vec()),
    }
}

fn read_on_a_thread(mut stream: TcpStream) -> Source {
    let (sender, receiver) = channel();
    thread::spawn(move || while read_chunk(&mut stream).is_ok_and(|bytes| sender.send(bytes).is_ok()) {});
    Source::Channel(Mutex::new(receiver))
}

fn write_on_a_thread(mut stream: TcpStream) -> Sink {
    let (sender, receiver) = channel::<Vec<u8>>();
    thread::spawn(move || receiver.iter().try_for_each(|bytes| stream.write_all(&bytes)));
    Sink::Channel(sender)
}
