//! One launch: its work-groups in turn, and the wavefronts of each from barrier to barrier.

use std::ops::ControlFlow;

use crate::memory::{Area, Objects, Store, Turns};
use crate::wave::{Halt, Wave};
use crate::{Buffers, Follower, Invocation, Observer, Prepared, Problem, ProblemKind, Site, View};

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Every work-item ended.
    Finished,
    /// The observer ended it, or a trap did.
    Stopped,
    /// A wavefront was still running here when it reached the limit of steps. That is no fault of
    /// the program, which may well end later.
    StepLimit(Site),
}

/// The result of a run, apart from all that its observer was told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// How it ended.
    pub end: End,
    /// The wavefronts that ran to their end.
    pub wavefronts: u64,
    /// The steps of all wavefronts together.
    pub steps: u64,
    /// The most steps that one wavefront took.
    pub longest: u64,
    /// Whether some result depended on another lane.
    pub crossed_lanes: bool,
    /// Whether some chip might have kept an access from passing through its buffer resource.
    pub passes_limit: bool,
}

/// Why the interpreter cannot tell what a launch does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// Execution reached something that has no meaning here.
    #[error("{what} is not modelled")]
    NotModelled {
        /// Its name.
        what: String,
        /// Where.
        site: Site,
    },
    /// The values of one work-group would take this many MiB.
    #[error("one work-group would take {0} MiB of host memory")]
    TooLarge(u64),
}

/// Why execution cannot go on.
pub(crate) enum Stop {
    Told,
    StepLimit,
    NotModelled(String),
    /// An instruction has operands that do not suit it.
    Malformed,
    TooLarge(u64),
}

impl Stop {
    pub fn if_told(answer: ControlFlow<()>) -> Result<(), Self> {
        if answer.is_break() { Err(Self::Told) } else { Ok(()) }
    }
}

/// Turns a missing operand, or one of the wrong kind, into [`Stop::Malformed`].
pub(crate) trait Expected<T> {
    fn expected(self) -> Result<T, Stop>;
}

impl<T> Expected<T> for Option<T> {
    #[inline]
    fn expected(self) -> Result<T, Stop> {
        match self {
            Some(value) => Ok(value),
            None => Err(Stop::Malformed),
        }
    }
}

/// What the wavefronts share and change.
pub(crate) struct Run<'a> {
    pub prepared: &'a Prepared,
    pub launch: &'a Invocation<'a>,
    pub buffers: &'a mut dyn Buffers,
    pub observer: &'a mut dyn Observer,
    pub follower: Option<&'a mut dyn Follower>,
    pub objects: Objects<'a>,
    pub turns: Turns,
    /// How many barriers the current work-group has passed.
    pub barriers: u32,
    /// The last number given to a frozen value.
    pub serial: u32,
    pub report: Report,
}

impl Prepared {
    /// Executes `launch`, whose results are left in `buffers` and told to `observer`. Its
    /// work-groups must not be empty.
    pub fn run(
        &self,
        launch: &Invocation<'_>,
        buffers: &mut dyn Buffers,
        observer: &mut dyn Observer,
    ) -> Result<Report, RunError> {
        let mut turns = Turns::default();
        if self.uses.atomic_results && launch.view == View::Bounded && launch.values.grid != [1; 3]
        {
            let (mut rehearsal, mut nobody) =
                (Rehearsal { buffers, overwritten: Vec::new() }, Nobody);
            let mut run = Run::new(self, launch, &mut rehearsal, &mut nobody, turns);
            // Whatever ends the rehearsal early ends the run at the same point.
            let _ = run.all_groups();
            turns = run.turns.for_performance();
        }
        let mut run = Run::new(self, launch, buffers, observer, turns);
        let end = run.all_groups()?;
        Ok(Report { end, ..run.report })
    }
}

impl<'a> Run<'a> {
    pub fn new(
        prepared: &'a Prepared,
        launch: &'a Invocation<'a>,
        buffers: &'a mut dyn Buffers,
        observer: &'a mut dyn Observer,
        turns: Turns,
    ) -> Self {
        let report = Report {
            end: End::Finished,
            wavefronts: 0,
            steps: 0,
            longest: 0,
            crossed_lanes: false,
            passes_limit: false,
        };
        let objects = Objects::new(prepared, launch);
        Self {
            prepared,
            launch,
            buffers,
            observer,
            follower: None,
            objects,
            turns,
            barriers: 0,
            serial: 0,
            report,
        }
    }

