mod budgets;
mod context;
mod find_tools;
mod memory;
mod subagents;
mod turns;
