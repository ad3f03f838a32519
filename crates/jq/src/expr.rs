//! The part of jq that we run, and the way to it from the syntax tree. All else is refused here.

use jaq_core::{
    load::{
        lex::StrPart,
        parse::{BinaryOp, Pattern, Term},
    },
    ops::{Cmp, Math},
    path::{Opt, Part},
};
use serde_json::Value;

use crate::{Cause, function::Function, syntax::within};

const MAX_DEPTH: usize = 100;

#[derive(Debug)]
pub(crate) enum Expr {
    Identity,
    Descendants,
    Literal(Value),
    /// By the number of variables bound outside it.
    Variable(usize),
    Bind(Box<[Expr; 2]>),
    Pipe(Box<[Expr; 2]>),
    Comma(Vec<Expr>),
    Alternative(Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Try(Box<Expr>),
    Collect(Box<Expr>),
    /// The first outputs of the second expression, as many as the first says.
    Limit(Box<[Expr; 2]>),
    Last(Box<Expr>),
    /// The first expression gives the values to step into, and the others the step's operands.
    Step(Step, Opt, Vec<Expr>),
    Call(Function, Vec<Expr>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Each,
    Index,
    Slice,
    Path,
}

type Syntax<'s> = Term<&'s str>;
type Lowered = Result<Expr, Cause>;

pub(crate) fn lower(term: &Syntax<'_>) -> Lowered {
    Scope {
        variables: Vec::new(),
        depth: 0,
    }
    .lower(term)
}

struct Scope<'s> {
    variables: Vec<&'s str>,
    depth: usize,
}

impl<'s> Scope<'s> {
    fn lower(&mut self, term: &Syntax<'s>) -> Lowered {
        let outer = self.depth;
        self.deepen(1)?;
        let expr = match term {
            Term::Id => Ok(Expr::Identity),
            Term::Recurse => Ok(Expr::Descendants),
            Term::Num(digits) => number(digits),
            Term::Str(None, parts) => self.string(parts),
            Term::Arr(None) => Ok(Expr::Literal(Value::Array(Vec::new()))),
            Term::Arr(Some(items)) => self.lower(items).map(collect),
            Term::Obj(fields) => self.object(fields),
            Term::Neg(operand) => self.lower(operand).map(negate),
            Term::BinOp(_, BinaryOp::Comma, _) => self.comma(term),
            Term::BinOp(left, operator, right) => self.binary(left, operator, right),
            Term::TryCatch(body, handler) => self.attempt(body, handler.as_deref()),
            Term::IfThenElse(branches, otherwise) => self.branches(branches, otherwise.as_deref()),
            Term::Var(name) => self.variable(name),
            Term::Call(name, arguments) => self.call(name, arguments),
            Term::Path(base, path) => self.path(base, &path.0),
            Term::Str(Some(word), _) | Term::Fold(word, ..) => unsupported(word),
            Term::Label(..) | Term::Break(_) => unsupported("label"),
            Term::Def(..) => unsupported("def"),
        };
        self.depth = outer;
        expr
    }

    /// Also counts the lists in the syntax that become nesting here.
    fn deepen(&mut self, levels: usize) -> Result<(), Cause> {
        self.depth += levels;
        within(self.depth, MAX_DEPTH, "operations in one chain")
    }

    fn variable(&self, name: &str) -> Lowered {
        let index = self.variables.iter().rposition(|bound| *bound == name);
        index
            .map(Expr::Variable)
            .ok_or_else(|| Cause::Undefined(name.to_owned()))
    }

    fn string(&mut self, parts: &[StrPart<&'s str, Syntax<'s>>]) -> Lowered {
        let (mut pieces, mut text) = (Vec::new(), String::new());
        for part in parts {
            match part {
                StrPart::Str(plain) => text.push_str(plain),
                StrPart::Char(escaped) => text.push(*escaped),
                StrPart::Term(term) => {
                    pieces.extend([literal(std::mem::take(&mut text)), self.lower(term)?])
                }
            }
        }
        if pieces.is_empty() {
            return Ok(literal(text));
        }
        pieces.push(literal(text));
        Ok(Expr::Call(Function::Interpolate, pieces))
    }

    fn object(&mut self, fields: &[(Syntax<'s>, Option<Syntax<'s>>)]) -> Lowered {
        let mut operands = Vec::new();
        for field in fields {
            operands.extend(match field {
                (name, Some(value)) => [self.lower(name)?, self.lower(value)?],
                (Term::Var(name), None) => {
                    [literal(name.trim_start_matches('$')), self.variable(name)?]
                }
                (name @ Term::Str(_, parts), None)
                    if !parts.iter().any(|part| matches!(part, StrPart::Term(_))) =>
                {
                    [self.lower(name)?, index(self.lower(name)?)]
                }
                _ => return unsupported("a computed key without a value"),
            });
        }
        Ok(Expr::Call(Function::Object, operands))
    }

