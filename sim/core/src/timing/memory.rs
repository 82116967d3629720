//! Caches, DRAM and the banks of local memory, as queues with a latency behind them.
//!
//! A request joins the queue of every level that it reaches at the moment of its issue. It is
//! complete when the slowest of them has served it, plus the latency of the level that had the
//! data. Requests must therefore come in order of time.

use wavesim_isa::chip::timing::{Cache, Figure, Timing};

use super::Cycle;
use super::cache::{Lookup, Tags};
use super::company::{Company, Help, Outlook};
use super::dram::Dram;
use super::report::CacheUse;
use crate::script::Request;

/// A queue counts in this fraction of a cycle, since several lines may pass in one.
pub(super) const TICKS_PER_CYCLE: u64 = 1 << 16;

/// See [`Queue::share`].
const BURST_CYCLES: f64 = 512.0;

/// Where the model puts a dword of a constant buffer, clear of all real addresses.
pub(super) fn constant_buffer_address(buffer: u32, dword: u32) -> u64 {
    1 << 62 | u64::from(buffer) << 40 | u64::from(dword) << 2
}

/// Something that serves one request after another.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Queue {
    /// In ticks.
    free: u64,
    pub(super) busy: u64,
    /// The ticks by which it may fall behind before anyone waits.
    slack: u64,
}

impl Queue {
    /// Returns the cycle in which the work ends.
    #[inline]
    pub(super) fn serve(&mut self, now: Cycle, ticks: u64) -> Cycle {
        self.free = self.free.max(now * TICKS_PER_CYCLE) + ticks;
        self.busy += ticks;
        self.free_at().max(now)
    }

    /// Makes it stand for a few units' share of a queue, with work that is longer in proportion.
    /// Only their lasting rate is then limited: a burst of theirs would find the others between
    /// bursts, and pass at the whole queue's speed.
    pub(super) fn share(&mut self, slowdown: f64) {
        self.slack = (BURST_CYCLES * (1.0 - slowdown.recip())) as u64 * TICKS_PER_CYCLE;
    }

    #[inline]
    pub(super) fn free_at(&self) -> Cycle {
        self.free.saturating_sub(self.slack) / TICKS_PER_CYCLE
    }
}

/// The cycles for which the average one of some queues was busy.
fn mean_busy(queues: &[Queue]) -> f64 {
    let ticks: f64 = queues.iter().map(|queue| queue.busy as f64).sum();
    ticks / TICKS_PER_CYCLE as f64 / queues.len() as f64
}

/// Whether a cache has room for all that is shared, and for other lines to pass by.
pub(super) fn holds(cache: &Cache, company: &Company) -> bool {
    company.shared_bytes() <= cache.kibibytes.wide() * 1024 / 4 * 3
}

/// Every copy of one cache.
#[derive(Clone, Debug)]
struct Level {
    tags: Tags,
    queues: Vec<Queue>,
    /// The copy that each SIMD uses.
    copy_of: Vec<u16>,
    line_ticks: u64,
    latency: u64,
    write_back: bool,
    counts: CacheUse,
    /// That of a sample, if units that it leaves out use this cache too.
    outlook: Option<Outlook>,
    /// How many times as slow as the real ones its queues have been made.
    slowdown: f64,
    /// In a sample, the lines that it may still make dirty without paying for their way out.
    dirty_allowance: Option<u64>,
}

impl Level {
    fn new(cache: &Cache, timing: &Timing) -> Level {
        let (simds, line_bytes) = (timing.simds(), timing.architecture.line_bytes);
        let sharers = cache.shared_by.map_or(simds, |sharers| sharers.get());
        Level {
            tags: Tags::new(cache, cache.copies(simds), line_bytes.get()),
            queues: vec![Queue::default(); cache.copies(simds) as usize],
            copy_of: (0..simds).map(|simd| (simd / sharers) as u16).collect(),
            line_ticks: line_bytes.wide() * TICKS_PER_CYCLE / cache.bytes_per_cycle.wide(),
            latency: cache.latency.wide(),
            write_back: cache.write_back,
            counts: CacheUse { name: cache.name.clone(), hits: 0, misses: 0 },
            outlook: None,
            slowdown: 1.0,
            dirty_allowance: None,
        }
    }

