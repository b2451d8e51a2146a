//! A server on std alone, which builds in a moment. A test writes its `rules.rs`.

mod rules;

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("LISTENING:{}", listener.local_addr()?.port());
    let (mut client, _) = listener.accept()?;
    client.set_nonblocking(true)?;
    for tick in 0_u64.. {
        if matches!(client.read(&mut [0; 4096]), Ok(0)) {
            break;
        }
        let mut snapshot = vec![0x83];
        for (key, value) in [("tick", tick), ("gold", rules::gold(tick)), ("life", rules::life(tick))] {
            snapshot.extend([&[0xa4], key.as_bytes(), &[0xcf], &value.to_be_bytes()].concat());
        }
        client.write_all(&[&(snapshot.len() as u32).to_be_bytes()[..], &snapshot].concat())?;
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