    fn comma(&mut self, term: &Syntax<'s>) -> Lowered {
        let (mut pending, mut items) = (vec![term], Vec::new());
        while let Some(term) = pending.pop() {
            match term {
                Term::BinOp(left, BinaryOp::Comma, right) => pending.extend([&**right, &**left]),
                item => items.push(self.lower(item)?),
            }
        }
        Ok(Expr::Comma(items))
    }

    fn binary(
        &mut self,
        left: &Syntax<'s>,
        operator: &BinaryOp<&'s str>,
        right: &Syntax<'s>,
    ) -> Lowered {
        let left = self.lower(left)?;
        let outer = self.variables.len();
        match operator {
            BinaryOp::Pipe(Some(Pattern::Var(name))) => self.variables.push(name),
            BinaryOp::Pipe(Some(_)) => return unsupported("destructuring"),
            _ => {}
        }
        let right = self.lower(right)?;
        self.variables.truncate(outer);
        combine(left, operator, right)
    }

    fn attempt(&mut self, body: &Syntax<'s>, handler: Option<&Syntax<'s>>) -> Lowered {
        // A handler is given the error's text, which differs from one jq to the next.
        if !matches!(handler, None | Some(Term::Call("empty", _))) {
            return unsupported("catch with anything but empty");
        }
        Ok(Expr::Try(Box::new(self.lower(body)?)))
    }

    fn branches(
        &mut self,
        branches: &[(Syntax<'s>, Syntax<'s>)],
        otherwise: Option<&Syntax<'s>>,
    ) -> Lowered {
        self.deepen(branches.len())?;
        let mut expr = self.lower(otherwise.unwrap_or(&Term::Id))?;
        for (condition, then) in branches.iter().rev() {
            expr = branch(self.lower(condition)?, self.lower(then)?, expr);
        }
        Ok(expr)
    }

    fn path(&mut self, base: &Syntax<'s>, parts: &[(Part<Syntax<'s>>, Opt)]) -> Lowered {
        self.deepen(parts.len())?;
        let mut expr = self.lower(base)?;
        for (part, optional) in parts {
            let mut operands = vec![expr];
            let step = match part {
                Part::Range(None, None) => Step::Each,
                Part::Index(key) => {
                    operands.push(self.lower(key)?);
                    Step::Index
                }
                Part::Range(from, to) => {
                    for bound in [from, to] {
                        operands.push(
                            bound
                                .as_ref()
                                .map_or(Ok(literal(())), |bound| self.lower(bound))?,
                        );
                    }
                    Step::Slice
                }
            };
            expr = Expr::Step(step, *optional, operands);
        }
        Ok(expr)
    }

    fn call(&mut self, name: &str, arguments: &[Syntax<'s>]) -> Lowered {
        // A function made of others is a few levels deep.
        self.deepen(4)?;
        let mut operands = Vec::new();
        for argument in arguments {
            operands.push(self.lower(argument)?);
        }
        let expr = match Function::named(name, arguments.len()) {
            Some(function) => Some(Expr::Call(function, operands)),
            None => composed(name, operands),
        };
        expr.ok_or_else(|| Cause::Unsupported(format!("the function {name}/{}", arguments.len())))
    }
}

fn combine(left: Expr, operator: &BinaryOp<&str>, right: Expr) -> Lowered {
    Ok(match operator {
        BinaryOp::Pipe(None) => pipe(left, right),
        BinaryOp::Pipe(Some(_)) => Expr::Bind(Box::new([left, right])),
        BinaryOp::Alt => Expr::Alternative(Box::new([left, right])),
        BinaryOp::Or => branch(left, literal(true), truth(right)),
        BinaryOp::And => branch(left, truth(right), literal(false)),
        BinaryOp::Math(math) => Expr::Call(Function::Math(*math), vec![left, right]),
        BinaryOp::Cmp(test) => Expr::Call(Function::Compare(*test), vec![left, right]),
        _ => return unsupported("assignment"),
    })
}

