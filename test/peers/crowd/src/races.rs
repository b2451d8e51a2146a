//! Each of these depends on the order of its threads.

use crate::{Case, digest, ms, work, work_by_clock};
use bevy_app::{App, TaskPoolOptions, TaskPoolPlugin, Update};
use bevy_ecs::prelude::*;
use bevy_tasks::{AsyncComputeTaskPool, Task, block_on, poll_once};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex, mpsc::channel};
use std::thread;

#[derive(Resource, Default)]
pub struct Tally(pub u64);

#[derive(Component)]
pub struct Villager(pub u64);

#[derive(Resource, Default)]
struct Voices(Vec<u64>);

pub fn named(name: &str) -> Option<Case> {
    Some(match name {
        "barrier" => Box::new(barrier),
        "after-a-nap" => Box::new(after_a_nap),
        "lost-update" => Box::new(lost_update),
        "load-then-store" => Box::new(load_then_store),
        "first-come" => Box::new(first_come),
        "rayon-sum" => rayon_sum(),
        "tokio-tasks" => tokio_tasks(),
        "timeout" => timeout(),
        "timed-search" => search(1, || work_by_clock(ms(40))),
        "long-search" => search(1, || work(45_000)),
        "relayed-search" => search(4, || work(9000)),
        "polled-task" => with_bevy(|app| _ = app.add_systems(Update, poll_a_task)),
        "parallel-commands" => with_bevy(|app| _ = app.init_resource::<Voices>().add_systems(Update, (call_out, listen).chain())),
        _ => return None,
    })
}

pub fn with_bevy(add: impl Fn(&mut App)) -> Case {
    let mut app = App::new();
    app.add_plugins(TaskPoolPlugin { task_pool_options: TaskPoolOptions::with_num_threads(6) });
    app.init_resource::<Tally>().world_mut().spawn_batch((0..64).map(Villager));
    add(&mut app);
    Box::new(move |_| {
        app.update();
        app.world().resource::<Tally>().0
    })
}

fn barrier(tick: u64) -> u64 {
    let (start, number) = (Barrier::new(2), Mutex::new(tick));
    thread::scope(|scope| {
        scope.spawn(|| {
            start.wait();
            *number.lock().unwrap() += 3; // planted: barrier
        });
        scope.spawn(|| {
            start.wait();
            *number.lock().unwrap() *= 2; // planted: barrier
        });
    });
    number.into_inner().unwrap()
}

/// Which thread logs first is open too, and does not matter.
fn after_a_nap(tick: u64) -> u64 {
    let (log, number) = (Mutex::new(Vec::new()), Mutex::new(tick));
    let wake_up = || {
        log.lock().unwrap().push(tick);
        thread::sleep(ms(2));
        println!("awake");
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            wake_up();
            *number.lock().unwrap() += 3; // planted: after-a-nap
        });
        scope.spawn(|| {
            wake_up();
            *number.lock().unwrap() *= 2; // planted: after-a-nap
        });
    });
    number.into_inner().unwrap()
}

/// Any order of whole payments gives the same sum. Only a thread that stops between its two locks does not.
fn lost_update(tick: u64) -> u64 {
    let purse = Mutex::new(tick);
    let pay = |coins: u64| {
        let before = *purse.lock().unwrap(); // planted: lost-update
        work(20);
        *purse.lock().unwrap() = before + coins; // planted: lost-update
    };
    thread::scope(|scope| [1, 10].map(|coins| scope.spawn(move || pay(coins))).map(drop));
    purse.into_inner().unwrap()
}

fn load_then_store(tick: u64) -> u64 {
    let purse = AtomicU64::new(tick);
    let pay = |coins: u64| {
        let before = purse.load(Relaxed); // planted: load-then-store
        purse.store(before + coins, Relaxed); // planted: load-then-store
    };
    thread::scope(|scope| [1, 10].map(|coins| scope.spawn(move || pay(coins))).map(drop));
    purse.into_inner()
}

fn first_come(tick: u64) -> u64 {
    let (sender, receiver) = channel();
    for scout in 0..if tick == 12 { 3 } else { 1 } {
        let sender = sender.clone();
        thread::spawn(move || {
            work(50);
            sender.send(scout).unwrap(); // planted: first-come
        });
    }
    drop(sender);
    digest(receiver)
}

pub fn rayon_pool() {
    rayon::ThreadPoolBuilder::new().num_threads(4).build_global().unwrap();
}

fn rayon_sum() -> Case {
    rayon_pool();
    let weights: Vec<f32> = (1..600).map(|index| 1000.0 / index as f32).collect();
    Box::new(move |_| {
        let sum: f32 = weights.par_iter().sum(); // planted: rayon-sum
        sum.to_bits().into()
    })
}

pub fn tokio_pool() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(3).enable_all().build().unwrap()
}

fn tokio_tasks() -> Case {
    let runtime = tokio_pool();
    Box::new(move |_| {
        let queue = Arc::new(Mutex::new(Vec::new()));
        let tasks = [1, 2].map(|number| {
            let queue = queue.clone();
            runtime.spawn(async move {
                queue.lock().unwrap().push(number); // planted: tokio-tasks
            })
        });
        for task in tasks {
            runtime.block_on(task).unwrap();
        }
        digest(queue.lock().unwrap().clone())
    })
}

fn timeout() -> Case {
    Box::new(|tick| {
        let (sender, receiver) = channel();
        thread::spawn(move || {
            work(12_000);
            let _ = sender.send(tick + 1); // planted: timeout
        });
        receiver.recv_timeout(ms(5)).unwrap_or(0) // planted: timeout
    })
}

/// Each tick's question goes through so many threads. The answer is there by the next tick, unless the machine is busy.
pub fn search(threads: usize, job: fn()) -> Case {
    let (ask, mut answers) = channel();
    for _ in 0..threads {
        let (answer, next) = channel();
        let questions = std::mem::replace(&mut answers, next);
        thread::spawn(move || questions.iter().try_for_each(|()| (job(), answer.send(())).1));
    }
    Box::new(move |_| {
        let found = answers.try_iter().count();
        ask.send(()).unwrap();
        found as u64
    })
}

fn poll_a_task(mut task: Local<Option<Task<u64>>>, mut tally: ResMut<Tally>) {
    let Some(running) = task.as_mut() else {
        *task = Some(AsyncComputeTaskPool::get().spawn(async { (work(70_000), 1).1 }));
        return;
    };
    let result = block_on(poll_once(running)); // planted: polled-task
    tally.0 += result.unwrap_or(0);
    task.take_if(|_| result.is_some());
}

fn call_out(villagers: Query<&Villager>, commands: ParallelCommands) {
    villagers.par_iter().for_each(|&Villager(id)| commands.command_scope(|mut own| own.queue(voice_of(id)))); // planted: parallel-commands
}

fn voice_of(id: u64) -> impl Command {
    move |world: &mut World| world.resource_mut::<Voices>().0.push(id)
}

fn listen(mut voices: ResMut<Voices>, mut tally: ResMut<Tally>) {
    tally.0 = digest(voices.0.drain(..));
}
