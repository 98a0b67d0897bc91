//! Control flow: branches, switches, merges, loops and returns.

use smallvec::SmallVec;
use tenure_classfile::register_code::{self as code, Instruction, Kind, Operand, Pc, Register, SwitchTable};
use tenure_vm::code::{BranchCounts, Profile};

use super::emit::Condition;
use super::facts::Known;
use super::{Builder, DEAD, Ended, Go, Path, ty_of};
use crate::ir::{BinOp, BlockId, Cc, Op, Reason, Ty, Value};

/// A path that runs less often than this is laid out apart.
const COLD: f32 = 0.002;
/// How many turns a loop without a count is taken to make.
const TURNS: f32 = 4.0;
const MAX_TURNS: f32 = 200.0;
/// With fewer targets, comparisons beat an indirect jump.
const JUMP_TABLE_CASES: usize = 5;

/// A case of a switch, and how often it was taken.
#[derive(Clone, Copy)]
struct Case {
    key: i32,
    target: Pc,
    count: f32,
}

impl Builder<'_, '_> {
    pub fn take_path(&mut self) -> Path {
        std::mem::replace(&mut self.path, Path::new())
    }

    /// Builds the scope's method, starting with the current path.
    pub fn run_scope(&mut self) {
        let (body, first) = (self.scope.body.clone(), self.take_path());
        self.scope.frequency = first.frequency;
        self.scope.arrivals[0].paths.push(first);
        for (rank, &start) in body.blocks.starts.iter().enumerate() {
            let paths = std::mem::take(&mut self.scope.arrivals[rank].paths);
            if paths.is_empty() {
                continue;
            }
            self.scope.pc = start;
            self.merge(paths, body.live.at(start).iter());
            if let Some(written) = body.blocks.written_in_loop(rank) {
                self.start_loop(
                    rank,
                    body.live.at(start).iter().filter(|register| written[register.index()]),
                );
            }
            while self.instruction(&body.code, body.code.instructions[self.scope.pc as usize]).is_ok() {
                self.scope.pc += 1;
                if body.blocks.is_start(self.scope.pc) {
                    self.goto(self.scope.pc);
                    break;
                }
            }
        }
    }

    /// Makes the current path the join of `paths`, which agree on all registers but `live` ones.
    pub fn merge(&mut self, mut paths: Vec<Path>, live: impl Iterator<Item = Register>) {
        if paths.len() == 1 {
            self.path = paths.swap_remove(0);
            return;
        }
        let ends: SmallVec<[BlockId; 4]> = paths.iter().map(|path| path.block).collect();
        let dominator =
            ends.iter().copied().reduce(|a, b| self.graph.common_dominator(a, b)).expect("not empty");
        let (block, others) = (self.graph.add_block(dominator), paths.split_off(1));
        self.graph[block].cold = ends.iter().all(|&end| self.graph[end].cold);
        for &end in &ends {
            self.graph.jump(end, block);
        }
        self.path = Path { block, ..paths.swap_remove(0) };
        for other in &others {
            self.path.memory.retain(|entry| other.memory.contains(entry));
            self.path.checkpoint = self.path.checkpoint.filter(|&state| other.checkpoint == Some(state));
            self.path.frequency += other.frequency;
        }
        for register in live {
            let inputs = others.iter().map(|other| other.registers[register.index()]);
            let inputs: SmallVec<[Value; 4]> = [self.get(register)].into_iter().chain(inputs).collect();
            let joined = if inputs.contains(&DEAD) { DEAD } else { self.join(&ends, &inputs) };
            self.set(register, joined);
        }
    }

    pub fn join(&mut self, ends: &[BlockId], inputs: &[Value]) -> Value {
        let ty = self.graph[inputs[0]].ty;
        let same = inputs.iter().all(|&input| input == inputs[0]);
        let joined = if same { inputs[0] } else { self.graph.add_phi(self.path.block, ty, inputs) };
        if ty == Ty::Ref {
            let is_null = |input: Value| self.graph.constant_of(input).is_some();
            let objects = ends.iter().zip(inputs).filter(|&(_, &input)| !is_null(input));
            let known =
                objects.map(|(&end, &input)| self.known_in(end, input)).reduce(Known::or).unwrap_or_default();
            self.learn(
                joined,
                Known { non_null: known.non_null && !inputs.iter().any(|&input| is_null(input)), ..known },
            );
        }
        joined
    }

