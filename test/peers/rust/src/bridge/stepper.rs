use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

pub struct Stepper(BufReader<TcpStream>);

impl Stepper {
    pub fn connect(game: &TcpStream) -> Option<Stepper> {
        let channel = TcpStream::connect(std::env::var("SR_TAPE_STEP").ok()?).ok()?;
        channel.set_nodelay(true).and(game.set_nodelay(true)).ok()?;
        let mut stepper = Stepper(BufReader::new(channel));
        (stepper.ask(format!("hello {}\n", game.local_addr().ok()?.port()))? == "ok").then_some(stepper)
    }

    /// Call before each update, with the bytes sent to the client so far. While it gives `Some(due)`, take
    /// input from the socket or the reader thread until `due` bytes in all have come, and skip the sleep.
    pub fn hold(&mut self, sent: usize) -> Option<usize> {
        self.ask(format!("hold {sent}\n"))?.strip_prefix("go ")?.parse().ok()
    }

    fn ask(&mut self, line: String) -> Option<String> {
        let mut answer = String::new();
        self.0.get_mut().write_all(line.as_bytes()).and(self.0.read_line(&mut answer)).ok()?;
        Some(answer.trim().to_string())
    }
}
