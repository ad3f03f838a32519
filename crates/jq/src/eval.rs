//! Runs an expression.
//!
//! jq is lazy, and this is eager, so that the stack is never deeper than the expression. To give the
//! same answers, an expression that fails keeps the outputs from before its failure, and whoever
//! takes them meets the failure only after the last one.

use jaq_core::path::Opt;
use serde_json::Value;

use crate::{
    Segment,
    budget::{Budget, Outcome, Stop},
    expr::{Expr, Step},
    function::Function,
    item::{Item, Places},
    pattern::Patterns,
    value::is_true,
};

pub(crate) fn paths(expr: &Expr, object: &Value) -> Outcome<Vec<Vec<Segment>>> {
    let (places, root) = Places::of(object);
    let mut run = Run {
        places,
        budget: Budget::new(),
        patterns: Patterns::default(),
        variables: Vec::new(),
    };
    let (mut items, mut paths) = (Vec::new(), Vec::new());
    run.eval(expr, &root, &mut items)?;
    for item in &items {
        run.places.trace(item, &mut run.budget, &mut paths)?;
    }
    Ok(paths)
}

struct Run<'a> {
    places: Places<'a>,
    budget: Budget,
    patterns: Patterns,
    variables: Vec<Item<'a>>,
}

type Items<'a> = Vec<Item<'a>>;

