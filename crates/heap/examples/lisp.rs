//! A small Lisp with closures, tail calls and cycles: `lisp [FILE]`.
//!
//! The evaluator keeps its continuation on the heap and runs a few thousand steps in each session, so the
//! heap can collect between any two of them, and recursion is limited only by memory.
#![forbid(unsafe_code)]

use std::error::Error;

use tenure_heap::{Context, Gc, Heap, Locked, Trace};

const DEMO: &str = "
(define make-counter (lambda (n) (lambda () (set! n (+ n 1)))))
(define tick (make-counter 0))
(define ring (lambda (pair) (set-cdr! pair pair)))
(define churn (lambda (n) (if (< n 1) (tick) (churn (- n (car (ring (cons 1 (tick)))))))))
(define depth (lambda (n) (if (< n 1) 0 (+ 1 (depth (- n 1))))))
(print (churn 200000))
(print (depth 100000))";
const STEPS_PER_SESSION: usize = 4096;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Trace)]
enum Value<'gc> {
    Nil,
    Number(i64),
    Symbol(Gc<'gc, str>),
    Pair(Gc<'gc, Pair<'gc>>),
    /// The `(parameters body)` of a lambda, and its environment.
    Closure(Gc<'gc, Pair<'gc>>, Env<'gc>),
}

#[derive(Trace)]
struct Pair<'gc>(Value<'gc>, Locked<Value<'gc>>);

#[derive(Trace)]
struct Binding<'gc> {
    name: Gc<'gc, str>,
    value: Locked<Value<'gc>>,
    outer: Env<'gc>,
}

type Env<'gc> = Option<Gc<'gc, Binding<'gc>>>;

/// What to do with the next value.
#[derive(Clone, Copy, Trace)]
enum Then<'gc> {
    Program(Value<'gc>),
    Branch(Value<'gc>),
    Assign(Gc<'gc, Binding<'gc>>),
    Operands { done: Value<'gc>, rest: Value<'gc> },
}

#[derive(Trace)]
struct Frame<'gc>(Then<'gc>, Env<'gc>, Option<Gc<'gc, Frame<'gc>>>);

#[derive(Clone, Copy, Trace)]
struct Machine<'gc> {
    /// An expression to evaluate or, if `evaluated`, the value for the top frame.
    current: Value<'gc>,
    evaluated: bool,
    env: Env<'gc>,
    globals: Env<'gc>,
    stack: Option<Gc<'gc, Frame<'gc>>>,
}

fn cons<'gc>(cx: Context<'gc>, head: Value<'gc>, tail: Value<'gc>) -> Result<Value<'gc>> {
    Ok(Value::Pair(cx.alloc(Pair(head, Locked::new(tail)))?))
}

fn split<'gc>(cx: Context<'gc>, list: Value<'gc>) -> Result<(Value<'gc>, Value<'gc>)> {
    let Value::Pair(pair) = list else { return Err("expected a pair".into()) };
    Ok((pair.get(cx).0, pair.get(cx).1.get()))
}

fn items<'gc>(cx: Context<'gc>, list: Value<'gc>) -> impl Iterator<Item = Value<'gc>> {
    std::iter::successors(split(cx, list).ok(), move |&(_, tail)| split(cx, tail).ok()).map(|(head, _)| head)
}

fn bind<'gc>(cx: Context<'gc>, name: Value<'gc>, value: Value<'gc>, outer: Env<'gc>) -> Result<Env<'gc>> {
    let Value::Symbol(name) = name else { return Err("expected a name".into()) };
    Ok(Some(cx.alloc(Binding { name, value: Locked::new(value), outer })?))
}

fn parse<'gc>(cx: Context<'gc>, source: &str) -> Result<Value<'gc>> {
    let list =
        |items: Vec<Value<'gc>>| items.into_iter().try_rfold(Value::Nil, |tail, head| cons(cx, head, tail));
    let (mut open, mut current) = (Vec::new(), Vec::new());
    for token in
        source.trim_start_matches('\u{feff}').replace('(', " ( ").replace(')', " ) ").split_whitespace()
    {
        let value = match (token, token.parse()) {
            ("(", _) => {
                open.push(std::mem::take(&mut current));
                continue;
            }
            (")", _) => list(std::mem::replace(&mut current, open.pop().ok_or("unexpected )")?))?,
            (_, Ok(number)) => Value::Number(number),
            (name, Err(_)) => Value::Symbol(cx.alloc_str(name)?),
        };
        current.push(value);
    }
    if open.is_empty() { list(current) } else { Err("missing )".into()) }
}