    #[inline]
    fn serve(&mut self, simd: usize, now: Cycle, lines: u64) -> Cycle {
        self.queues[usize::from(self.copy_of[simd])].serve(now, lines * self.line_ticks)
    }
}

/// One request on its way out from a SIMD.
struct Trip<'a> {
    dram: &'a mut Dram,
    company: &'a mut Company,
    simd: usize,
    now: Cycle,
    /// When the last of the lines arrived that its misses in the first cache have replaced.
    has_room: Cycle,
}

impl Trip<'_> {
    /// When a line arrives from the first of `levels` that has it, or else from DRAM. The levels
    /// before these have served the request by `served`.
    fn read(&mut self, levels: &mut [Level], line: u64, served: Cycle) -> Cycle {
        let Some((level, rest)) = levels.split_first_mut() else {
            return self.dram.read(self.now, served);
        };
        let served = served.max(level.serve(self.simd, self.now, 1));
        self.look_up::<false>(level, rest, line, served)
    }

    #[inline(always)]
    fn look_up<const WAITS_FOR_ROOM: bool>(
        &mut self,
        level: &mut Level,
        rest: &mut [Level],
        line: u64,
        mut served: Cycle,
    ) -> Cycle {
        if let Some(outlook) = level.outlook
            && let Some(help) = self.company.help(line, outlook)
        {
            level.counts.hits += u64::from(help != Help::Fetched);
            level.counts.misses += u64::from(help == Help::Fetched);
            return match help {
                Help::Present => served + level.latency,
                Help::Awaited => self.dram.arrival(served),
                Help::Fetched => self.dram.read(self.now, served),
            };
        }
        let (lookup, way) = level.tags.access(level.copy_of[self.simd].into(), line);
        match lookup {
            Lookup::Hit => level.counts.hits += 1,
            Lookup::Miss(victim) => {
                level.counts.misses += 1;
                if WAITS_FOR_ROOM {
                    self.has_room = self.has_room.max(victim.ready);
                    served = served.max(self.has_room);
                }
                way.ready = self.read(rest, line, served);
                if let (Some(dirty), None) = (victim.dirty_line(), level.dirty_allowance) {
                    self.write(rest, dirty);
                }
            }
        }
        way.ready.max(served + level.latency)
    }

    /// When a line has been taken in by the first write-back cache of `levels`, or else by DRAM.
    /// A cache keeps a mask of the bytes written, so it does not fetch the line first.
    fn write(&mut self, levels: &mut [Level], line: u64) -> Cycle {
        let Some((level, rest)) = levels.split_first_mut() else {
            return self.dram.write(self.now);
        };
        let served = level.serve(self.simd, self.now, 1);
        if !level.write_back {
            return served.max(self.write(rest, line));
        }
        if level.outlook.is_some_and(|outlook| self.company.help(line, outlook).is_some()) {
            return served;
        }
        let (lookup, way) = level.tags.access(level.copy_of[self.simd].into(), line);
        let was_clean = way.dirty_line().is_none();
        way.make_dirty();
        let leaving = match (&mut level.dirty_allowance, lookup) {
            (Some(0), _) => was_clean.then_some(line),
            (Some(left), _) => {
                *left -= u64::from(was_clean);
                None
            }
            (None, Lookup::Miss(victim)) => victim.dirty_line(),
            (None, Lookup::Hit) => None,
        };
        leaving.map_or(served, |line| served.max(self.write(rest, line)))
    }

    /// When an atomic operation on a line of the first of `levels` returns. Those on one line
    /// follow each other at intervals of `cycles`.
    fn update(&mut self, levels: &mut [Level], line: u64, served: Cycle, cycles: u64) -> Cycle {
        self.company.has_atomics = true;
        let done = self.read(levels, line, served) + cycles;
        if let Some(level) = levels.first_mut() {
            let (_, way) = level.tags.access(level.copy_of[self.simd].into(), line);
            way.make_dirty();
            way.ready = done;
        }
        done
    }
}

