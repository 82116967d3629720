//! Chooses inputs for a function that comes with none.
//!
//! Most miscompiles of values need special numbers, most of control flow need lanes that differ,
//! and most loops end only on small ones. So the sets take turns through several styles. Each lane
//! tries its own values; inputs that all lanes share get many small launches instead. Every address
//! exists, so that no index or pointer has to be valid.

mod arguments;
mod echoes;
mod filler;
mod registers;
mod resources;
mod survey;
mod textures;
mod values;

use wavesim_core::{FaultKind, MAX_GROUP_SIZE};
use wavesim_driver::{Element, Error, Fill, Launch, LaunchFile, Source, Spec, Workload};
use wavesim_isa::{Stage, Target};
use wavesim_mir::{CallingConv, Function, PhysReg, Signature};

use crate::check::Form;
use crate::dice::Dice;
use crate::trace::Trace;
pub(crate) use echoes::echoes;
pub(crate) use filler::CHOSEN_PRIVATE;
use filler::Filler;
use registers::Slot;
pub(crate) use registers::only_lanes;
pub(crate) use survey::Survey;
use textures::Textures;
pub(crate) use values::Kind;
use values::{CROSSED, Style, Values};

/// The steps after which a run counts as endless. The first run, which is small, may take the most;
/// the others a few times as many as the longest that has ended.
const MOST_STEPS: u64 = 100_000;
const LEAST_STEPS: u64 = 4_000;
/// After so many runs that did not end on large numbers, only small ones are tried.
const ENOUGH_HANGS: u32 = 3;
/// After so many that did not end, and none that did, no more are tried.
const HOPELESS_HANGS: u32 = 12;
/// After so many that could not be run at all, and none that could, no more are tried.
const ENOUGH_REFUSALS: u32 = 6;
/// A place among the plans that even a long function gets to.
const EARLY: usize = 8;
/// Floats in each constant buffer that an R600-family shader is given.
const CBUF_FLOATS: u64 = 1024;

/// The styles of the launches of whole wavefronts.
const STYLES: [Style; 18] = {
    use Style::*;
    [
        UpTo(3),
        Crossed,
        Mixed,
        UpTo(15),
        Special,
        Random,
        Aligned,
        UpTo(1),
        Crossed,
        Mixed,
        Special,
        UpTo(63),
        Crossed,
        Mixed,
        Special,
        UpTo(7),
        Crossed,
        Mixed,
    ]
};

/// Those of the small launches, beyond the rows that cross the most special values.
const STYLES_OF_FEW: [Style; 8] = {
    use Style::*;
    [Mixed, Special, UpTo(3), Mixed, Random, Special, Mixed, UpTo(40)]
};

/// Those of the sets beyond the usual ones.
const FURTHER_STYLES: [Style; 8] = {
    use Style::*;
    [Mixed, Related, UpTo(1), Random, Special, Sparse, Mixed, UpTo(127)]
};

/// The work-items of a launch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Crowd {
    /// As few as may be, for the sake of the inputs that they share.
    Few,
    Whole,
    /// Some lanes are missing or start inactive.
    Partial,
    /// Several work-groups of several wavefronts, in three dimensions.
    Many,
    /// Two work-groups that are as long as may be.
    Long,
    /// One work-group of the most work-items that a chip allows.
    Full,
    /// Many work-groups of one work-item, a different number along each axis.
    Scattered,
    /// One work-item, whose pointers to global memory are all the same.
    Aliased,
}

#[derive(Clone, Copy)]
struct Plan {
    style: Style,
    crowd: Crowd,
    /// How many launches of this style and about this size came before.
    turn: u32,
}

/// One set of inputs.
pub(crate) struct Choice {
    pub launch: LaunchFile,
    /// The steps after which it counts as endless.
    pub steps: u64,
    /// Whether all its values are small numbers.
    pub is_tame: bool,
}

pub(crate) struct Chooser<'a> {
    launch: &'a LaunchFile,
    /// What `sim run` would choose.
    defaults: Launch,
    target: &'a Target,
    signature: Option<&'a Signature>,
    survey: &'a Survey,
    slots: Vec<Slot>,
    textures: Textures,
    is_kernel: bool,
    /// Whether the registers are chosen. In a test, a kernel's signature may be a stub that says
    /// nothing about its MIR.
    sets_registers: bool,
    /// Whether some input is the same for all lanes.
    shares_inputs: bool,
    plans: Vec<Plan>,
    next: usize,
    hangs: u32,
    /// The steps of the longest run that has ended.
    longest: Option<u64>,
    refusals: u32,
    sound_runs: u32,
}

