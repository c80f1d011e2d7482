//! What `run_script` needs to know of a piece of code.

use std::ops::ControlFlow;
use std::path::Path;

use boa_engine::ast::scope::Scope;
use boa_engine::ast::visitor::{VisitWith, Visitor};
use boa_engine::ast::{Expression, Position, Spanned, Statement, StatementListItem};
use boa_engine::interner::Interner;
use boa_engine::parser::Parser;
use boa_engine::{Context, JsArgs, JsResult, JsValue, Source};
use serde_json::json;
use toolkeep_sdk::Result;

use super::native::{Args, Native, Reply};

pub(super) const ALL: &[(&str, Native)] = &[("isScript", is_script), ("lastExpressions", last_expressions)];

/// Runs a classic script, and gives the value of its last statement.
pub(super) fn evaluate(_: &JsValue, values: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let code = values.get_or_undefined(0).to_string(context)?.to_std_string_lossy();
    context.eval(Source::from_bytes(&code).with_path(Path::new("code")))
}

fn is_script(args: &mut Args<'_>) -> Result<Reply> {
    let code = args.text(0)?;
    let parsed = Parser::new(Source::from_bytes(&code)).parse_script(&Scope::new_global(), &mut Interner::new());
    Reply::of(parsed.is_ok())
}

/// The line and column of each expression with which an async function's body can end.
fn last_expressions(args: &mut Args<'_>) -> Result<Reply> {
    let body = Parser::new(Source::from_bytes(&args.text(0)?)).parse_function_body(&mut Interner::new(), false, true);
    let starts = ends_of_list(body.map_err(|error| error.to_string())?.statements());
    Reply::of(starts.iter().map(|start| json!([start.line_number(), start.column_number()])).collect::<Vec<_>>())
}

fn ends_of_list(statements: &[StatementListItem]) -> Vec<Position> {
    match statements.last() {
        Some(StatementListItem::Statement(last)) => ends_of(last),
        _ => Vec::new(),
    }
}

fn ends_of(statement: &Statement) -> Vec<Position> {
    match statement {
        Statement::Expression(expression) => {
            let mut leftmost = Leftmost(expression.span().start());
            let _ = leftmost.visit_expression(expression);
            vec![leftmost.0]
        }
        Statement::Block(block) => ends_of_list(block.statement_list()),
        Statement::If(choice) => [choice.body()].into_iter().chain(choice.else_node()).flat_map(ends_of).collect(),
        Statement::Try(attempt) => {
            let blocks = [attempt.block()].into_iter().chain(attempt.catch().map(|catch| catch.block()));
            blocks.flat_map(|block| ends_of_list(block.statement_list())).collect()
        }
        _ => Vec::new(),
    }
}

/// The span of a call begins at its parenthesis, so an expression's start is the least of all its parts'.
struct Leftmost(Position);

impl<'ast> Visitor<'ast> for Leftmost {
    type BreakTy = ();

    fn visit_expression(&mut self, expression: &'ast Expression) -> ControlFlow<()> {
        self.0 = self.0.min(expression.span().start());
        expression.visit_with(self)
    }
}