/// Everything between the SIMDs and their data.
#[derive(Clone, Debug)]
pub(super) struct MemorySystem {
    constant: Level,
    vector: Level,
    outer: Vec<Level>,
    /// The level of `outer` that acknowledges stores and performs atomic operations.
    home: usize,
    dram: Dram,
    pub(super) company: Company,
    line_bytes: u64,
    atomic_cycles: u64,
    /// See [`Architecture::request_backlog`](wavesim_isa::chip::timing::Architecture).
    request_backlog: Option<u64>,
    pub(super) request_slots: Option<usize>,
    banks: Vec<Queue>,
    /// The banks that each SIMD uses.
    banks_of: Vec<u16>,
    local_latency: u64,
    /// If only some units are modelled, how many times as many there are.
    slowdown: Option<f64>,
}

impl MemorySystem {
    /// The host memory that the caches' tags take.
    pub(super) fn tag_bytes(&self) -> usize {
        self.levels().map(|level| level.tags.bytes()).sum()
    }

    pub(super) fn new(timing: &Timing) -> MemorySystem {
        let architecture = &timing.architecture;
        let (simds, lds) = (timing.simds(), architecture.lds);
        let line_bytes = architecture.line_bytes.wide();
        let outer: Vec<_> = timing.outer_caches.iter().map(|c| Level::new(c, timing)).collect();
        MemorySystem {
            constant: Level::new(&architecture.constant_cache, timing),
            vector: Level::new(&architecture.vector_cache, timing),
            home: outer.iter().position(|level| level.write_back).unwrap_or(outer.len() - 1),
            outer,
            dram: Dram::new(timing),
            company: Company::default(),
            line_bytes,
            atomic_cycles: architecture.atomic_cycles.wide(),
            request_backlog: architecture.request_backlog.map(Figure::wide),
            request_slots: architecture.request_slots.map(|slots| slots.get() as usize),
            banks: vec![Queue::default(); simds.div_ceil(lds.shared_by.get()) as usize],
            banks_of: (0..simds).map(|simd| (simd / lds.shared_by.get()) as u16).collect(),
            local_latency: lds.latency.wide(),
            slowdown: None,
        }
    }

    /// Cold memory for the first `units`, in a launch that has enough work `of_units` such as them.
    pub(super) fn for_part(
        timing: &Timing,
        units: u64,
        of_units: f64,
        company: Company,
        outlook: Outlook,
    ) -> MemorySystem {
        let (mut memory, simds) =
            (MemorySystem::new(timing), f64::from(timing.architecture.simds.get()));
        let slowed = |ticks: u64, slowdown: f64| (ticks as f64 * slowdown) as u64;
        for (level, cache) in memory.levels_mut().zip(timing.caches()) {
            let sharers = cache.shared_by.map_or(f64::MAX, |sharers| sharers.get().into());
            let sharers = sharers.min(of_units * simds);
            if sharers > simds {
                let is_too_small = outlook == Outlook::Held && !holds(cache, &company);
                level.outlook = Some(if is_too_small { Outlook::Worst } else { outlook });
                level.slowdown = sharers / sharers.min(units as f64 * simds);
                level.line_ticks = slowed(level.line_ticks, level.slowdown);
                level.queues.iter_mut().for_each(|queue| queue.share(level.slowdown));
                level.tags.shrink(level.slowdown);
            }
        }
        let slowdown = of_units / units as f64;
        memory.dram.slow_down(slowdown);
        memory.atomic_cycles = slowed(memory.atomic_cycles, slowdown);
        MemorySystem { slowdown: Some(slowdown), company, ..memory }
    }

    /// Has the last cache keep back only this share of the stores that it has room for, as befits
    /// a sample that stands for a longer launch. Otherwise none of them might ever reach DRAM.
    pub(super) fn for_share(mut self, share: f64) -> MemorySystem {
        if let Some(last) = self.outer.last_mut() {
            last.dirty_allowance = Some((last.tags.lines() as f64 * share) as u64);
        }
        self
    }

    /// A copy with the same lines in its caches, which has counted nothing yet.
    pub(super) fn without_counts(&self) -> MemorySystem {
        let mut copy = self.clone();
        for level in copy.levels_mut() {
            (level.counts.hits, level.counts.misses) = (0, 0);
            level.queues.iter_mut().for_each(|queue| queue.busy = 0);
        }
        copy.banks.iter_mut().for_each(|queue| queue.busy = 0);
        (copy.dram.queue.busy, copy.dram.lines) = (0, 0);
        copy
    }