/// Whether `launch` gives the function any input.
pub(crate) fn has_inputs(launch: &LaunchFile) -> bool {
    let Launch { args, regs, cbufs, resources, rats, images, pixels, .. } = &launch.launch;
    let bound = cbufs.len() + resources.len() + rats.len() + images.len() + pixels.len();
    args.len() + regs.len() + bound + launch.steps.len() > 0
}

impl<'a> Chooser<'a> {
    pub fn new(
        source: &'a Source,
        launch: &'a LaunchFile,
        baseline: &'a Form,
        survey: &'a Survey,
    ) -> Result<Self, Error> {
        let defaults = Workload::defaults(launch, source)?;
        let (target, function) = (source.target(), baseline.function());
        let signature = function.map(|function| &function.signature);
        let listed = defaults.regs.keys().filter_map(|name| PhysReg::from_name(name));
        let slots = registers::slots(baseline, survey.uses_resources, listed);
        let is_kernel = signature.map_or(!defaults.args.is_empty(), |signature| {
            signature.convention == CallingConv::Kernel
        });
        let shares_inputs =
            if is_kernel { !defaults.args.is_empty() } else { slots.iter().any(Slot::is_uniform) };
        let has_branches =
            function.is_none() || baseline.functions().iter().any(|f| f.layout.len() > 1);
        // Metadata may promise more than the translation keeps.
        let promises = ["noalias", "!tbaa", "!alias.scope"];
        let may_alias = baseline.convention().is_some()
            && !survey.has_invariants
            && source.text().is_some_and(|text| promises.iter().all(|word| !text.contains(word)));
        let mut plans =
            plans(shares_inputs, has_branches && !is_kernel, may_alias && survey.accesses_memory);
        let is_compute = is_kernel || function.is_some_and(Function::is_callable);
        let crowds = [
            (Crowd::Scattered, survey.reads_group_ids && is_compute),
            (Crowd::Full, survey.reads_local_ids && is_kernel && target.gcn().is_some()),
        ];
        for (crowd, _) in crowds.into_iter().filter(|&(_, is_telling)| is_telling) {
            plans.insert(EARLY, Plan { style: Style::UpTo(15), crowd, turn: 0 });
        }
        Ok(Self {
            launch,
            sets_registers: !is_kernel || defaults.args.is_empty(),
            defaults,
            target,
            signature,
            survey,
            slots,
            textures: Textures::of(baseline),
            is_kernel,
            shares_inputs,
            plans,
            next: 0,
            hangs: 0,
            longest: None,
            refusals: 0,
            sound_runs: 0,
        })
    }

    /// The next set to try, if any is left.
    pub fn next(&mut self) -> Option<Choice> {
        if self.longest.is_none() && self.hangs >= HOPELESS_HANGS {
            return None;
        }
        let is_hopeless = self.sound_runs == 0
            && (self.refusals >= ENOUGH_REFUSALS || self.next == self.plans.len());
        if is_hopeless {
            if self.sets_registers || self.slots.is_empty() {
                return None;
            }
            (self.sets_registers, self.next, self.refusals) = (true, 0, 0);
        }
        let is_worth_trying = |plan: &Plan| {
            let is_large =
                matches!(plan.crowd, Crowd::Many | Crowd::Long | Crowd::Full | Crowd::Scattered);
            self.hangs < ENOUGH_HANGS || is_small(plan.style) && !is_large
        };
        self.next += self.plans[self.next..].iter().position(is_worth_trying)? + 1;
        let plan = self.plans[self.next - 1];
        let steps = match self.longest {
            None if self.hangs == 0 && self.next == 1 => MOST_STEPS,
            longest => self.usual_steps(longest.unwrap_or(0)),
        };
        Some(Choice { launch: self.launch_for(plan), steps, is_tame: is_small(plan.style) })
    }

    /// Another path may be far longer than any so far, and loops may go round more often.
    fn usual_steps(&self, longest: u64) -> u64 {
        (LEAST_STEPS + 8 * longest + 4 * self.survey.instructions).min(MOST_STEPS)
    }