fn primitive<'gc>(cx: Context<'gc>, name: &str, arguments: &[Value<'gc>]) -> Result<Value<'gc>> {
    Ok(match (name, arguments) {
        ("+", &[Value::Number(a), Value::Number(b)]) => Value::Number(a.wrapping_add(b)),
        ("-", &[Value::Number(a), Value::Number(b)]) => Value::Number(a.wrapping_sub(b)),
        ("<", &[Value::Number(a), Value::Number(b)]) => {
            if a < b {
                Value::Number(1)
            } else {
                Value::Nil
            }
        }
        ("cons", &[head, tail]) => cons(cx, head, tail)?,
        ("car", &[pair]) => split(cx, pair)?.0,
        ("cdr", &[pair]) => split(cx, pair)?.1,
        ("set-cdr!", &[Value::Pair(pair), tail]) => {
            pair.get(cx).1.set(cx, tail);
            Value::Pair(pair)
        }
        ("print", &[Value::Number(number)]) => {
            println!("{number}");
            Value::Nil
        }
        _ => return Err(format!("{name} is no function of these arguments").into()),
    })
}

impl<'gc> Machine<'gc> {
    fn find(&self, cx: Context<'gc>, name: Gc<'gc, str>) -> Env<'gc> {
        let chain = |env: Env<'gc>| std::iter::successors(env, move |binding| binding.get(cx).outer);
        chain(self.env)
            .chain(chain(self.globals))
            .find(|binding| binding.get(cx).name.get(cx) == name.get(cx))
    }

    fn evaluate(&mut self, cx: Context<'gc>, expression: Value<'gc>, then: Option<Then<'gc>>) -> Result<()> {
        if let Some(then) = then {
            self.stack = Some(cx.alloc(Frame(then, self.env, self.stack))?);
        }
        (self.current, self.evaluated) = (expression, false);
        Ok(())
    }

    fn produce(&mut self, value: Value<'gc>) -> Result<()> {
        (self.current, self.evaluated) = (value, true);
        Ok(())
    }

    /// An unbound name stands for itself, which is how primitives are named.
    fn step(&mut self, cx: Context<'gc>) -> Result<()> {
        match (self.current, self.stack) {
            (value, Some(frame)) if self.evaluated => {
                let &Frame(then, env, stack) = frame.get(cx);
                (self.env, self.stack) = (env, stack);
                self.resume(cx, then, value)
            }
            (Value::Symbol(name), _) => {
                self.produce(self.find(cx, name).map_or(self.current, |found| found.get(cx).value.get()))
            }
            (Value::Pair(form), _) => self.begin_form(cx, form.get(cx).0, form.get(cx).1.get()),
            (value, _) => self.produce(value),
        }
    }

    fn begin_form(&mut self, cx: Context<'gc>, head: Value<'gc>, rest: Value<'gc>) -> Result<()> {
        let keyword = if let Value::Symbol(name) = head { name.get(cx) } else { "" };
        match (keyword, rest) {
            ("lambda", Value::Pair(code)) => self.produce(Value::Closure(code, self.env)),
            ("if", _) => {
                let (test, branches) = split(cx, rest)?;
                self.evaluate(cx, test, Some(Then::Branch(branches)))
            }
            ("define" | "set!", _) => {
                let (name, value) = split(cx, rest)?;
                if keyword == "define" {
                    self.globals = bind(cx, name, Value::Nil, self.globals)?;
                }
                let found = if let Value::Symbol(name) = name { self.find(cx, name) } else { None };
                self.evaluate(
                    cx,
                    split(cx, value)?.0,
                    Some(Then::Assign(found.ok_or("set! needs a bound name")?)),
                )
            }
            _ => self.evaluate(cx, head, Some(Then::Operands { done: Value::Nil, rest })),
        }
    }

    fn resume(&mut self, cx: Context<'gc>, then: Then<'gc>, value: Value<'gc>) -> Result<()> {
        match then {
            Then::Program(Value::Nil) => self.produce(value),
            Then::Program(forms) => {
                let (form, rest) = split(cx, forms)?;
                self.evaluate(cx, form, Some(Then::Program(rest)))
            }
            Then::Branch(branches) => {
                let chosen = items(cx, branches).nth(usize::from(matches!(value, Value::Nil)));
                self.evaluate(cx, chosen.unwrap_or(Value::Nil), None)
            }
            Then::Assign(binding) => {
                binding.get(cx).value.set(cx, value);
                self.produce(value)
            }
            Then::Operands { done, rest: Value::Nil } => {
                let mut operands: Vec<_> = std::iter::once(value).chain(items(cx, done)).collect();
                operands.reverse();
                self.apply(cx, operands[0], &operands[1..])
            }
            Then::Operands { done, rest } => {
                let (next, rest) = split(cx, rest)?;
                self.evaluate(cx, next, Some(Then::Operands { done: cons(cx, value, done)?, rest }))
            }
        }
    }

    fn apply(&mut self, cx: Context<'gc>, function: Value<'gc>, arguments: &[Value<'gc>]) -> Result<()> {
        match function {
            Value::Symbol(name) => self.produce(primitive(cx, name.get(cx), arguments)?),
            Value::Closure(code, env) => {
                let (parameters, body) = split(cx, Value::Pair(code))?;
                self.env = items(cx, parameters)
                    .zip(arguments)
                    .try_fold(env, |env, (name, &value)| bind(cx, name, value, env))?;
                self.evaluate(cx, split(cx, body)?.0, None)
            }
            _ => Err("only a function can be called".into()),
        }
    }
}

fn main() -> Result<()> {
    let source = std::env::args().nth(1).map_or(Ok(DEMO.into()), std::fs::read_to_string)?;
    let mut mutator = Heap::new()?.attach();
    let state = mutator.run(|cx| -> Result<_> {
        let stack = Some(cx.alloc(Frame(Then::Program(parse(cx, &source)?), None, None))?);
        Ok(cx.root(cx.alloc(Machine {
            current: Value::Nil,
            evaluated: true,
            env: None,
            globals: None,
            stack,
        })?)?)
    })?;
    while mutator.run(|cx| -> Result<bool> {
        let mut machine = *state.get(cx).get(cx);
        (0..STEPS_PER_SESSION).try_for_each(|_| machine.step(cx))?;
        state.set(cx, cx.alloc(machine)?);
        Ok(machine.stack.is_some())
    })? {}
    Ok(())
}
