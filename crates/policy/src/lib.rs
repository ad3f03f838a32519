//! What is allowed: projects, sync windows, automation and the deletion guard.