    fn start_loop(&mut self, rank: usize, changing: impl Iterator<Item = Register>) {
        let pc = self.scope.pc;
        // The interpreter enters compiled code at a loop header, so resume past it, or it might never go on.
        let is_entry_point = self.scope.body.code.instructions[pc as usize] == Instruction::LoopHeader;
        let entry_state = self.state_before(pc + Pc::from(is_entry_point));
        let header = self.graph.add_block(self.path.block);
        let jump = self.graph.jump(self.path.block, header);
        self.graph[jump].state = Some(entry_state);
        self.graph[header].cold = false;
        self.path = Path { block: header, memory: Vec::new(), checkpoint: None, ..self.take_path() };
        let counts =
            is_entry_point.then(|| self.hint(|profile, pc| (profile.loop_count(pc), profile.invocations())));
        self.path.frequency = match counts {
            Some((turns @ 1.., runs)) => {
                self.scope.frequency * (turns as f32 / runs.max(1) as f32).min(MAX_TURNS)
            }
            _ => self.path.frequency * TURNS,
        };
        let changing: Vec<u16> =
            changing.filter(|&register| self.get(register) != DEAD).map(|register| register.0).collect();
        for register in changing.iter().copied().map(Register) {
            let first = self.get(register);
            let phi = self.graph.add_phi(header, self.graph[first].ty, &[first]);
            self.set(register, phi);
        }
        self.scope.arrivals[rank].header = Some((header, changing));
        let state = self.state_before(pc);
        self.append_with(state, Op::Poll, Ty::Void, &[]);
    }

    /// Hands the current path to the block at `pc`. Where that block's outcome is already plain for this
    /// path, the path goes straight on, and keeps what it knows.
    pub fn goto(&mut self, mut pc: Pc) -> Ended {
        let (body, resume_at) = (self.scope.body.clone(), self.scope.pc);
        loop {
            self.scope.pc = pc;
            let Some(rank) = body.blocks.rank(pc) else {
                self.path.checkpoint = None;
                self.deoptimize(Reason::Expected);
                break;
            };
            let next = match body.code.instructions[pc as usize] {
                _ if body.blocks.written_in_loop(rank).is_some() => None,
                Instruction::Goto { target } => Some(target),
                Instruction::Branch { condition, kind, lhs, rhs, target } => {
                    let condition = self.condition(condition, kind, lhs, rhs);
                    self.decide(condition).map(|taken| if taken { target } else { pc + 1 })
                }
                exit @ (Instruction::Return { .. } | Instruction::ReturnVoid)
                    if self.scope.lock.is_none() =>
                {
                    let _ = self.instruction(&body.code, exit);
                    break;
                }
                _ => None,
            };
            match next {
                Some(next) => pc = next,
                None => {
                    self.arrive(rank);
                    break;
                }
            }
        }
        self.scope.pc = resume_at;
        Ended
    }

    fn arrive(&mut self, rank: usize) {
        let path = self.take_path();
        let arrivals = &mut self.scope.arrivals[rank];
        let Some((header, changing)) = &arrivals.header else { return arrivals.paths.push(path) };
        self.graph.jump(path.block, *header);
        for (index, &register) in changing.iter().enumerate() {
            let phi = self.graph[*header].phis[index];
            self.graph[phi].args.push(path.registers[usize::from(register)]);
        }
    }

    pub fn operand(&mut self, operand: Operand, ty: Ty) -> Value {
        match operand {
            Operand::Register(register) => self.get(register),
            Operand::Constant(constant) => self.graph.constant(ty, constant.into()),
        }
    }

    pub fn condition(
        &mut self,
        condition: code::Condition,
        kind: Kind,
        lhs: Register,
        rhs: Operand,
    ) -> Condition {
        let cc = match condition {
            code::Condition::Equal => Cc::Eq,
            code::Condition::NotEqual => Cc::Ne,
            code::Condition::Less => Cc::Lt,
            code::Condition::GreaterOrEqual => Cc::Ge,
            code::Condition::Greater => Cc::Gt,
            code::Condition::LessOrEqual => Cc::Le,
        };
        let condition = Condition(cc, self.get(lhs), self.operand(rhs, ty_of(kind)));
        self.simplify(condition)
    }

    /// A path through a new successor of `from`, which has `share` of its frequency.
    fn offshoot(&mut self, from: BlockId, mut path: Path, share: f32) -> Path {
        path.block = self.graph.add_successor(from);
        path.frequency *= share;
        self.graph[path.block].cold |= share < COLD;
        path
    }

    /// Splits the current path, which goes on where an undecided `condition` holds. Returns the other side.
    pub fn fork(&mut self, condition: Condition, probability: f32) -> Path {
        let (Condition(cc, a, b), from) = (condition, self.path.block);
        self.append(Op::Branch { cc, likely: probability > 0.5 }, Ty::Void, &[a, b]);
        let path = self.take_path();
        let yes = self.offshoot(from, path.clone(), probability);
        self.path = self.offshoot(from, path, 1.0 - probability);
        self.assume(condition.negated());
        let no = std::mem::replace(&mut self.path, yes);
        self.assume(condition);
        no
    }

    /// Runs `then` on the side where `condition` holds, and goes on with the other side.
    pub fn divert(
        &mut self,
        condition: Condition,
        probability: f32,
        then: impl FnOnce(&mut Self) -> Ended,
    ) -> Go {
        match self.decide(condition) {
            Some(true) => Err(then(self)),
            Some(false) => Ok(()),
            None => {
                let other = self.fork(condition, probability);
                then(self);
                self.path = other;
                Ok(())
            }
        }
    }