impl<'a> Run<'a> {
    fn eval(&mut self, expr: &'a Expr, input: &Item<'a>, out: &mut Items<'a>) -> Outcome {
        self.budget.steps(1)?;
        match expr {
            Expr::Identity => out.push(input.clone()),
            Expr::Literal(value) => out.push(Item::Borrowed(value)),
            Expr::Variable(index) => {
                out.extend(self.variables.get(*index).map(|item| item.seen_from(input)))
            }
            Expr::Descendants => return self.descendants(input, out),
            Expr::Comma(exprs) => {
                return exprs
                    .iter()
                    .try_for_each(|expr| self.eval(expr, input, out));
            }
            Expr::Pipe(pair) => {
                return self.for_each(&pair[0], input, |run, item| run.eval(&pair[1], &item, out));
            }
            Expr::Bind(pair) => return self.bind(pair, input, out),
            Expr::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                return self.for_each(condition, input, |run, verdict| {
                    run.eval(if is_true(&verdict) { then } else { otherwise }, input, out)
                });
            }
            Expr::Alternative(pair) => return self.alternative(pair, input, out),
            Expr::Try(body) => return forgive(self.eval(body, input, out)),
            Expr::Collect(body) => return self.collect(body, input, out),
            Expr::Limit(pair) => return self.limit(pair, input, out),
            Expr::Last(body) => return self.last(body, input, out),
            Expr::Step(step, optional, operands) => {
                return self.step(*step, *optional, operands, input, out);
            }
            Expr::Call(function, operands) => return self.call(*function, operands, input, out),
        }
        Ok(())
    }

    /// An expression's outputs, and whether it failed after them.
    fn outputs(&mut self, expr: &'a Expr, input: &Item<'a>) -> Outcome<(Items<'a>, Outcome)> {
        let mut items = Vec::new();
        match self.eval(expr, input, &mut items) {
            Err(refused @ Stop::Refused(_)) => Err(refused),
            end => Ok((items, end)),
        }
    }

    fn for_each(
        &mut self,
        expr: &'a Expr,
        input: &Item<'a>,
        mut take: impl FnMut(&mut Self, Item<'a>) -> Outcome,
    ) -> Outcome {
        let (items, end) = self.outputs(expr, input)?;
        for item in items {
            take(self, item)?;
        }
        end
    }

    /// Takes every combination of the operands' outputs, the first operand changing fastest.
    fn for_each_combination(
        &mut self,
        operands: &'a [Expr],
        input: &Item<'a>,
        take: &mut dyn FnMut(&mut Self, &[Item<'a>]) -> Outcome,
    ) -> Outcome {
        // Each operand's outputs, how it ended, and the output in use.
        let mut wheels = Vec::with_capacity(operands.len());
        for operand in operands.iter().rev() {
            let (items, end) = self.outputs(operand, input)?;
            if items.is_empty() {
                // The operands outside it still run to their ends.
                return wheels
                    .into_iter()
                    .fold(end, |end, (_, outer, _)| end.and(outer));
            }
            wheels.push((items, end, 0));
        }
        wheels.reverse();
        let mut chosen = Vec::with_capacity(wheels.len());
        'combinations: loop {
            chosen.clear();
            chosen.extend(
                wheels
                    .iter()
                    .filter_map(|(items, _, at)| items.get(*at).cloned()),
            );
            take(self, &chosen)?;
            for (items, end, at) in &mut wheels {
                *at = (*at + 1) % items.len();
                if *at > 0 {
                    self.budget.steps(operands.len())?;
                    continue 'combinations;
                }
                std::mem::replace(end, Ok(()))?;
            }
            return Ok(());
        }
    }

    fn call(
        &mut self,
        function: Function,
        operands: &'a [Expr],
        input: &Item<'a>,
        out: &mut Items<'a>,
    ) -> Outcome {
        self.for_each_combination(operands, input, &mut |run, arguments| {
            let arguments: Vec<&Value> = arguments.iter().map(|argument| &**argument).collect();
            out.extend(
                function
                    .apply(input, &arguments, &mut run.budget, &mut run.patterns)?
                    .map(Item::from),
            );
            Ok(())
        })
    }

    fn step(
        &mut self,
        step: Step,
        optional: Opt,
        operands: &'a [Expr],
        input: &Item<'a>,
        out: &mut Items<'a>,
    ) -> Outcome {
        self.for_each_combination(operands, input, &mut |run, operands| match optional {
            Opt::Optional => forgive(run.step_into(step, operands, out)),
            Opt::Essential => run.step_into(step, operands, out),
        })
    }

    fn step_into(&mut self, step: Step, operands: &[Item<'a>], out: &mut Items<'a>) -> Outcome {
        let Self { places, budget, .. } = self;
        match (step, operands) {
            (Step::Each, [item]) => places.each(item, budget, out)?,
            (Step::Index, [item, key]) => out.push(places.index(item, key, budget)?),
            (Step::Slice, [item, from, to]) => out.push(Places::slice(item, from, to, budget)?),
            (Step::Path, [item, keys]) => {
                let keys = keys.as_array().ok_or(Stop::Failed)?;
                budget.steps(keys.len())?;
                out.push(
                    keys.iter()
                        .try_fold(item.clone(), |item, key| places.index(&item, key, budget))?,
                );
            }
            _ => return Err(Stop::Failed),
        }
        Ok(())
    }

    fn descendants(&mut self, input: &Item<'a>, out: &mut Items<'a>) -> Outcome {
        let mut pending = vec![input.clone()];
        while let Some(item) = pending.pop() {
            let before = pending.len();
            forgive(self.places.each(&item, &mut self.budget, &mut pending))?;
            pending[before..].reverse();
            out.push(item);
        }
        Ok(())
    }

    fn bind(
        &mut self,
        [source, body]: &'a [Expr; 2],
        input: &Item<'a>,
        out: &mut Items<'a>,
    ) -> Outcome {
        self.for_each(source, input, |run, item| {
            run.variables.push(item);
            let end = run.eval(body, input, out);
            run.variables.pop();
            end
        })
    }

    fn alternative(
        &mut self,
        [wanted, fallback]: &'a [Expr; 2],
        input: &Item<'a>,
        out: &mut Items<'a>,
    ) -> Outcome {
        let before = out.len();
        let (items, end) = self.outputs(wanted, input)?;
        out.extend(items.into_iter().filter(|item| is_true(item)));
        end?;
        if out.len() == before {
            self.eval(fallback, input, out)
        } else {
            Ok(())
        }
    }

    fn collect(&mut self, body: &'a Expr, input: &Item<'a>, out: &mut Items<'a>) -> Outcome {
        let mut items = Vec::new();
        self.eval(body, input, &mut items)?;
        let copies = items
            .iter()
            .map(|item| self.budget.copy(item))
            .collect::<Outcome<_>>()?;
        out.push(Value::Array(copies).into());
        Ok(())
    }

    fn limit(
        &mut self,
        [count, body]: &'a [Expr; 2],
        input: &Item<'a>,
        out: &mut Items<'a>,
    ) -> Outcome {
        self.for_each(count, input, |run, count| {
            let count = count
                .as_f64()
                .filter(|count| *count >= 0.0)
                .ok_or(Stop::Failed)?
                .ceil() as usize;
            let (items, end) = run.outputs(body, input)?;
            let enough = items.len() >= count;
            out.extend(items.into_iter().take(count));
            if enough { Ok(()) } else { end }
        })
    }

    fn last(&mut self, body: &'a Expr, input: &Item<'a>, out: &mut Items<'a>) -> Outcome {
        let mut items = Vec::new();
        self.eval(body, input, &mut items)?;
        // In Argo CD's jq it passes through a variable.
        out.extend(items.last().map(|item| item.seen_from(input)));
        Ok(())
    }
}

fn forgive(outcome: Outcome) -> Outcome {
    match outcome {
        Err(Stop::Failed) => Ok(()),
        other => other,
    }
}
