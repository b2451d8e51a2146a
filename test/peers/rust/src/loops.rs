//! The usual ways to run a Bevy server, chosen with `--loop`.

use crate::bridge::link::{Link, Sink, Source};
use crate::options::{has, number, value};
use bevy_app::{App, AppExit, Last, ScheduleRunnerPlugin};
use std::io::{self, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::sync::{Mutex, mpsc::channel};
use std::thread;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Builder;
use tracing::info;

pub fn serve(mut app: App, listener: TcpListener) -> io::Result<AppExit> {
    // With its I/O in FixedUpdate, a server runs several frames for each snapshot.
    let period = Duration::from_millis(number("--sleep-ms").unwrap_or(if has("--fixed-io") { 16 } else { 50 }));
    let kind = value("--loop").unwrap_or_else(|| "manual".into());
    app.finish();
    app.cleanup();
    match kind.as_str() {
        "tokio" => return Builder::new_current_thread().enable_all().build()?.block_on(run_async(app, listener, period)),
        "tokio-pool" => return Builder::new_multi_thread().enable_all().build()?.block_on(run_async(app, listener, period)),
        _ => app.insert_resource(Link::over(accept(listener)?)?),
    };
    let runner = match kind.as_str() {
        "runner" => ScheduleRunnerPlugin::run_loop(period),
        "no-wait" => ScheduleRunnerPlugin::default(),
        "manual" => return Ok(run_by_hand(app, || thread::sleep(period))),
        "park" => return Ok(run_by_hand(app, || thread::park_timeout(period))),
        "flat-out" => return Ok(run_by_hand(app, || ())),
        _ => panic!("there is no loop {kind}"),
    };
    bevy_app::Plugin::build(&runner, &mut app);
    Ok(app.run())
}

fn accept(listener: TcpListener) -> io::Result<TcpStream> {
    listener.set_nonblocking(has("--polls-accept"))?;
    let stream = loop {
        match listener.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(Duration::from_millis(10)),
            result => break result?.0,
        }
    };
    stream.set_nodelay(!has("--nagle"))?;
    info!("nodelay is {}", stream.nodelay()?);
    Ok(stream)
}

fn run_by_hand(mut app: App, wait: impl Fn()) -> AppExit {
    loop {
        app.update();
        if let Some(exit) = app.should_exit() {
            return exit;
        }
        if !app.world().resource::<Link>().is_stepped() {
            wait();
        }
    }
}

async fn run_async(mut app: App, listener: TcpListener, period: Duration) -> io::Result<AppExit> {
    assert!(!has("--io"), "--io needs a socket that the game reads itself");
    listener.set_nonblocking(true)?;
    let (stream, _) = tokio::net::TcpListener::from_std(listener)?.accept().await?;
    stream.set_nodelay(!has("--nagle"))?;
    info!("nodelay is {}", stream.nodelay()?);
    let (mut reader, mut writer) = stream.into_split();
    let ((to_game, from_client), (to_client, from_game)) = (channel(), channel::<Vec<u8>>());
    tokio::spawn(async move {
        let mut chunk = [0; 4096];
        while let Ok(size @ 1..) = reader.read(&mut chunk).await {
            let _ = to_game.send(chunk[..size].to_vec());
        }
    });
    app.insert_resource(Link::new(Source::Channel(Mutex::new(from_client)), Sink::Channel(to_client)));
    let mut interval = tokio::time::interval(period);
    loop {
        interval.tick().await;
        app.update();
        for bytes in from_game.try_iter() {
            if writer.write_all(&bytes).await.is_err() && app.should_exit().is_none() {
                // The systems that run on exit have not seen this one.
                app.world_mut().write_message(AppExit::Success);
                app.world_mut().run_schedule(Last);
            }
        }
        if let Some(exit) = app.should_exit() {
            return Ok(exit);
        }
    }
}
