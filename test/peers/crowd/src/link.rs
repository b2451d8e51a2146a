//! Frames to and from the client. A flag chooses how a write deals with a full socket.

use crate::{has, ms};
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

pub struct Link {
    stream: TcpStream,
    unread: Vec<u8>,
    unsent: Vec<u8>,
    from_reader: Option<Receiver<Vec<u8>>>,
    to_writer: Option<UnboundedSender<Vec<u8>>>,
}

/// Nothing once the client has gone.
fn read_arrived(mut stream: &TcpStream) -> Option<Vec<u8>> {
    let mut chunk = [0; 4096];
    match stream.read(&mut chunk) {
        Ok(size) => (size > 0).then(|| chunk[..size].to_vec()),
        Err(error) => (error.kind() == ErrorKind::WouldBlock).then(Vec::new),
    }
}

fn read_on_a_thread(stream: TcpStream) -> Receiver<Vec<u8>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        while read_arrived(&stream).is_some_and(|bytes| bytes.is_empty() || sender.send(bytes).is_ok()) {
            std::thread::sleep(ms(has("--polling-reader").into()));
        }
    });
    receiver
}

fn write_on_tokio(stream: TcpStream) -> UnboundedSender<Vec<u8>> {
    let (sender, mut receiver) = unbounded_channel::<Vec<u8>>();
    let writing = async move {
        let mut stream = tokio::net::TcpStream::from_std(stream).unwrap();
        while let Some(frame) = receiver.recv().await {
            let _ = stream.write_all(&frame).await;
        }
    };
    std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(writing));
    sender
}

/// A test that has stopped reading waits for this file.
fn note_full() {
    std::fs::write("full", "").unwrap();
}

fn frame_of(numbers: &[u64]) -> Vec<u8> {
    let size = if has("--huge") && numbers[0] == 5 { 12 << 20 } else if has("--wide") { 256 << 10 } else { 0 };
    let mut body = vec![0x90 | (numbers.len() as u8 + 1)];
    for number in numbers {
        body.push(0xcf);
        body.extend(number.to_be_bytes());
    }
    body.push(0xc6);
    body.extend((size as u32).to_be_bytes());
    [&((body.len() + size) as u32).to_be_bytes()[..], &body, &vec![0xc1; size]].concat()
}

impl Link {
    pub fn over(stream: TcpStream) -> Link {
        stream.set_nodelay(true).unwrap();
        stream.set_nonblocking(!has("--paced-by-reader")).unwrap();
        let from_reader = (has("--polling-reader") || has("--paced-by-reader")).then(|| read_on_a_thread(stream.try_clone().unwrap()));
        let to_writer = has("--tokio-writer").then(|| write_on_tokio(stream.try_clone().unwrap()));
        Link { stream, unread: Vec::new(), unsent: Vec::new(), from_reader, to_writer }
    }

    /// How many whole frames have arrived.
    pub fn receive(&mut self) -> Option<u64> {
        if has("--blocks-for-body") {
            return self.receive_whole();
        }
        loop {
            let bytes = match self.from_reader.as_ref().map(Receiver::try_recv) {
                Some(Err(TryRecvError::Empty)) => break,
                Some(result) => result.ok()?,
                None => read_arrived(&self.stream)?,
            };
            if bytes.is_empty() {
                break;
            }
            self.unread.extend(bytes);
        }
        let mut frames = 0;
        while let Some(end) = self.unread.first_chunk().map(|prefix| 4 + u32::from_be_bytes(*prefix) as usize).filter(|end| *end <= self.unread.len()) {
            self.unread.drain(..end);
            frames += 1;
        }
        Some(frames)
    }

    /// Blocks until the reader has passed something on.
    pub fn await_input(&mut self) {
        let reader = self.from_reader.as_ref().unwrap();
        let bytes = if has("--gives-up-waiting") { reader.recv_timeout(ms(60_000)).ok() } else { reader.recv().ok() };
        self.unread.extend(bytes.unwrap_or_default());
    }

    fn receive_whole(&mut self) -> Option<u64> {
        let (mut prefix, mut frames) = ([0; 4], 0);
        while self.stream.peek(&mut prefix).ok().map_or(Some(false), |size| (size > 0).then_some(size == 4))? {
            self.stream.set_nonblocking(false).unwrap();
            self.stream.set_read_timeout(Some(ms(500))).unwrap();
            self.stream.read_exact(&mut vec![0; 4 + u32::from_be_bytes(prefix) as usize]).unwrap();
            self.stream.set_nonblocking(true).unwrap();
            frames += 1;
        }
        Some(frames)
    }

    pub fn send(&mut self, numbers: &[u64]) {
        let frame = frame_of(numbers);
        if let Some(writer) = &self.to_writer {
            writer.send(frame).unwrap();
        } else if has("--panics-when-full") {
            self.stream.write_all(&frame).expect("room for a snapshot"); // planted: panics-when-full
        } else if has("--gives-up-when-full") {
            let result = self.stream.write_all(&frame); // planted: gives-up-when-full
            result.unwrap_or_else(|_| note_full());
        } else {
            self.unsent.extend(frame);
            self.flush();
        }
    }

    fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match self.stream.write(&self.unsent) {
                Ok(size) => drop(self.unsent.drain(..size)),
                Err(error) if error.kind() == ErrorKind::WouldBlock && has("--waits-when-full") => std::thread::sleep(ms(1)),
                Err(_) => return note_full(),
            }
        }
    }
}
