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

    /// Call before each read. While it gives `Some`, skip the sleep.
    pub fn hold(&mut self, game: &TcpStream, sent: usize, read: usize) -> Option<()> {
        let granted: usize = self.ask(format!("hold {sent}\n"))?.strip_prefix("go ")?.parse().ok()?;
        let mut due = vec![0; granted.saturating_sub(read)];
        while !due.is_empty() && game.peek(&mut due).map_or(true, |size| size != 0 && size < due.len()) {}
        Some(())
    }

    fn ask(&mut self, line: String) -> Option<String> {
        let mut answer = String::new();
        self.0.get_mut().write_all(line.as_bytes()).and(self.0.read_line(&mut answer)).ok()?;
        Some(answer.trim().to_string())
    }
}