    /// Sets without end that follow the usual ones, of which `latest` was the last.
    pub fn further(mut self, latest: &LaunchFile) -> impl Iterator<Item = Choice> + use<'a> {
        self.sets_registers |= !latest.launch.regs.is_empty();
        let has_any = self.shares_inputs || !self.slots.is_empty();
        let styles = (0..).zip(FURTHER_STYLES.into_iter().cycle());
        styles.take(if has_any { usize::MAX } else { 0 }).map(move |(turn, style)| {
            // Only a quad that lacks some of its pixels has helper lanes.
            let has_quads = self
                .signature
                .is_some_and(|own| own.convention == CallingConv::Shader(Stage::Pixel));
            let crowd = match turn % 3 {
                0 if self.shares_inputs => Crowd::Few,
                _ if has_quads => Crowd::Partial,
                _ => Crowd::Whole,
            };
            self.next = self.plans.len() + 1 + turn as usize;
            let launch = self.launch_for(Plan { style, crowd, turn: turn / 3 });
            Choice { launch, steps: self.usual_steps(0), is_tame: false }
        })
    }

    /// Takes note of how the last set ran, if it could be run.
    pub fn learn(&mut self, run: Option<&Trace>) {
        let Some(Trace { outcome, log, .. }) = run else {
            self.refusals += 1;
            return;
        };
        if outcome.fault.is_none() {
            self.longest = self.longest.max(Some(log.steps));
        }
        match &outcome.fault {
            Some(fault) if fault.kind == FaultKind::StepLimit => self.hangs += 1,
            None if log.adrift.is_empty() && log.strays.is_empty() => self.sound_runs += 1,
            _ => {}
        }
    }

    fn launch_for(&self, Plan { style, crowd, turn }: Plan) -> LaunchFile {
        let mut file = self.launch.clone();
        file.model.undeclared_memory = true;
        let mut dice = Dice::new(file.seed, self.next as u64);
        self.set_shape(&mut file.launch, crowd, &mut dice);
        let mut filler = Filler {
            values: Values::new(dice, &self.survey.constants),
            survey: self.survey,
            target: self.target,
            style,
            turn: if style == Style::Crossed && crowd == Crowd::Few { 0 } else { turn },
            takes_addresses: !self.next.is_multiple_of(4),
            aliases: crowd == Crowd::Aliased,
            has_caller: self.signature.is_some_and(|own| {
                matches!(own.convention, CallingConv::Callable | CallingConv::Fragment)
            }),
        };
        let launch = &mut file.launch;
        self.textures.choose(launch, self.next);
        if self.is_kernel {
            let params = self.signature.map(|signature| &signature.params[..]);
            let row = matches!(crowd, Crowd::Few | Crowd::Aliased).then_some(turn);
            launch.args = arguments::choose(&mut filler, params, &self.defaults.args, row);
            if crowd == Crowd::Aliased {
                file.buffers.extend(arguments::share_one_buffer(
                    &mut launch.args,
                    params.unwrap_or_default(),
                ));
            }
        }
        if self.sets_registers {
            let items = launch.grid.iter().copied().fold(1, u32::saturating_mul);
            launch.regs =
                registers::choose(&mut filler, &self.slots, items.min(MAX_GROUP_SIZE), turn);
        }
        let convention = self.signature.map(|signature| signature.convention);
        if self.target.r600().is_some() && matches!(convention, Some(CallingConv::Shader(_))) {
            let floats = Spec::Buffer(Element::F32, CBUF_FLOATS, Fill::Random(None));
            launch.cbufs.extend([(0, floats.clone()), (1, floats)]);
        }
        file
    }

    /// Sets the sizes that the user and the function leave open.
    fn set_shape(&self, launch: &mut Launch, crowd: Crowd, dice: &mut Dice) {
        let wave = self.target.wave();
        if crowd == Crowd::Partial && !self.is_kernel && launch.exec.is_none() {
            launch.exec = Some((dice.bits() | 0b10) & wave.full_mask());
        }
        // Only a size that the kernel requires is chosen in three dimensions.
        let is_fixed = self.defaults.group.len() == 3;
        let is_given = !launch.grid.is_empty() || !launch.group.is_empty();
        if is_fixed || is_given {
            launch.grid.extend(&self.defaults.grid);
            launch.group.extend(&self.defaults.group);
            if !is_given && crowd == Crowd::Many {
                launch.grid = launch.group.iter().map(|size| 2 * size).collect();
            }
            return;
        }
        let [least, most] =
            self.group_sizes(if crowd == Crowd::Full { MAX_GROUP_SIZE } else { 256 });
        let is_callable = self.signature.is_some_and(|own| own.convention == CallingConv::Callable);
        let shape = match crowd {
            Crowd::Many if self.is_kernel && (least..=most).contains(&72) => {
                Some(([12, 8, 6], [6, 4, 3]))
            }
            Crowd::Many | Crowd::Long if self.is_kernel => {
                Some(([2 * most.min(least.max(256)), 1, 1], [most.min(least.max(256)), 1, 1]))
            }
            Crowd::Full => Some(([most, 1, 1], [most, 1, 1])),
            Crowd::Scattered => Some(([5 * least, 3, 2], [least, 1, 1])),
            Crowd::Many if is_callable => {
                Some(([4, 4, wave.lanes() / 16], [4, 4, wave.lanes() / 16]))
            }
            _ => None,
        };
        if let Some((grid, group)) = shape {
            (launch.grid, launch.group) = (grid.into(), group.into());
            return;
        }
        let size = match (crowd, self.is_kernel) {
            (Crowd::Few, true) | (Crowd::Aliased, _) => 1,
            (Crowd::Few, false) => 1 + u32::from(dice.chance(75)),
            (Crowd::Partial, true) => 37,
            (_, true) => 64,
            (_, false) => wave.lanes(),
        };
        let size = if self.is_kernel { size.clamp(least, most) } else { size };
        (launch.grid, launch.group) = (vec![size], vec![size]);
    }

    /// The least and the most work-items that a kernel's work-group may have: up to `usual`, unless
    /// it says.
    fn group_sizes(&self, usual: u32) -> [u32; 2] {
        let stated = || {
            let sizes = self.signature?.attribute("amdgpu-flat-work-group-size")?;
            let (least, most) = sizes.split_once(',')?;
            Some([least.trim().parse().ok()?, most.trim().parse().ok()?])
        };
        let is_valid =
            |&[least, most]: &[u32; 2]| 1 <= least && least <= most && most <= MAX_GROUP_SIZE;
        stated().filter(is_valid).unwrap_or([1, usual])
    }
}

