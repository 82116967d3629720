//! Moves an instruction down to the block that needs its result, so that it runs less often.
//!
//! What may move depends on how the instruction relates to exec; see [`Kind`]. Two rules hold for
//! all: nothing goes before the instruction that restores exec, and no use of a scalar that varies
//! in a cycle leaves that cycle if lanes leave it at different times, as each lane must see the
//! value of its own last iteration. Only registers with one definition are considered, so the
//! function need not be in SSA form.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavesim_isa::gcn::{Flags, Unit};

use super::query::{self, Site, Usage};
use super::{Pseudo, SiInst, Special};
use crate::liveness::Liveness;
use wavesim_mir::analysis::{Cfg, Cycle, Cycles, Dominators, PostDominators};
use wavesim_mir::tables::filled;
use wavesim_mir::{
    Block, Common, Function, Inst, Opcode, PhysReg, Reg, RegClass, RegFile, RegFlags, RegOperand,
    VReg,
};

use crate::{Bug, CompileError, Context, Options};

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    if function.layout.len() == 1 {
        return Ok(());
    }
    let cfg = Cfg::new(function);
    let mut sinker = Sinker::new(function, &cfg, context.options);
    let mut arrivals: SecondaryMap<Block, Vec<Site>> = SecondaryMap::new();
    for &block in cfg.reverse_post_order().iter().rev() {
        for site in (0..function[block].insts.len()).rev().map(|index| Site { block, index }) {
            if let Some(target) = sinker.target(site) {
                sinker.moved.insert(site, target);
                arrivals[target].push(site);
            }
        }
    }
    let mut rebuilt = Vec::new();
    let left = sinker.moved.keys().map(|site| site.block);
    let mut changed: Vec<Block> = sinker.moved.values().copied().chain(left).collect();
    changed.sort();
    changed.dedup();
    for block in changed {
        let own = |indices: std::ops::Range<usize>| {
            indices
                .map(|index| Site { block, index })
                .filter(|site| !sinker.moved.contains_key(site))
        };
        let Landing { index, .. } = sinker.landing(block);
        let order = own(0..index)
            .chain(arrivals[block].iter().rev().copied())
            .chain(own(index..function[block].insts.len()));
        rebuilt.push((block, order.map(|site| function[site].clone()).collect()));
    }
    if !rebuilt.is_empty() {
        rebuilt.into_iter().for_each(|(block, insts)| function[block].insts = insts);
        function
            .for_each_inst_mut(|inst| inst.regs_mut().for_each(|r| r.flags -= RegFlags::KILLED));
    }
    Ok(())
}

/// How an instruction relates to exec.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Not at all.
    Scalar,
    /// Each active lane computes its own result, so any exec will do that covers the users.
    LaneWise,
    /// A compare, a cross-lane operation or another reader of exec, which must not change.
    WholeMask,
    /// `SI_IF_BREAK`. One for an outer cycle belongs after the inner cycle's lanes have rejoined.
    Break,
}

/// Where sunk instructions go in a block.
#[derive(Clone, Copy)]
struct Landing {
    /// After the `PHI`s and the restores of exec.
    index: usize,
    /// Whether the block widens exec on entry.
    restores: bool,
    /// Whether exec then stays as it is until the terminators.
    steady: bool,
}

impl Landing {
    fn new(insts: &[Inst]) -> Self {
        let changes_exec = |inst: &Inst| query::writes_exec(inst) && !inst.opcode.is_terminator();
        let restores_exec = |inst: &Inst| {
            let is_scalar = inst.op().is_some_and(|op| op.row().unit() == Unit::Salu);
            inst.is(Pseudo::SI_END_CF) || is_scalar && changes_exec(inst)
        };

        let index =
            insts.iter().take_while(|inst| inst.is(Common::Phi) || restores_exec(inst)).count();
        Self {
            index,
            restores: insts.iter().any(|inst| restores_exec(inst) || inst.is(Pseudo::SI_ELSE)),
            steady: !insts[index..].iter().any(changes_exec),
        }
    }
}

