use settled_reach_server::bridge::link::Link;
use settled_reach_server::bridge::stepper::Stepper;
use settled_reach_server::bridge::types::PlayerInput;
use settled_reach_server::options::{has, number, value, BUILT_IN_FAULT};
use settled_reach_server::tools;
use settled_reach_server::world::World;
use std::io;
use std::net::{TcpListener, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(50);

fn main() -> io::Result<()> {
    if let Some(tool) = value("--tool") {
        tools::run(&tool);
        return Ok(());
    }
    let address = value("--port").map(|port| format!("127.0.0.1:{port}")).or_else(|| std::env::var("SR_ADDR").ok());
    let listener = TcpListener::bind(address.expect("--port or SR_ADDR"))?;
    println!("loading content");
    println!("LISTENING:{}", listener.local_addr()?.port());
    let (stream, _) = listener.accept()?;
    stream.set_nodelay(!has("--nagle"))?;
    println!("nodelay is {}", stream.nodelay()?);
    if let Err(error) = serve(stream) {
        eprintln!("the client has gone: {error}");
    }
    Ok(())
}

fn serve(stream: TcpStream) -> io::Result<()> {
    let mut stepper = if has("--speaks-channel") { Stepper::connect(&stream) } else { None };
    let mut link = Link::new(stream, value("--dump").as_deref())?;
    let seed = number("--seed").unwrap_or(if has("--test-mode") { 42 } else { 0 });
    let mut world = World::new(seed, value("--fault").unwrap_or_else(|| BUILT_IN_FAULT.to_string()));
    let update_time = Duration::from_micros(number("--update-us").unwrap_or(1400));
    let frames_per_update = if has("--one-frame") { 1 } else { usize::MAX };
    let (is_fixed_rate, reads_clock, is_positional) = (has("--fixed-rate"), has("--reads-clock"), has("--positional"));
    let connected = Instant::now();
    for step in 0u64.. {
        stepper = stepper.and_then(|mut stepper| link.hold(&mut stepper).map(|()| stepper));
        let started = Instant::now();
        let frames = match link.receive(frames_per_update)? {
            Some(frames) => frames,
            None => break,
        };
        let mut actions = Vec::new();
        for frame in frames {
            match rmp_serde::from_slice::<Vec<PlayerInput>>(&frame) {
                Ok(batch) => {
                    // The ground truth for the tick gate.
                    println!("applied a batch on step {step}");
                    actions.extend(batch.into_iter().map(|input| input.action));
                }
                Err(error) => eprintln!("dropped a batch on step {step}: {error}"),
            }
        }
        let mut snapshot = world.update(actions);
        if reads_clock && step >= 30 {
            snapshot.game_time.day = u64::from(connected.elapsed() > PERIOD * 25);
        }
        let payload = if is_positional { rmp_serde::to_vec(&snapshot) } else { rmp_serde::to_vec_named(&snapshot) };
        while started.elapsed() < update_time {
            std::hint::spin_loop();
        }
        link.send(&payload.expect("a snapshot encodes"))?;
        if stepper.is_some() {
            continue;
        }
        if !is_fixed_rate {
            sleep(PERIOD);
        } else if let Some(rest) = PERIOD.checked_sub(started.elapsed()) {
            sleep(rest);
        }
    }
    Ok(())
}
