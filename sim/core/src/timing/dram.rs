//! DRAM: one queue, which gets slower the busier it has lately been.
//!
//! Banks and channels are left out. They show in two ways that are kept: requests meet in a bank
//! long before the bus is full, and the bus loses time whenever it turns from reads to writes.

use wavesim_isa::chip::timing::{Figure, Timing};

use super::Cycle;
use super::memory::{Queue, TICKS_PER_CYCLE};

/// The load is looked at after this many cycles.
const WINDOW: u64 = 512;

/// The traffic since the load was last looked at.
#[derive(Clone, Copy, Debug, Default)]
struct Window {
    start: Cycle,
    reads: u64,
    writes: u64,
    ticks: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Dram {
    pub(super) queue: Queue,
    pub(super) lines: u64,
    line_ticks: u64,
    idle_latency: u64,
    loaded_latency: f64,
    /// What a write among reads adds, in lines.
    turnaround: f64,
    window: Window,
    /// The recent share of the time that it was busy, and the share of reads in that.
    load: f64,
    read_share: f64,
    /// What those come to.
    latency: u64,
    write_ticks: u64,
}

impl Dram {
    pub(super) fn new(timing: &Timing) -> Dram {
        let architecture = &timing.architecture;
        let usable =
            timing.dram_megabytes_per_second.wide() * architecture.dram_efficiency_percent.wide();
        let line_ticks =
            architecture.line_bytes.wide() * TICKS_PER_CYCLE * timing.clock_mhz.wide() * 100
                / usable;
        Dram {
            queue: Queue::default(),
            lines: 0,
            line_ticks,
            idle_latency: architecture.dram_latency.wide(),
            loaded_latency: architecture.dram_load_latency.map_or(0, Figure::get).into(),
            turnaround: f64::from(architecture.dram_turnaround_percent.map_or(0, Figure::get))
                / 100.0,
            window: Window::default(),
            load: 0.0,
            read_share: 0.0,
            latency: architecture.dram_latency.wide(),
            write_ticks: line_ticks,
        }
    }

    /// Makes an idle one so many times as slow.
    pub(super) fn slow_down(&mut self, factor: f64) {
        self.line_ticks = (self.line_ticks as f64 * factor) as u64;
        self.write_ticks = self.line_ticks;
        self.queue.share(factor);
    }

    /// When a line arrives that the caches have asked for by `asked`.
    #[inline]
    pub(super) fn read(&mut self, now: Cycle, asked: Cycle) -> Cycle {
        self.window.reads += 1;
        asked.max(self.serve(now, self.line_ticks)) + self.latency
    }

    /// When one arrives that something else has asked for.
    pub(super) fn arrival(&self, asked: Cycle) -> Cycle {
        asked.max(self.queue.free_at()) + self.latency
    }

    /// When a line has been taken.
    #[inline]
    pub(super) fn write(&mut self, now: Cycle) -> Cycle {
        self.window.writes += 1;
        self.serve(now, self.write_ticks)
    }

    #[inline]
    fn serve(&mut self, now: Cycle, ticks: u64) -> Cycle {
        self.lines += 1;
        self.window.ticks += ticks;
        if now >= self.window.start + WINDOW {
            self.take_stock(now);
        }
        self.queue.serve(now, ticks)
    }

    /// Moves a quarter of the way to the last window's figures, which evens out bursts.
    #[cold]
    fn take_stock(&mut self, now: Cycle) {
        let Window { start, reads, writes, ticks } =
            std::mem::replace(&mut self.window, Window { start: now, ..Window::default() });
        let load = ticks as f64 / ((now - start) * TICKS_PER_CYCLE) as f64;
        self.load += (load - self.load) / 4.0;
        self.read_share += (reads as f64 / (reads + writes) as f64 - self.read_share) / 4.0;
        self.latency = self.idle_latency + (self.loaded_latency * self.load.min(1.0)) as u64;
        self.write_ticks =
            (self.line_ticks as f64 * (1.0 + self.turnaround * self.read_share)) as u64;
    }
}