    pub fn report(&mut self, problem: Problem) -> Result<(), Stop> {
        Stop::if_told(self.observer.problem(problem))
    }

    fn all_groups(&mut self) -> Result<End, RunError> {
        let groups = self.launch.group_count();
        for group in 0..groups {
            match self.work_group(group) {
                Ok(()) => self.observer.progress(group + 1, groups),
                Err((Stop::Told, _)) => return Ok(End::Stopped),
                Err((Stop::StepLimit, site)) => return Ok(End::StepLimit(site)),
                Err((Stop::NotModelled(what), site)) => {
                    return Err(RunError::NotModelled { what, site });
                }
                Err((Stop::Malformed, site)) => {
                    return Err(RunError::NotModelled {
                        what: "an instruction with these operands".into(),
                        site,
                    });
                }
                Err((Stop::TooLarge(bytes), _)) => return Err(RunError::TooLarge(bytes >> 20)),
            }
        }
        Ok(End::Finished)
    }

    pub fn work_group(&mut self, group: u64) -> Result<(), (Stop, Site)> {
        self.objects.stores[Area::Local as usize] = Store::default();
        self.barriers = 0;
        let (prepared, launch) = (self.prepared, self.launch);
        let count = launch.group_size().div_ceil(prepared.target.wave().lanes());
        let mut waiting = self.until_barrier(
            (0..count).filter_map(|index| Wave::new(prepared, launch, group, index)),
        )?;
        while !waiting.is_empty() {
            self.barriers += 1;
            waiting = self.until_barrier(waiting.into_iter())?;
        }
        Ok(())
    }

    /// Runs each wavefront until it ends or reaches a barrier, and returns those that wait.
    fn until_barrier(
        &mut self,
        waves: impl Iterator<Item = Wave<'a>>,
    ) -> Result<Vec<Wave<'a>>, (Stop, Site)> {
        let (mut waiting, mut first, mut missing) = (Vec::new(), None, 0);
        for mut wave in waves {
            let expected = wave.unfinished();
            let halt = wave.resume(self);
            self.report.longest = self.report.longest.max(wave.steps);
            let site = wave.last_site(self);
            missing += (expected & wave.alive).count_ones();
            match halt.map_err(|stop| (stop, site))? {
                Halt::End => self.report.wavefronts += 1,
                Halt::Barrier => {
                    if first.get_or_insert(site).instruction == site.instruction {
                        missing -= (wave.active & wave.alive).count_ones();
                    }
                    waiting.push(wave);
                }
            }
        }
        if let Some(site) = first.filter(|_| missing > 0) {
            let message = format!("{missing} work-items of the work-group miss this barrier");
            self.report(Problem { kind: ProblemKind::DivergentBarrier, message, site })
                .map_err(|stop| (stop, site))?;
        }
        Ok(waiting)
    }
}

/// An observer that lets a run go on whatever happens.
pub(crate) struct Nobody;

impl Observer for Nobody {
    fn problem(&mut self, _: Problem) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Buffers that are put back as they were when it is dropped.
struct Rehearsal<'a> {
    buffers: &'a mut dyn Buffers,
    overwritten: Vec<(u64, smallvec::SmallVec<[u8; 8]>)>,
}

impl Buffers for Rehearsal<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.buffers.read(address, bytes)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        let mut old = smallvec::SmallVec::from_slice(bytes);
        self.buffers.read(address, &mut old);
        self.overwritten.push((address, old));
        self.buffers.write(address, bytes);
    }

    fn describe(&self, _: u64) -> String {
        String::new()
    }

    fn undeclared(&self, address: u64) -> Option<u32> {
        self.buffers.undeclared(address)
    }
}

impl Drop for Rehearsal<'_> {
    fn drop(&mut self) {
        self.overwritten.iter().rev().for_each(|(address, old)| self.buffers.write(*address, old));
    }
}