fn is_small(style: Style) -> bool {
    matches!(style, Style::UpTo(_))
}

/// The launches to try, the most telling first. Code that `diverges` gets more of the small numbers
/// on which its loops end.
fn plans(shares_inputs: bool, diverges: bool, may_alias: bool) -> Vec<Plan> {
    let mut plans = Vec::<Plan>::new();
    let mut add = |style: Style, crowd: Crowd| {
        let is_alike = |plan: &&Plan| {
            std::mem::discriminant(&plan.style) == std::mem::discriminant(&style)
                && (plan.crowd == Crowd::Few) == (crowd == Crowd::Few)
        };
        plans.push(Plan { style, crowd, turn: plans.iter().filter(is_alike).count() as u32 });
    };
    add(Style::UpTo(3), Crowd::Few);
    let extra =
        [3, 1, 7, 15].map(Style::UpTo).into_iter().cycle().take(if diverges { 16 } else { 0 });
    for (index, style) in STYLES.into_iter().chain(extra).enumerate() {
        add(
            style,
            match index % 12 {
                3 | 7 | 9 => Crowd::Partial,
                11 => Crowd::Many,
                5 if index == 5 => Crowd::Long,
                _ => Crowd::Whole,
            },
        );
        // Small launches come early too, as many kernels race with more than one work-item.
        if (shares_inputs || index < 4) && index < 2 * STYLES_OF_FEW.len() {
            add(STYLES_OF_FEW[index % STYLES_OF_FEW.len()], Crowd::Few);
        }
    }
    if may_alias {
        [Style::UpTo(1), Style::UpTo(3), Style::Random]
            .into_iter()
            .for_each(|style| add(style, Crowd::Aliased));
    }
    if shares_inputs {
        (0..CROSSED * CROSSED).for_each(|_| add(Style::Crossed, Crowd::Few));
        STYLES_OF_FEW.into_iter().for_each(|style| add(style, Crowd::Few));
    }
    plans
}