    /// Adds what a sample has counted. One of the whole chip also leaves its lines in the caches.
    pub(super) fn add_scaled(&mut self, mut sample: MemorySystem, scaled: impl Fn(u64) -> u64) {
        let add_busy = |queues: &mut [Queue], sampled: &[Queue], slowdown: f64| {
            queues[0].busy += scaled(
                (sampled.iter().map(|queue| queue.busy as f64).sum::<f64>() / slowdown) as u64,
            );
        };
        let slowdown = sample.slowdown;
        for (level, sampled) in self.levels_mut().zip(sample.levels_mut()) {
            level.counts.hits += scaled(sampled.counts.hits);
            level.counts.misses += scaled(sampled.counts.misses);
            add_busy(&mut level.queues, &sampled.queues, sampled.slowdown);
            if slowdown.is_none() {
                std::mem::swap(&mut level.tags, &mut sampled.tags);
            }
        }
        add_busy(&mut self.banks, &sample.banks, 1.0);
        add_busy(
            std::slice::from_mut(&mut self.dram.queue),
            &[sample.dram.queue],
            slowdown.unwrap_or(1.0),
        );
        self.dram.lines += scaled(sample.dram.lines);
    }

    fn levels_mut(&mut self) -> impl Iterator<Item = &mut Level> {
        [&mut self.constant, &mut self.vector].into_iter().chain(&mut self.outer)
    }

    /// What a driver does between launches, since those caches do not see other units' stores.
    pub(super) fn invalidate_read_only_caches(&mut self) {
        self.levels_mut().filter(|level| !level.write_back).for_each(|level| level.tags.clear());
    }

    /// When a request for some lines completes, which takes `lookups` of the first cache.
    pub(super) fn global(
        &mut self,
        simd: usize,
        now: Cycle,
        request: Request,
        lines: &[u64],
        lookups: u16,
    ) -> Cycle {
        let first =
            if request == Request::Constant { &mut self.constant } else { &mut self.vector };
        let served = first.serve(simd, now, lookups.into());
        let (outer, home) = (&mut self.outer[..], self.home);
        let mut trip =
            Trip { dram: &mut self.dram, company: &mut self.company, simd, now, has_room: 0 };
        let waits_for_room = self.request_backlog.is_some();
        let mut done = now;
        for &line in lines {
            done = done.max(match request {
                Request::Load if waits_for_room => trip.look_up::<true>(first, outer, line, served),
                Request::Constant | Request::Load => {
                    trip.look_up::<false>(first, outer, line, served)
                }
                Request::Store => served.max(trip.write(outer, line)) + outer[home].latency,
                Request::Atomic => {
                    trip.update(&mut outer[home..], line, served, self.atomic_cycles)
                }
            });
        }
        // Requests are taken in order, so all wait while one has no way to put its line in.
        first.serve(simd, trip.has_room, 0);
        done
    }

    /// When the vector cache is so little behind that a wavefront gets rid of its last request.
    #[inline]
    pub(super) fn accepts_at(&self, simd: usize) -> Cycle {
        let queue = &self.vector.queues[usize::from(self.vector.copy_of[simd])];
        self.request_backlog.map_or(0, |backlog| queue.free_at().saturating_sub(backlog))
    }

    /// When an access to local memory completes, which takes `passes` through the banks.
    #[inline]
    pub(super) fn local(&mut self, simd: usize, now: Cycle, passes: u16) -> Cycle {
        let banks = &mut self.banks[usize::from(self.banks_of[simd])];
        banks.serve(now, u64::from(passes) * TICKS_PER_CYCLE) + self.local_latency
    }

    fn levels(&self) -> impl Iterator<Item = &Level> {
        [&self.constant, &self.vector].into_iter().chain(&self.outer)
    }

    pub(super) fn caches(&self) -> Vec<CacheUse> {
        self.levels().map(|level| level.counts.clone()).collect()
    }

    pub(super) fn dram_bytes(&self) -> u64 {
        self.dram.lines * self.line_bytes
    }

    /// Each part's name, and the cycles for which its average copy was busy.
    pub(super) fn busy(&self) -> impl Iterator<Item = (String, f64)> {
        let caches =
            self.levels().map(|level| (level.counts.name.clone(), mean_busy(&level.queues)));
        let local = ("LDS".to_owned(), mean_busy(&self.banks));
        [local]
            .into_iter()
            .chain(caches)
            .chain([("DRAM".to_owned(), mean_busy(&[self.dram.queue]))])
    }
}