    pub fn branch(&mut self, condition: Condition, target: Pc) -> Go {
        let BranchCounts { taken, not_taken } = self.hint(Profile::branch);
        if self.policy.prunes && (taken == 0) != (not_taken == 0) && self.decide(condition).is_none() {
            self.guard(if taken == 0 { condition.negated() } else { condition }, Reason::Unseen)?;
            return if taken == 0 { Ok(()) } else { Err(self.goto(target)) };
        }
        let probability = (f32::from(taken) + 0.5) / (f32::from(taken) + f32::from(not_taken) + 1.0);
        self.divert(condition, probability, |this| this.goto(target))
    }

    pub fn switch(&mut self, key: Value, table: &SwitchTable) -> Ended {
        if let Some(key) = self.graph.constant_of(key) {
            return self.goto(
                table.cases.iter().find(|case| i64::from(case.0) == key).map_or(table.default, |case| case.1),
            );
        }
        let mut counts: Vec<u16> = self.hint(|profile, pc| profile.switch(pc).collect());
        counts.resize(table.cases.len() + 1, 0);
        let prunes = self.policy.prunes && counts.iter().any(|&count| count != 0);
        let targets = || table.cases.iter().map(|case| case.1).chain([table.default]);
        let seen: SmallVec<[Pc; 16]> =
            targets().zip(&counts).filter(|(_, count)| **count != 0).map(|(target, _)| target).collect();
        // Cases that are left out deoptimise, and so does the default if it is left out too.
        let survives = |target: Pc| if !prunes || seen.contains(&target) { target } else { Pc::MAX };
        let default = survives(table.default);
        let cases = table.cases.iter().zip(&counts).map(|(&(key, target), &count)| Case {
            key,
            target: survives(target),
            count: count.into(),
        });
        let (cases, rest): (Vec<Case>, Vec<Case>) = cases.partition(|case| case.target != default);
        let count = rest.iter().map(|case| case.count).sum::<f32>() + f32::from(counts[table.cases.len()]);
        self.checkpoint();
        self.dispatch(key, &cases, Case { key: 0, target: default, count })
    }

    fn take_case(&mut self, target: Pc) -> Ended {
        if target == Pc::MAX { self.deoptimize(Reason::Unseen) } else { self.goto(target) }
    }

    fn dispatch(&mut self, key: Value, cases: &[Case], default: Case) -> Ended {
        let weight = |cases: &[Case]| cases.iter().map(|case| case.count + 0.5).sum::<f32>();
        let mut total = weight(cases) + default.count + 0.5;
        if cases.len() < JUMP_TABLE_CASES {
            let mut likeliest_first = SmallVec::<[Case; JUMP_TABLE_CASES]>::from_slice(cases);
            likeliest_first.sort_by(|a, b| b.count.total_cmp(&a.count));
            for case in likeliest_first {
                let matches = self.compare(Cc::Eq, key, case.key.into());
                if let Err(ended) =
                    self.divert(matches, weight(&[case]) / total, |this| this.take_case(case.target))
                {
                    return ended;
                }
                total -= weight(&[case]);
            }
            return self.take_case(default.target);
        }
        let span = i64::from(cases[cases.len() - 1].key) - i64::from(cases[0].key) + 1;
        if span <= 8 * cases.len() as i64 {
            return self.jump_table(key, cases, default, total);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (is_low, half) =
            (self.compare(Cc::Lt, key, high[0].key.into()), Case { count: default.count / 2.0, ..default });
        match self.divert(is_low, (weight(low) + half.count) / total, |this| this.dispatch(key, low, half)) {
            Ok(()) => self.dispatch(key, high, half),
            Err(ended) => ended,
        }
    }

    fn jump_table(&mut self, key: Value, cases: &[Case], default: Case, total: f32) -> Ended {
        let mut targets = vec![(default.target, default.count + 0.5)];
        let mut table = Vec::new();
        for case in cases {
            let successor =
                targets.iter().position(|target| target.0 == case.target).unwrap_or(targets.len());
            targets.resize(targets.len().max(successor + 1), (case.target, 0.0));
            targets[successor].1 += case.count + 0.5;
            table.resize(case.key.abs_diff(cases[0].key) as usize, 0);
            table.push(successor as u32);
        }
        let index = self.with_constant(BinOp::Sub, key, cases[0].key.into());
        self.append(Op::Switch(self.graph.tables.len() as u32), Ty::Void, &[index]);
        self.graph.tables.push(table);
        let path = self.take_path();
        for (target, count) in targets {
            self.path = self.offshoot(path.block, path.clone(), count / total);
            self.take_case(target);
        }
        Ended
    }

    pub fn leave(&mut self, result: Option<Value>) -> Ended {
        if let Some(lock) = self.scope.lock {
            self.unlock(lock);
        }
        if self.scope.caller.is_some() {
            let path = self.take_path();
            self.scope.returns.push((path, result));
        } else {
            self.append(Op::Return, Ty::Void, result.as_slice());
        }
        Ended
    }
}