struct Sinker<'a> {
    function: &'a Function,
    options: &'a Options,
    cfg: &'a Cfg,
    dominators: Dominators,
    post_dominators: OnceCell<PostDominators>,
    cycles: Cycles,
    divergent_exits: SecondaryMap<Cycle, bool>,
    usage: Usage,
    /// That of SCC, which is seldom asked for.
    liveness: OnceCell<Liveness>,
    landings: SecondaryMap<Block, OnceCell<Landing>>,
    moved: FxHashMap<Site, Block>,
    /// Whether the function sets its floating-point mode anywhere.
    changes_mode: bool,
}

impl<'a> Sinker<'a> {
    fn new(function: &'a Function, cfg: &'a Cfg, options: &'a Options) -> Self {
        let cycles = Cycles::new(cfg);

        let mut divergent_exits = SecondaryMap::new();
        for &block in cfg.reverse_post_order() {
            let data = &function[block];
            if data.insts[data.first_terminator()..].iter().any(|i| query::reads(i, PhysReg::EXEC))
            {
                let left = cfg.successors(block).iter().flat_map(|&to| cycles.left(block, to));
                left.for_each(|cycle| divergent_exits[cycle] = true);
            }
        }
        Self {
            function,
            options,
            cfg,
            dominators: Dominators::new(cfg),
            post_dominators: OnceCell::new(),
            cycles,
            divergent_exits,
            usage: Usage::new(function),
            liveness: OnceCell::new(),
            landings: filled(function.blocks.len()),
            moved: FxHashMap::default(),
            changes_mode: function.insts().any(|inst| query::writes(inst, Special::Mode)),
        }
    }

    fn landing(&self, block: Block) -> Landing {
        *self.landings[block].get_or_init(|| Landing::new(&self.function[block].insts))
    }

    fn needs_scc_before(&self, block: Block, index: usize) -> bool {
        let compute = || Liveness::of_physical(self.function, self.cfg, &[RegFile::Scc]);
        self.liveness.get_or_init(compute).is_live_before(PhysReg::SCC, block, index)
    }

    /// The block that the instruction at `site` should move to.
    fn target(&self, site: Site) -> Option<Block> {
        let inst = &self.function[site];
        let result = inst.results().first()?.vreg()?;
        let users = &self.usage.uses[result];
        // Most results are needed at once.
        let stays = |user: &Site| user.index > site.index && !self.moved.contains_key(user);
        if users.iter().any(|user| user.block == site.block && stays(user)) {
            return None;
        }
        let blocks = || users.iter().flat_map(|&user| self.needs_in(user, result));
        if blocks().any(|block| block == site.block || !self.cfg.is_reachable(block)) {
            return None;
        }

        let kind = self.kind(site)?;
        let meeting = blocks().reduce(|a, b| self.dominators.common(a, b))?;
        let only_copied =
            || self.usage.uses[result].iter().all(|&u| self.function[u].is(Common::Copy));
        let may_enter_cycles =
            self.options.sink_into_cycles && !inst.is(Common::ImplicitDef) && only_copied();
        let below =
            |block: &Block| *block != site.block && self.dominators.dominates(site.block, *block);
        let mut candidates = self.dominators.ancestors(meeting).take_while(below);
        let target = candidates.find(|&block| {
            let enters = self.cycles.left(block, site.block).next().is_some();
            let leaves = self.cycles.left(site.block, block).next().is_some();
            if enters {
                may_enter_cycles
            } else {
                let tree = self.post_dominators.get_or_init(|| PostDominators::new(self.cfg));
                leaves || !tree.post_dominates(block, site.block)
            }
        })?;
        let holds_all_users = blocks().all(|block| block == target);
        (self.exec_allows(kind, site, target, holds_all_users)
            && self.can_land(site, result, target)
            && (kind == Kind::Break || self.scalars_stay_valid(site, target)))
        .then_some(target)
    }

    /// The blocks in which `user` needs `vreg`: for a `PHI`, the predecessors that supply it.
    fn needs_in(&self, user: Site, vreg: VReg) -> impl Iterator<Item = Block> {
        let inst = &self.function[user];
        let is_phi = inst.is(Common::Phi);
        let edges = inst.incoming().filter(move |(value, _)| is_phi && value.reg == vreg.into());
        let own = (!is_phi).then(|| self.moved.get(&user).copied().unwrap_or(user.block));
        edges.map(|(_, from)| from).chain(own)
    }