/// The functions that are made of others. None uses an argument twice, so nesting cannot multiply them.
fn composed(name: &str, arguments: Vec<Expr>) -> Option<Expr> {
    let mut arguments = arguments.into_iter();
    let of_type = |types| select(Expr::Call(Function::IsOfType(types), Vec::new()));
    let equal = |left, right| Expr::Call(Function::Compare(Cmp::Eq), vec![left, right]);
    let apply = |function| Expr::Call(function, Vec::new());
    Some(
        match (name, arguments.next(), arguments.next(), arguments.next()) {
            ("null", None, ..) => literal(()),
            ("true", None, ..) => literal(true),
            ("false", None, ..) => literal(false),
            ("empty", None, ..) => Expr::Comma(Vec::new()),
            ("not", None, ..) => not(Expr::Identity),
            ("recurse", None, ..) => Expr::Descendants,
            ("first", None, ..) => index(literal(0)),
            ("last", None, ..) => index(literal(-1)),
            ("arrays", None, ..) => of_type(&["array"]),
            ("booleans", None, ..) => of_type(&["boolean"]),
            ("iterables", None, ..) => of_type(&["array", "object"]),
            ("nulls", None, ..) => of_type(&["null"]),
            ("numbers", None, ..) => of_type(&["number"]),
            ("objects", None, ..) => of_type(&["object"]),
            ("scalars", None, ..) => of_type(&["null", "boolean", "number", "string"]),
            ("strings", None, ..) => of_type(&["string"]),
            ("values", None, ..) => select(not(equal(Expr::Identity, literal(())))),
            ("any", None, ..) => any(each()),
            ("all", None, ..) => not(any(not(each()))),
            ("select", Some(condition), None, _) => select(condition),
            ("map", Some(change), None, _) => collect(pipe(each(), change)),
            ("with_entries", Some(change), None, _) => {
                let entries =
                    Expr::Step(Step::Each, Opt::Essential, vec![apply(Function::ToEntries)]);
                pipe(collect(pipe(entries, change)), apply(Function::FromEntries))
            }
            ("first", Some(items), None, _) => first(items),
            ("last", Some(items), None, _) => Expr::Last(Box::new(items)),
            ("nth", Some(position), None, _) => index(position),
            ("getpath", Some(path), None, _) => {
                Expr::Step(Step::Path, Opt::Essential, vec![Expr::Identity, path])
            }
            ("isempty", Some(items), None, _) => not(any(pipe(items, literal(true)))),
            ("any", Some(condition), None, _) => any(pipe(each(), condition)),
            ("all", Some(condition), None, _) => not(any(not(pipe(each(), condition)))),
            ("IN", Some(items), None, _) => any(equal(items, Expr::Identity)),
            ("any", Some(items), Some(condition), None) => any(pipe(items, condition)),
            ("all", Some(items), Some(condition), None) => not(any(not(pipe(items, condition)))),
            ("IN", Some(source), Some(items), None) => any(equal(source, items)),
            ("limit", Some(count), Some(items), None) => Expr::Limit(Box::new([count, items])),
            _ => return None,
        },
    )
}

fn unsupported(what: &str) -> Lowered {
    Err(Cause::Unsupported(what.to_owned()))
}

fn number(digits: &str) -> Lowered {
    crate::value::parse_number(digits)
        .map(Expr::Literal)
        .ok_or_else(|| Cause::Unsupported(format!("the number {digits}")))
}

fn literal(value: impl Into<Value>) -> Expr {
    Expr::Literal(value.into())
}

fn negate(operand: Expr) -> Expr {
    Expr::Call(Function::Math(Math::Sub), vec![literal(0), operand])
}

fn pipe(left: Expr, right: Expr) -> Expr {
    Expr::Pipe(Box::new([left, right]))
}

fn collect(items: Expr) -> Expr {
    Expr::Collect(Box::new(items))
}

fn branch(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::If(Box::new([condition, then, otherwise]))
}

fn truth(condition: Expr) -> Expr {
    branch(condition, literal(true), literal(false))
}

fn not(condition: Expr) -> Expr {
    branch(condition, literal(false), literal(true))
}

fn select(condition: Expr) -> Expr {
    branch(condition, Expr::Identity, Expr::Comma(Vec::new()))
}

fn each() -> Expr {
    Expr::Step(Step::Each, Opt::Essential, vec![Expr::Identity])
}

fn index(key: Expr) -> Expr {
    Expr::Step(Step::Index, Opt::Essential, vec![Expr::Identity, key])
}

fn first(items: Expr) -> Expr {
    Expr::Limit(Box::new([literal(1), items]))
}

fn any(conditions: Expr) -> Expr {
    first(Expr::Comma(vec![
        branch(conditions, literal(true), Expr::Comma(Vec::new())),
        literal(false),
    ]))
}