    /// None for an instruction that cannot move at all.
    fn kind(&self, site: Site) -> Option<Kind> {
        let inst = &self.function[site];
        let is_movable = |operand: &RegOperand| match operand.reg {
            Reg::Virtual(vreg) => {
                self.usage.only_def(vreg).is_some()
                    && self.function[vreg].class != RegClass::LaneBool
                    && (!operand.is_def()
                        || inst.results()[0].vreg() == Some(vreg)
                        || self.usage.uses[vreg].is_empty())
            }
            Reg::Physical(PhysReg::SCC) if operand.is_def() => {
                !self.needs_scc_before(site.block, site.index + 1)
            }
            Reg::Gcn(Special::Mode) if self.changes_mode => false,
            reg => {
                !operand.is_def()
                    && (reg.overlaps(PhysReg::EXEC.into()) || reg.physical().is_none())
            }
        };
        let is_pure = !query::has_side_effects(inst) && !query::has(inst, Flags::LOADS);
        if !is_pure || inst.is(Common::Phi) || !inst.regs().all(is_movable) {
            return None;
        }
        let is_lane_wise = query::is_vector(self.function, inst.results()[0].reg()?.reg)
            && !query::has(inst, Flags::CROSS_LANE)
            && !inst.inputs().iter().any(query::is_exec);
        Some(match inst.opcode {
            _ if inst.is(Pseudo::SI_IF_BREAK) => Kind::Break,
            Opcode::Gcn(opcode) if opcode.equivalent().is_none() => return None,
            _ if is_lane_wise => Kind::LaneWise,
            _ if query::depends_on_exec(self.function, inst) => Kind::WholeMask,
            _ if query::has(inst, Flags::CROSS_LANE) => Kind::WholeMask,
            _ => Kind::Scalar,
        })
    }

    fn exec_allows(&self, kind: Kind, site: Site, target: Block, holds_all_users: bool) -> bool {
        let landing = self.landing(target);
        let follows = self.cfg.predecessors(target) == [site.block];
        let leaves_cycle = self.cycles.left(site.block, target).next().is_some();
        let is_arm = follows && !landing.restores && !leaves_cycle;
        let rest = &self.function[site.block].insts[site.index..];
        match kind {
            Kind::Scalar => true,
            _ if !landing.steady => false,
            Kind::LaneWise => holds_all_users || is_arm,
            Kind::Break if follows && leaves_cycle && landing.restores => true,
            Kind::Break | Kind::WholeMask => is_arm && !rest.iter().any(query::writes_exec),
        }
    }

    /// Whether the landing comes before the users, and SCC is free there if that matters.
    fn can_land(&self, site: Site, result: VReg, target: Block) -> bool {
        let index = self.landing(target).index;
        let is_too_early = |user: &Site| {
            user.block == target && user.index < index && !self.function[*user].is(Common::Phi)
        };
        // A restore that is not first would be split from the top of its block by what it reads.
        let feeds_restore = |user: &Site| {
            let inst = &self.function[*user];
            user.block == target && (inst.is(Pseudo::SI_END_CF) || inst.is(Pseudo::SI_ELSE))
        };
        let destroys_scc = query::writes(&self.function[site], PhysReg::SCC)
            && self.needs_scc_before(target, index);
        !destroys_scc
            && !self.usage.uses[result].iter().any(|u| is_too_early(u) || feeds_restore(u))
    }

    /// Whether every scalar input is invariant in each cycle that lanes leave at different times.
    fn scalars_stay_valid(&self, site: Site, target: Block) -> bool {
        let left = self.cycles.left(site.block, target);
        let Some(cycle) = left.filter(|&cycle| self.divergent_exits[cycle]).last() else {
            return true;
        };
        let scalars =
            self.function[site].uses().filter(|r| !query::is_vector(self.function, r.reg));
        let mut defs = scalars.filter_map(|input| self.usage.only_def(input.reg.virtual_reg()?));
        self.options.injects(Bug::SinkOutOfDivergentLoop)
            || !defs.any(|def| self.cycles.contains(cycle, def.block))
    }
}
